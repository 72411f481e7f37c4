// Package live asks the real ONNX Runtime what other packages predict: where a
// model's nodes run, and whether two models compute the same.
//
// It needs ONNX Runtime 1.24 or later on the machine, but no C compiler. The
// runtime works in a child process, so that a provider which crashes or hangs
// gives an error. That process is the current executable, started again and
// taken over while its packages initialise; main never runs in it.
package live

import (
	"errors"
	"time"

	"github.com/onnxtool/onnxtool/internal/ort"
)

var (
	// ErrNotFound means that there is no usable ONNX Runtime. The error that
	// wraps it says how to install one.
	ErrNotFound = ort.ErrNotFound
	// ErrUnavailable means that a provider is not installed, or does not start.
	ErrUnavailable = ort.ErrUnavailable
	// ErrCrashed means that the runtime died. The next call starts it again.
	ErrCrashed = ort.ErrCrashed
	// ErrTimeout means that a load or a run took longer than Config.Timeout.
	ErrTimeout = ort.ErrTimeout
)

// Config says which runtime to open. Libraries that it leaves out are taken
// from ONNXTOOL_ORT_LIB and ONNXTOOL_EP_LIB, else from the Python environments
// on PATH, else from the system.
type Config struct {
	Library string        // the runtime's shared library, or its folder
	Plugins []string      // the libraries of plugin providers, or their folders
	Timeout time.Duration // for one load or run; 0 means 15 minutes
}

// A Provider is an execution provider and how to set it up.
type Provider struct {
	Name   string // such as "qnn" or "QNNExecutionProvider"
	Device string // "npu", "gpu" or "cpu"; empty for the provider's default
	// Options are laid over those that select the device. QNN also gets fp16
	// precision and, on a machine with no NPU, the chip SC8380XP (soc_model 60).
	Options map[string]string
}

// A Runtime is an open ONNX Runtime. It is safe for concurrent use, and loads
// or runs one model at a time.
type Runtime struct{ ort *ort.Runtime }

// Open finds the runtime and starts it. The caller must call Close.
func Open(c Config) (*Runtime, error) {
	r, err := ort.Start(ort.Config(c))
	if err != nil {
		return nil, err
	}
	return &Runtime{r}, nil
}

// Version returns the version of ONNX Runtime, such as "1.29.0".
func (r *Runtime) Version() string { return r.ort.Version() }

// Close ends the child process and removes its temporary files.
func (r *Runtime) Close() error { return r.ort.Close() }

func ortProviders(providers []Provider) []ort.Provider {
	converted := make([]ort.Provider, len(providers))
	for i, p := range providers {
		converted[i] = ort.Provider(p)
	}
	return converted
}

// isRefusal reports whether an error is the runtime's answer to a model, as
// opposed to a failure to ask it.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*ort.Error](err)
	return refused || errors.Is(err, ErrCrashed)
}
