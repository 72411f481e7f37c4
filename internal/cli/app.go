package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
)

const (
	formatText = "text"
	formatJSON = "json"
)

// The exit statuses.
const (
	statusDone   = 0
	statusNo     = 1 // the answer is no
	statusFailed = 2 // the question could not be asked
)

// An app is where one run of a command writes.
type app struct {
	out     *console.Printer // results
	log     *console.Printer // warnings, errors and progress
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

// A failure is an error with a stable code and an exit status.
type failure struct {
	status int
	code   string
	error
}

func (f failure) Unwrap() error { return f.error }

func usagef(format string, args ...any) error {
	return failure{statusFailed, "usage", fmt.Errorf(format, args...)}
}

// An exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// errNo ends a command whose result, already written, is a no.
const errNo = exitStatus(statusNo)

// report writes an error, if it has not been written, and returns its exit status.
func (a *app) report(model string, err error) int {
	var status exitStatus
	if err == nil || errors.As(err, &status) {
		return int(status)
	}
	f := classify(err)
	a.log.Printf("%s %s\n", console.Bad("onnxtool:"), err)
	if a.json() {
		type problem struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		}
		_ = a.writeJSON(struct {
			header
			Error problem `json:"error"`
		}{newHeader(model), problem{f.code, err.Error()}})
	}
	return f.status
}

func classify(err error) failure {
	f := failure{statusFailed, "failed", err}
	switch {
	case errors.As(err, &f):
	case errors.Is(err, graph.ErrNotAModel):
		f.code = "not-a-model"
	case errors.Is(err, graph.ErrDataMissing):
		f.code = "data-missing"
	case errors.Is(err, graph.ErrDataRefused):
		f.code = "data-refused"
	case errors.Is(err, fs.ErrNotExist):
		f.code = "not-found"
	case errors.Is(err, fs.ErrPermission):
		f.code = "permission"
	}
	return f
}

// A modelFunc does a command's work on one open model.
type modelFunc func(a *app, path string, m *graph.Model) error

func (a *app) withModel(path string, work modelFunc) exitStatus {
	const large = 64 << 10 // below which a run needs little memory
	if info, err := os.Stat(path); err == nil && info.Size() > large {
		beforeLargeModel()
	}
	m, err := graph.Open(path)
	if err == nil {
		err = work(a, path, m)
		_ = m.Close()
	}
	return exitStatus(a.report(path, err))
}

func (a *app) withTwoModels(paths []string, work func(a *app, paths []string, first, second *graph.Model) error) error {
	return a.withModel(paths[0], func(a *app, _ string, first *graph.Model) error {
		return a.withModel(paths[1], func(a *app, _ string, second *graph.Model) error { return work(a, paths, first, second) })
	})
}

// eachModel works on the models at once, writes their results in order, goes
// on after a failure, and ends with the highest exit status.
func (a *app) eachModel(paths []string, work modelFunc) error {
	if len(paths) == 1 {
		return a.withModel(paths[0], work)
	}
	type result struct {
		out, log bytes.Buffer
		status   exitStatus
		done     chan struct{}
	}
	results := make(chan *result, runtime.GOMAXPROCS(0)-1)
	go func() {
		defer close(results)
		for _, path := range paths {
			r := &result{done: make(chan struct{})}
			results <- r
			go func() {
				defer close(r.done)
				own := *a
				own.out = &console.Printer{Writer: &r.out, Colour: a.out.Colour}
				own.log = &console.Printer{Writer: &r.log, Colour: a.log.Colour}
				r.status = own.withModel(path, work)
			}()
		}
	}()
	highest, separate := exitStatus(statusDone), false
	for r := range results {
		<-r.done
		if r.out.Len() > 0 && !a.json() {
			if separate {
				a.out.Printf("\n")
			}
			separate = true
		}
		_, _ = r.out.WriteTo(a.out)
		_, _ = r.log.WriteTo(a.log)
		highest = max(highest, r.status)
	}
	return highest
}
