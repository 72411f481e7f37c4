source .ci/lib.sh

score() { python "$SHARED/corpus/score.py" "$ONNXTOOL" -v --target "$1"; }

expect 'exact >= 0.75 and overlap >= 0.6' score qnn-npu-v73
expect 'nodes >= 0.99' score cpu
