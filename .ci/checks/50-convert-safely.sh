# Converting a 100 MB model holds one tensor at a time, and a write that fails
# or is killed leaves the model that it was replacing as it was.
source .ci/lib.sh

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
model=$dir/model.onnx
"$ONNXTOOL" convert "$ONNXTOOL_TEST_DATA/hydrated/resnet50-fp32.onnx" -o "$model"

expect 'peak_mb < 90' peak "$ONNXTOOL" convert "$model" -o "$dir/half.onnx" --fp16

before=$(cksum "$model" "$model.data")
intact() { [[ $(cksum "$model" "$model.data") == "$before" ]]; }

# A limit on the size of files stands in for a full disk.
status=0
(ulimit -f 10000 && "$ONNXTOOL" convert "$model" -o "$model" --fp16) || status=$?
((status == 2))
intact
[[ $(ls -A "$dir" | wc -l) == 4 ]]

"$ONNXTOOL" convert "$model" -o "$model" --fp16 &
writer=$!
until [[ $(ls -A "$dir" | wc -l) != 4 ]] || ! kill -0 "$writer" 2>/dev/null; do :; done
kill -KILL "$writer" 2>/dev/null || true
wait "$writer" || true
# On a fast machine the write may have finished first.
intact || "$ONNXTOOL" diff "$model" "$dir/half.onnx"
"$ONNXTOOL" check "$model"
