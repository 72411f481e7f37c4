// Package report writes the library's results as the command shows them: as text, as Markdown, and as
// pictures. A comparison of package live writes its own text.
// For JSON, pass a result to json.Marshal.
//
// Text has colour if the writer is a terminal and NO_COLOR is not set. Names from a model cannot act as control
// codes or markup. The wording and the layout may change from release to release, and advice names the command's flags.
package report

import (
	"cmp"
	"io"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Options adjust a text.
type Options struct {
	// Model is what to call the model, such as its path. By default it is "model".
	Model string
	// All lists every node, cause, finding or change, and not only what fits on a screen.
	All bool
	// Command has the words of the command line that gave a result of fit. The flags of its plan are added to them.
	Command []string
}

func (o Options) model() string { return cmp.Or(o.Model, "model") }

type printer struct {
	*console.Printer
	versions bool // it takes the version to tell the targets apart
}

func write(w io.Writer, text func(printer)) error {
	return console.Write(w, func(p *console.Printer) { text(printer{Printer: p}) })
}
