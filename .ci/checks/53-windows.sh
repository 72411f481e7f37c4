# The Windows build saves, also over the files that it has open. Wine stands in for Windows.
source .ci/lib.sh

debian_packages binutils
dir=$(mktemp -d)
trap 'wineserver --kill || true; rm -rf "$dir"' EXIT

if ! start_wine; then
	echo "only compiled for Windows, as Wine does not start on this machine"
	GOOS=windows go vet ./internal/base/atomicfile ./graph ./cmd/onnxtool
	exit
fi

# Go's runtime needs one function that Debian's Wine lacks.
library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -f $library ]]; then
	printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$dir/exports.def"
	ld -m i386pep --shared -e 0 -o "$library" "$dir/exports.def"
fi

# It also lacks the call by which package testing removes a test's folder, so that is told to use the older one.
echo 'package testing; import "internal/syscall/windows"; func init() { windows.TestDeleteatFallback = true }' >"$CACHE/wine-testing.go"
printf '{"Replace": {"%s": "%s"}}' "$(go env GOROOT)/src/testing/wine.go" "$CACHE/wine-testing.go" >"$dir/overlay.json"
GOOS=windows go test -overlay "$dir/overlay.json" -vet off -count 1 -exec wine ./internal/base/atomicfile ./graph -run 'Save|Commit|Interrupt|Data|Weights'
GOOS=windows go build -o "$dir/onnxtool.exe" ./cmd/onnxtool

mkdir "$dir/models"
cp testdata/models/classifier.onnx "$dir/models/windows.onnx"
cp testdata/models/classifier.onnx "$dir/models/linux.onnx"
cd "$dir/models"
for flags in --inline '--threshold 0' --fp16 --inline; do
	wine ../onnxtool.exe convert windows.onnx -o windows.onnx $flags
	"$ONNXTOOL" convert linux.onnx -o linux.onnx $flags >/dev/null
	"$ONNXTOOL" diff windows.onnx linux.onnx
done
[[ $(ls -A | xargs) == 'linux.onnx windows.onnx' ]]
