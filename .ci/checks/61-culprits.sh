# diff --run names the layer that was quantized badly: in a transformer, a convolutional and a recurrent network, and a small one of products.
source .ci/lib.sh

models=()
for name in bert-op13 yolo-raw crnn-lstm dlrm-fp32; do
	models+=("$ONNXTOOL_TEST_DATA/hydrated/$name.onnx")
done
expect 'trials >= 18 and right >= 0.95' python "$SHARED/cases/culprits.py" "$ONNXTOOL" "${models[@]}"
