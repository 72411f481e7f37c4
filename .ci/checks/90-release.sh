# A release archive does its job away from the checkout, and the other systems still compile.
repository=$PWD
elsewhere=$(mktemp -d)
trap 'rm -rf "$elsewhere" "$repository/dist"' EXIT

go run -C tools ./release v0.0.0 linux_amd64 windows_arm64
GOOS=darwin GOARCH=arm64 go build ./device ./live
GOOS=js GOARCH=wasm go build ./...
go vet -tags noort ./internal/runtime/ort

(cd dist && sha256sum --check SHA256SUMS)
tar -xzf dist/onnxtool_v0.0.0_linux_amd64.tar.gz -C "$elsewhere"
cp testdata/models/classifier.onnx "$elsewhere"
cd "$elsewhere"
./onnxtool version | grep 'onnxtool v0.0.0'
./onnxtool fit classifier.onnx --ep qnn -o fitted.onnx --min-coverage 100 --max-partitions 1
