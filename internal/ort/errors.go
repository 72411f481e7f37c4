package ort

import (
	"errors"
	"regexp"
	"strings"
	"sync"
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

// A source file and line of the runtime, and the C++ signature after them if any.
var sourcePlace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\S+\.(?:cc|cpp|h):\d+ (?:[\w:<>&*, ]*::[\w:<>~]+\((?:[^()]|\([^()]*\))*\)(?: const)?(?: \[with [^]]*\])? )?`)
})

// WithoutSource puts a message on one line, without its places in C++ code.
func WithoutSource(message string) string {
	return sourcePlace().ReplaceAllString(strings.Join(strings.Fields(message), " "), "")
}
