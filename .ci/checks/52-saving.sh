# A save loses and leaks nothing, wherever it is killed.
source .ci/lib.sh

debian_packages strace
expect 'failed == 0' python "$SHARED/cases/saving.py" "$ONNXTOOL"
expect 'failed == 0 and kills > 40' python tools/saving/kill.py "$ONNXTOOL"
