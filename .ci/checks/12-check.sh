# The checker names every fault of the invalid models, and finds no error in a valid one.
source .ci/lib.sh

expect 'failed == 0' python "$SHARED/cases/run.py" "$ONNXTOOL" invalid
expect 'wrong == 0 and right > 1800' python "$SHARED/cases/onnx_suite.py" check "$ONNXTOOL_TEST_DATA/suite" "$ONNXTOOL"
"$ONNXTOOL" check --weights "$ONNXTOOL_TEST_DATA"/hydrated/*.onnx | { grep -E -A3 '^error|: invalid' || true; }
test "${PIPESTATUS[0]}" = 0
