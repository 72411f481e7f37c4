# Inferred shapes are right on ONNX's operator cases, as the command prints them.
source .ci/lib.sh

expect 'wrong == 0 and right >= 1800' python "$SHARED/cases/onnx_suite.py" shapes "$ONNXTOOL_TEST_DATA/suite" "$ONNXTOOL"
