# fit --faster on corpus models that compile quickly, by the corpus's own reading of Qualcomm's estimate.
source .ci/lib.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

gain() {
	local source=$ONNXTOOL_TEST_DATA/hydrated/$1.onnx result=$scratch/$1.onnx
	"$ONNXTOOL" fit "$source" --ep qnn --soc QCS9100 --faster -o "$result" >&2
	"$ONNXTOOL" diff "$source" "$result" --run >&2
	python -c '
import json, sys
before, after = map(json.loads, sys.argv[1:])
print(json.dumps({"gain": before["microseconds"] / after["microseconds"], "partitions": after["partitions"]}))' \
		"$(python "$SHARED/corpus/cost.py" "$source" | tail -1)" "$(python "$SHARED/corpus/cost.py" "$result" | tail -1)"
}

expect 'gain >= 1.4 and partitions == 1' gain densenet-fp32
expect 'gain >= 1.5 and partitions == 1' gain bert-dynamo
expect 'gain >= 1.3 and partitions == 1' gain yolo-qdq-u16s16
