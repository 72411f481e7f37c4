package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/transform"
)

// The exit statuses.
const (
	statusDone   = 0
	statusNo     = 1 // the answer is no
	statusFailed = 2 // the question could not be asked

	statusInterrupted = 130
)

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
	_ = a.writeJSON(struct {
		header
		Error problem `json:"error"`
	}{newHeader(model), problem{f.code, err.Error()}})
	return f.status
}

func classify(err error) failure {
	f := failure{statusFailed, "failed", err}
	switch {
	case errors.As(err, &f):
	case errors.As(err, new(*transform.InvalidError)):
		f.status, f.code = statusNo, "invalid-result"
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

// A problem is the "error" of a document.
type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}
