# What simplify folds of ONNX's own operator cases has the true values.
source .ci/lib.sh

expect 'wrong == 0 and right >= 1400' python "$SHARED/cases/onnx_suite.py" fold "$ONNXTOOL_TEST_DATA/suite" "$ONNXTOOL"
