// Package live asks the real ONNX Runtime what other packages predict: where a
// model's nodes run, what it computes, and whether another computes the same.
//
// It needs ONNX Runtime 1.24 or later on the machine, but no C compiler. The
// runtime works in a child process, so that a provider which crashes or hangs
// gives an error. That process is the current executable, started again and
// taken over early while its packages initialise. Package main never runs in
// it, nor does any that imports this one, but Go may initialise some others
// first. With [Config.Worker], none of the program runs a second time.
package live

import (
	"context"
	"time"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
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
	// Worker names the program for the child process, as a path or a command on PATH:
	// an onnxtool command of the same release. By default it is the current executable.
	Worker string
}

// A Runtime is an open ONNX Runtime. It is safe for concurrent use, and loads
// or runs one model at a time.
type Runtime struct {
	session session.Runtime
	watch   func(*graph.Model) // if not nil, is told of each run; tests count them
}

// Open finds the runtime and starts it. The context bounds only the start.
// The caller must call Close.
func Open(ctx context.Context, c Config) (*Runtime, error) {
	r, err := ort.Start(ctx, ort.Config(c))
	if err != nil {
		return nil, err
	}
	return &Runtime{session: session.Runtime{Runtime: r}}, nil
}

// Version returns the version of ONNX Runtime, such as "1.29.0".
func (r *Runtime) Version() string { return r.session.Version() }

// Close ends the child process and removes its temporary files.
func (r *Runtime) Close() error { return r.session.Close() }

// CheckTarget returns ErrUnavailable if the target's providers cannot start here, so that long work need not begin.
func (r *Runtime) CheckTarget(ctx context.Context, target epcompat.Target) error {
	_, err := r.providers(ctx, &target)
	return err
}

// Installed returns the target with the versions of this runtime and of its provider's plugin, where it names none.
func (r *Runtime) Installed(ctx context.Context, target epcompat.Target) (epcompat.Target, error) {
	return r.session.Installed(ctx, target)
}

// providers returns those of a target, which may be nil, once each has been seen to start.
func (r *Runtime) providers(ctx context.Context, target *epcompat.Target) ([]ort.Provider, error) {
	if target == nil {
		return nil, nil
	}
	providers, err := session.ProvidersOf(*target)
	if err != nil {
		return nil, err
	}
	return providers, r.session.CheckAll(ctx, providers)
}
