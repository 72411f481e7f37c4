# Shared by .ci/run and the scripts in .ci/checks.

# expect CONDITION COMMAND...
# Runs a scorer whose last line is a JSON object, and fails unless the Python
# condition on its fields holds, as in: expect 'exact >= 0.97' python score.py ...
expect() {
	local condition=$1 output
	shift
	output=$("$@") || true
	tail -n 30 <<<"$output"
	python - "$condition" "$(tail -n 1 <<<"$output")" <<'PYTHON'
import json, sys
if not eval(sys.argv[1], {}, json.loads(sys.argv[2])):
    sys.exit(f"FAILED: {sys.argv[1]}")
PYTHON
}

# peak COMMAND...
# Runs a command, and prints the most memory that it held as {"peak_mb": N}.
peak() {
	python -S -c '
import json, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(json.dumps({"peak_mb": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6}))
' "$@"
}

# environment NAME PIP-ARGUMENT...
# Makes the Python environment $CACHE/NAME, unless it has these packages already.
environment() (
	dir=$CACHE/$1
	shift
	exec 8>"$dir.lock" # two checks may want it at once
	flock 8
	[[ -f $dir/installed && $(<"$dir/installed") == "$*" ]] && return
	rm -rf "$dir"
	python3 -m venv "$dir"
	"$dir/bin/pip" install --quiet --disable-pip-version-check "$@"
	echo "$*" >"$dir/installed"
)

# debian_packages NAME...
debian_packages() {
	dpkg -s "$@" >/dev/null 2>&1 && return
	flock "$CACHE/apt.lock" apt-get update -qq
	DEBIAN_FRONTEND=noninteractive flock "$CACHE/apt.lock" apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# start_wine
# Starts Wine for one check at a time, which ends it with `wineserver --kill`. Fails if Wine does not run on this machine.
start_wine() {
	debian_packages wine wine64
	export WINEPREFIX=$CACHE/wine WINEDEBUG=-all
	mkdir -p "$WINEPREFIX"
	exec 8>"$CACHE/wine.lock"
	flock 8
	wineserver --kill && wineserver --wait # one that an interrupted run has left
	# Started by a test, Wine's services would hold on to its output.
	{ wineserver --persistent && wineboot; } >/dev/null 2>&1 8>&-
}
