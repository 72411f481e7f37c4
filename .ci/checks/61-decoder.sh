# Decoders with a fixed cache: the original's results, and whole on the real provider.
source .ci/lib.sh

expect 'right == 9' python "$SHARED/decoders/score.py" "$ONNXTOOL"
