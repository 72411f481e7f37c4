# Inspecting a published 90 MB model, straight from the Hugging Face cache, leaves its weights on disk.
source .ci/lib.sh

model=$(python -c 'import huggingface_hub as hub; print(hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))')
expect 'peak_mb < 30' peak "$ONNXTOOL" inspect "$model"
