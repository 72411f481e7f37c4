# Fits split models with the flags that their reports give, and asks the real provider.
source .ci/lib.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# follow MODEL FLAG...
follow() {
	local command=("$ONNXTOOL" fit "$@" --ep qnn --verify --format json -o "$scratch/out.onnx") flags
	mapfile -t flags < <("${command[@]}" | python -c '
import json, sys
print(*(flag.replace("=N", "=256") for flag in json.load(sys.stdin)["plan"]["flags"]), sep="\n")')
	"${command[@]}" "${flags[@]}" | python -c '
import json, sys
result = json.load(sys.stdin)
parts = [part["after"] for part in [result, *result.get("stages", [])] if part["after"]]
whole = result["live"] and all(part["verdict"] == "whole" for part in parts)
print(json.dumps({"share": result["macs_share"], "whole": whole, "parts": len(parts), "ran": "verified_on_target" in result}))'
}

expect 'share >= 0.95 and whole and parts == 2 and ran' follow fit/testdata/two-stage.onnxtxt
expect 'share >= 0.95 and whole' follow "$ONNXTOOL_TEST_DATA/hydrated/yolo-nms.onnx" --no-compile
expect 'share >= 0.95 and whole' follow "$ONNXTOOL_TEST_DATA/hydrated/piper-static.onnx" --no-compile
