package ort

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/native"
)

var (
	// ErrNotFound means that there is no usable ONNX Runtime.
	ErrNotFound = errors.New("no usable ONNX Runtime")
	// ErrUnavailable means that a provider is not installed, or does not start.
	ErrUnavailable = errors.New("provider not available")
	// ErrCrashed means that the worker died during a request.
	ErrCrashed = errors.New("ONNX Runtime crashed")
	// ErrTimeout means that a request ran past its time limit.
	ErrTimeout = errors.New("ONNX Runtime gave no answer")
)

// An Error is the runtime's own refusal to load or run a model.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// errorIn returns the failure that a reply reports, if any.
func errorIn(r native.Reply) error {
	switch r.Fault {
	case native.FaultModel:
		return &Error{Message: WithoutSource(r.Message)}
	case native.FaultProvider:
		return fmt.Errorf("%w: %s", ErrUnavailable, WithoutSource(r.Message))
	case native.FaultLibrary:
		return fmt.Errorf("%w: %s", ErrNotFound, r.Message)
	}
	return nil
}

// A source file and line of the runtime, and the C++ signature after them if any.
var sourcePlace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\S+\.(?:cc|cpp|h):\d+ (?:[\w:<>&*, ]*::[\w:<>~]+\((?:[^()]|\([^()]*\))*\)(?: const)?(?: \[with [^]]*\])? )?`)
})

// WithoutSource puts a message on one line, without its places in C++ code.
func WithoutSource(message string) string {
	return sourcePlace().ReplaceAllString(strings.Join(strings.Fields(message), " "), "")
}
