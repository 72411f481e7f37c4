# The compiler of Intel's NPU agrees with the profile, fails on the forms that fit cures, and takes the results.
source .ci/lib.sh

environment openvino onnxruntime-openvino==1.24.1
debian_packages g++
if ! start_wine; then
	echo "not asked, as Wine does not start on this machine"
	exit
fi
dir=$(mktemp -d)
trap 'wineserver --kill || true; rm -rf "$dir"' EXIT
judge="$CACHE/openvino/bin/python tools/intel/npu_judge.py --seconds 120"

awk -v dir="$dir" '/^-- /{ file = dir "/" ++count ".onnxtxt"; print "<ir_version: 10, opset_import: [\"\" : 21]>" >file; next } file && !/^#/{ print >file }' fit/testdata/openvino.txtar
for text in "$dir"/*.onnxtxt; do
	"$ONNXTOOL" convert "$text" -o "$text.before.onnx" >/dev/null
	"$ONNXTOOL" fit --ep openvino "$text" -o "$text.after.onnx" >/dev/null
done
ls "$dir"/*.before.onnx "$dir"/*.after.onnx >"$dir/models"
$judge <"$dir/models" | paste "$dir/models" - | tee "$dir/answers"
cases=$(ls "$dir"/*.onnxtxt | wc -l)
[[ $(grep -c 'before.onnx.{"fallback"' "$dir/answers") == "$cases" && $(grep -c 'after.onnx.{"partitions": 1, .*"left": \[\]' "$dir/answers") == "$cases" ]]

expect 'case_count >= 90 and agreement >= 0.85' "$ONNXTOOL" probe --ep openvino --judge "$judge" --timeout 5m --format json --sample 100 --seed 1
