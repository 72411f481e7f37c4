# QNN 2.4 places a sample of the corpus, of probe's cases, and the forms that tell the versions apart, as its profile says.
source .ci/lib.sh

older() { python tools/profiles/update.py qnn 2.4.0 --run "$@"; }

corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT
ln -s "$SHARED/corpus/models" "$corpus/models"
for name in llama-dynamo-op23 llama-qdq-u16u8 resnet18-qoperator vit-dynamo-op23 vit-qdq-u8u8 yolo-nms; do
	older python "$SHARED/corpus/record.py" --target qnn-npu-v73-2.4 --out "$corpus/truth" "$ONNXTOOL_TEST_DATA/hydrated/$name.onnx" >/dev/null 2>&1
done
expect 'models == 6 and exact >= 0.97' python "$SHARED/corpus/score.py" "$ONNXTOOL" -v --target qnn-npu-v73-2.4 --corpus "$corpus"
expect 'agreement >= 0.97 and ep_version == "2.4.0"' older "$ONNXTOOL" probe --ep qnn --format json --seed 1 --sample 150
older go test -count 1 ./internal/profile/qnn -run Versions
