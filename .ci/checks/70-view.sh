# The page's script and style are clean, and its pages work in a browser with no error and no request.
source .ci/lib.sh

command -v chromium >/dev/null || debian_packages chromium
tools=$CACHE/browser
if ! cmp --silent tools/browser/package.json "$tools/installed"; then
	mkdir -p "$tools"
	cp tools/browser/package.json "$tools"
	npm install --silent --ignore-scripts --prefix "$tools"
	cp tools/browser/package.json "$tools/installed"
fi

"$tools/node_modules/.bin/biome" ci --error-on-warnings --colors=off
mkdir -p "$CACHE/pages"
NODE_PATH=$tools/node_modules node tools/browser/drive.js "$ONNXTOOL" "$ONNXTOOL_TEST_DATA/hydrated" \
	"$SHARED/cases/unusual/names-markup.onnx" "$CACHE/pages"
