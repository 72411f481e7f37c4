# A save loses and leaks nothing, wherever it is killed.
source .ci/lib.sh

debian_packages strace
expect 'failed == 0' python "$SHARED/cases/saving.py" "$ONNXTOOL"
if strace -f -o /dev/null true; then
	# strace counts each thread's calls apart, so the number of kills follows the scheduler.
	expect 'failed == 0 and kills >= 20' python tools/saving/kill.py "$ONNXTOOL"
else
	echo "skipped the kills at each step, as this machine does not allow ptrace"
fi
