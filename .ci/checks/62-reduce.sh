# Corpus models that QNN refuses or crashes on come down to a few nodes. Those are valid, run
# on the CPU in Python with the inputs that were written, and fail again as the report says.
source .ci/lib.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

reduced() {
	"$ONNXTOOL" reduce "$ONNXTOOL_TEST_DATA/hydrated/$1.onnx" --ep qnn -o "$scratch/$1.onnx" --format json >"$scratch/report.json"
	python - "$ONNXTOOL" "$scratch/report.json" <<'PYTHON'
import json, subprocess, sys
import numpy, onnx, onnxruntime
report = json.load(open(sys.argv[2]))
path = report["output"]["path"]
onnx.checker.check_model(path, full_check=True)
onnxruntime.InferenceSession(path).run(None, dict(numpy.load(report["inputs"])))
again = subprocess.run([sys.argv[1], *report["reproduce"][1:], "--format", "json"], capture_output=True, text=True).stdout
messages = [cause["message"] for cause in json.loads(again)["targets"][0]["causes"] if cause["code"] == "load-failure"]
print(json.dumps({"nodes": len(onnx.load(path).graph.node), "loads": report["load_count"], "fails": len(messages) == 1}))
PYTHON
}

for model in convnext-dynamo gcn-scatter lraspp-qdq-s16s16; do
	expect 'nodes <= 5 and loads <= 40 and fails' reduced "$model"
done
