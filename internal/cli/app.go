package cli

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/onnxtool/onnxtool/internal/console"
)

const (
	formatText = "text"
	formatJSON = "json"
)

// An app is where one run of a command writes.
type app struct {
	out     *console.Printer // results
	log     *console.Printer // warnings and errors
	status  *statusLine
	flush   func() error // passes on what out holds
	format  string
	started bool // the command line has been accepted

	warned *sync.Map // what warnOncef has said, for any model
}

func (a *app) json() bool { return a.format == formatJSON }

func (a *app) warnf(format string, args ...any) {
	a.log.Printf("%s %s\n", console.Caution("warning:"), fmt.Sprintf(format, args...))
}

// warnOncef is for a warning that would come again with each model or part.
func (a *app) warnOncef(format string, args ...any) {
	if _, said := a.warned.LoadOrStore(fmt.Sprintf(format, args...), true); !said {
		a.warnf(format, args...)
	}
}

// A header is embedded in every JSON document.
type header struct {
	SchemaVersion int    `json:"schema_version"`
	Model         string `json:"model,omitempty"`
}

func newHeader(model string) header { return header{1, model} }

// writeJSON writes a document on one line.
func (a *app) writeJSON(document any) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
