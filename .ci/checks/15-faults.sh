# Models at the edges get right results and right predictions under default settings.
source .ci/lib.sh

expect 'cases >= 58 and failed == 0' python "$SHARED/cases/faults.py" "$ONNXTOOL"
