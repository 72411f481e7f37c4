# Every legal oddity opens, every other file is named, and every element type decodes.
source .ci/lib.sh

expect 'failed == 0' python "$SHARED/cases/run.py" "$ONNXTOOL" unusual
