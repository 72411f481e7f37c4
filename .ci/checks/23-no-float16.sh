# On a chip without float16, a sample of the corpus is placed as the real provider places it.
source .ci/lib.sh

corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT
ln -s "$SHARED/corpus/models" "$corpus/models"
for name in bert-dynamo clip-text crnn-lstm densenet-qdq-s8pc llama-kv llama-qdq-u16u8 minilm-fp16-static \
	resnet18-qoperator squeezenet-qdq-u8u8 stylenet-qdq-u8s8 swin_t-dynbatch vit-qdq-u8u8; do
	python "$SHARED/corpus/record.py" --target qnn-npu-sm8635 --out "$corpus/truth" "$ONNXTOOL_TEST_DATA/hydrated/$name.onnx" >/dev/null 2>&1
done
expect 'models == 12 and exact >= 0.9' python "$SHARED/corpus/score.py" "$ONNXTOOL" -v --target qnn-npu-sm8635 --corpus "$corpus"
