# Simplify is right, and small enough, on every trap.
source .ci/lib.sh

expect 'failed == 0' python "$SHARED/cases/run.py" "$ONNXTOOL" rewrite
