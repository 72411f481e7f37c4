# The examples in Python and Go, and onnxruntime-genai, give the original's text from a decoder in parts.
source .ci/lib.sh

environment genai onnxruntime==1.32.0 onnxruntime-genai==0.18.0 tokenizers==0.22.2 numpy==2.4.6
export PATH=$CACHE/genai/bin:$PATH # the Go binding needs a new runtime
expect 'texts == 1 and quantized_texts == 1 and shortest >= 8' python tools/decoder/hosts.py "$ONNXTOOL" "$SHARED/decoders/models/llama.onnx"
