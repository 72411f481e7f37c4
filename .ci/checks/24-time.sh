# Predicted times are near Qualcomm's own estimates, for networks and models that the prices were not fitted to.
source .ci/lib.sh

probe() { "$ONNXTOOL" probe --ep qnn --time --format json --seed 1 "$@"; }

expect 'case_count >= 55 and median_error <= 0.35 and within_factor_of_two >= 0.7' probe --soc QCS9100 --sample 60
expect 'case_count >= 18 and within_factor_of_two >= 0.6' probe --soc SA8540 --sample 20
expect 'case_count >= 18 and within_factor_of_two >= 0.6' probe --soc SA8797 --sample 20

models=("$ONNXTOOL_TEST_DATA"/hydrated/{bert-op13,clip-text,convnext-op17,densenet-fp32,llama-kv,mobilenetv3-qdq-u16u8,pose-decode}.onnx
	"$ONNXTOOL_TEST_DATA"/hydrated/{resnet18-qdq-u8u8,squeezenet-op11,stylenet-qdq-u8s8,t5-encoder,vit-op17,vocoder-fp32,yolo-raw}.onnx)
expect 'case_count == 14 and median_error <= 0.25 and within_factor_of_two >= 0.85' probe --soc QCS9100 "${models[@]}"
