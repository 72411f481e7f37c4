# Real models keep their results and ONNX Runtime's fusions, and end up no larger than other simplifiers leave them.
source .ci/lib.sh

expect 'changed == 0 and lost_fusions == 0 and ratio <= 1 and worst_ratio <= 1.1' \
	python tools/simplify/score.py "$ONNXTOOL" "$ONNXTOOL_TEST_DATA/hydrated"
