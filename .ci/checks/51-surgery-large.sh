# A 3 GB model is split, merged, edited and compared in little memory.
source .ci/lib.sh

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
python "$SHARED/peers/synthetic.py" "$dir"
cd "$dir"

small='peak_mb < 60'
expect "$small" peak "$ONNXTOOL" extract external3g.onnx -o half.onnx --split-at '#17'
expect "$small" peak "$ONNXTOOL" merge half.1.onnx half.2.onnx -o whole.onnx
rm half.*
expect "$small" peak "$ONNXTOOL" diff external3g.onnx whole.onnx
expect "$small" peak "$ONNXTOOL" edit whole.onnx -o stripped.onnx --dynamic batch --strip-weights
