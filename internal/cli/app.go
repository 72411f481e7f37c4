package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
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
	args    []string // as they were typed
	started bool     // the command line has been accepted

	savePath string        // of --save-json
	saved    *bytes.Buffer // the documents for that file; nil without it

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

// writeJSON writes a document on one line, with the members of all the parts, wherever the flags ask for one.
// A command calls it in every format, since --save-json goes with any.
func (a *app) writeJSON(parts ...any) error {
	if !a.json() && a.saved == nil {
		return nil
	}
	text, err := document.Join(parts...)
	if err != nil {
		return err
	}
	if text = append(text, '\n'); a.saved != nil {
		a.saved.Write(text)
	}
	if a.json() {
		_, err = a.out.Write(text)
	}
	return err
}

// saveJSONTo insists on the extension, so that a forgotten argument costs no .onnx file.
func (a *app) saveJSONTo(path string) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".json" && extension != ".jsonl" {
		return errors.New("end the name in .json or .jsonl")
	}
	a.savePath, a.saved = path, &bytes.Buffer{}
	return nil
}

func (a *app) saveJSON() error {
	if a.saved == nil || !a.started { // a line that was not understood may have named any file
		return nil
	}
	return atomicfile.WriteBytes(a.savePath, a.saved.Bytes())
}

// perTarget is the part of a document that has an entry for each target.
type perTarget[T json.Marshaler] struct {
	Targets []T `json:"targets"`
}

// MarshalJSON spares the encoder a second scan of the entries, which may be megabytes.
func (p perTarget[T]) MarshalJSON() ([]byte, error) {
	pieces := [][]byte{[]byte(`{"targets":[`)}
	for i, target := range p.Targets {
		entry, err := target.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if i > 0 {
			pieces = append(pieces, []byte(","))
		}
		pieces = append(pieces, entry)
	}
	return bytes.Join(append(pieces, []byte("]}")), nil), nil
}
