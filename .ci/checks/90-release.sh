# A release does its job away from the checkout, as an archive and as a wheel, and the other systems still compile.
# The guides are followed with the wheel, on a PATH that has neither Go nor any other Python environment.
repository=$PWD
elsewhere=$(mktemp -d)
trap 'rm -rf "$elsewhere" "$repository/dist"' EXIT
guides=(README.md docs/guides/python.md docs/guides/ci.md)

go run -C tools ./release v0.0.0 linux_amd64 windows_arm64
go test -C tools ./release
GOOS=darwin GOARCH=arm64 go build ./device ./live
GOOS=js GOARCH=wasm go build ./...
go vet -tags noort ./internal/runtime/ort

(cd dist && sha256sum --check SHA256SUMS)
tar -xzf dist/onnxtool_v0.0.0_linux_amd64.tar.gz -C "$elsewhere"
cp testdata/models/classifier.onnx "$elsewhere"
cd "$elsewhere"
./onnxtool version | grep 'onnxtool v0.0.0'
./onnxtool fit classifier.onnx --ep qnn -o fitted.onnx --min-coverage 100 --max-partitions 1

# install FOLDER PIP-ARGUMENT...
install() {
	python -m venv --without-pip "$1"
	pip --python "$1/bin/python" install --quiet --disable-pip-version-check --no-compile "${@:2}"
}

install from-git "onnxfit @ git+file://localhost$repository"
env PATH= from-git/bin/python -c 'import onnxtool; assert onnxtool.compat("classifier.onnx", ep="qnn").targets[0].partitions == 3'

install wheel --constraint "$repository/.ci/requirements.txt" "$(echo "$repository"/dist/*manylinux*.whl)[qnn]" onnx transformers==5.27.1
ln -s "$elsewhere/wheel/bin/onnxtool" linked # as pipx and uv do
env PATH= ./linked compat classifier.onnx --ep qnn --live | grep 'as predicted'
export PATH=$elsewhere/wheel/bin:/usr/bin:/bin
python -m unittest discover --start-directory "$repository/python/tests"
python "$repository/tools/guides/run.py" "${guides[@]/#/$repository/}"
