# A published model, quantized from its plain export, is accurate, whole, and right on the emulator.
source .ci/lib.sh

data=$(mktemp -d)
trap 'rm -rf "$data"' EXIT
python tools/quantize/minilm.py "$data"
"$ONNXTOOL" quantize "$data/model.onnx" --feed "$data/calibration" --ep qnn --dim batch_size=1 --dim sequence_length=32 -o "$data/quantized.onnx"
expect 'sqnr_db >= 31.5 and whole and bits_per_weight == 8 and "32" not in activation_elements and emulator["emulator_to_float_db"] >= 30' \
	python "$SHARED/quantize/score.py" "$data/reference.onnx" "$data/quantized.onnx" "$data/test" --emulate 1
