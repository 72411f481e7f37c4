# A published model, straight from the Hugging Face cache, is blamed on its dims, and whole once they are fixed.
source .ci/lib.sh

model=$(python -c 'import huggingface_hub as hub; print(hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))')
report() { "$ONNXTOOL" compat --ep qnn --format json "$model" "$@" | python -c '
import json, sys
target = json.load(sys.stdin)["targets"][0]
print(json.dumps({"verdict": target["verdict"], "remedies": [cause["remedy"] for cause in target["causes"]]}))'; }

expect '"--dim batch_size=N --dim sequence_length=N" in remedies[0]' report
expect 'verdict == "whole"' report --dim batch_size=1 --dim sequence_length=128
