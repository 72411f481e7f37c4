# The command's tests and the Python module's pass on Windows, with its wheel of ONNX Runtime. Wine stands in for Windows.
source .ci/lib.sh

debian_packages wine wine64 binutils
dir=$(mktemp -d)
export WINEPREFIX=$CACHE/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=;msvcp140,msvcp140_1,vcruntime140,vcruntime140_1=n,b'
export CGO_ENABLED=0 GOFLAGS="${GOFLAGS:-} -trimpath" # as for a release, so that the wheel needs no second compilation
trap 'wineserver --kill || true; rm -rf "$dir"' EXIT

# Started by a test, Wine's services would hold on to its output.
mkdir -p "$WINEPREFIX"
if ! { wineserver --persistent; wineboot && winecfg -v win10; } >/dev/null 2>&1; then
	echo "only compiled for Windows, as Wine does not start on this machine"
	GOOS=windows go vet ./internal/base/atomicfile ./graph ./internal/cli ./cmd/onnxtool
	exit
fi

# Go's runtime needs one function that Debian's Wine lacks.
library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -f $library ]]; then
	printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$dir/exports.def"
	ld -m i386pep --shared -e 0 -o "$library" "$dir/exports.def"
fi

python=$CACHE/windows-python
# for_windows PIP-ARGUMENT...
for_windows() {
	pip install --quiet --disable-pip-version-check --no-compile --upgrade --target "$python/Lib/site-packages" \
		--platform win_amd64 --python-version 3.11 --only-binary :all: "$@"
}
if ! cmp --silent .ci/requirements.txt "$python/installed"; then
	rm -rf "$python"
	micromamba create --yes --quiet --no-pyc --prefix "$python" --platform win-64 -c conda-forge python=3.11
	for_windows $(grep -E '^(onnx|onnxruntime)==' .ci/requirements.txt) numpy==1.26.4 # NumPy 2 calls a function that Wine lacks
	cp .ci/requirements.txt "$python/installed"
fi
export WINEPATH=Z:${python//\//\\}

# Wine also lacks the call by which package testing removes a test's folder, so that is told to use the older one.
echo 'package testing; import "internal/syscall/windows"; func init() { windows.TestDeleteatFallback = true }' >"$CACHE/wine-testing.go"
printf '{"Replace": {"%s": "%s"}}' "$(go env GOROOT)/src/testing/wine.go" "$CACHE/wine-testing.go" >"$dir/overlay.json"
test_in_wine() { GOOS=windows go test -overlay "$dir/overlay.json" -vet off -count 1 -exec wine "$@" </dev/null; }
test_in_wine ./internal/base/atomicfile ./graph -run 'Save|Commit|Interrupt|Data|Weights'
# Without CI, the tests that need the QNN provider skip. The module's tests below fail if the runtime is not found.
CI='' test_in_wine ./internal/cli -skip 'Promised|Corpus'

for_windows "$dir/$(go run -C tools ./release -wheel "$dir" windows_amd64)"
command=$python/Lib/site-packages/onnxtool/onnxtool.exe
env -u PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX="$WINEPATH\\bytecode" wine "$python/python.exe" python/tests/test_module.py </dev/null 2>&1 | cat

# The command saves over the files that it has open.
mkdir "$dir/models"
cp testdata/models/classifier.onnx "$dir/models/windows.onnx"
cp testdata/models/classifier.onnx "$dir/models/linux.onnx"
cd "$dir/models"
for flags in --inline '--threshold 0' --fp16 --inline; do
	wine "$command" convert windows.onnx -o windows.onnx $flags
	"$ONNXTOOL" convert linux.onnx -o linux.onnx $flags >/dev/null
	"$ONNXTOOL" diff windows.onnx linux.onnx
done
[[ $(ls -A | xargs) == 'linux.onnx windows.onnx' ]]

# In a console, it expands a pattern, and its text arrives as Unicode.
mv linux.onnx 'größe.onnx'
LC_ALL=C.UTF-8 python -c 'import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)' wine "$command" inspect 'GR*.onnx' </dev/null >../console
grep 'größe.onnx' ../console && grep -q 'Conv×2' ../console
