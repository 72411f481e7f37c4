package view

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

//go:embed assets
var assets embed.FS

// WritePage writes one HTML file that shows the pictures, with a switch between
// all their overlays. Its policy lets it run its own script, and load nothing.
func WritePage(w io.Writer, title string, pictures ...*Picture) error {
	script := bundle("dom.js", "state.js", "geometry.js", "camera.js", "graph.js", "place.js", "plot.js", "strip.js", "answer.js", "panel.js", "search.js", "keys.js", "main.js")
	style := pictureStyle() + asset("page.css")
	filler := strings.NewReplacer(
		"{{policy}}", fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'", digest(script), digest(style)),
		"{{title}}", markup(console.Safe(title)),
		"<!--style-->", "<style>"+style+"</style>",
		"<!--script-->", `<script type="module">`+script+"</script>",
	)
	head, tail, _ := strings.Cut(asset("page.html"), "<!--data-->")
	if _, err := filler.WriteString(w, head+`<script id="data" type="application/json">`); err != nil {
		return err
	}
	if err := newDocument(pictures).writeJSON(w); err != nil {
		return err
	}
	_, err := filler.WriteString(w, "</script>"+tail)
	return err
}

// asset returns an embedded file with the line ends that a browser hashes.
func asset(name string) string {
	data, _ := assets.ReadFile("assets/" + name)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// bundle joins modules into one, in which their imports are not needed. So
// their top-level names must differ.
func bundle(names ...string) string {
	var script strings.Builder
	for _, name := range names {
		importing := false
		for line := range strings.Lines(asset(name)) {
			if importing = importing || strings.HasPrefix(line, "import "); !importing {
				script.WriteString(strings.TrimPrefix(line, "export "))
			}
			importing = importing && !strings.HasSuffix(line, ";\n")
		}
	}
	return script.String()
}

// pictureStyle is what the page and an SVG file share.
func pictureStyle() string {
	var style strings.Builder
	for _, l := range looks {
		fmt.Fprintf(&style, ".%s { --hue: %s; }\n", l.Name, l.hue)
	}
	return style.String() + asset("picture.css")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

var markupEscaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "\ufffe", `\ufffe`, "\uffff", `\uffff`)
})

// markup escapes text that is console.Safe for HTML or XML.
func markup(text string) string { return markupEscaper().Replace(text) }
