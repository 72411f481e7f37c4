package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/live"
)

// runtimeFlags say which ONNX Runtime to use. The fields convert to an ort.Config too.
type runtimeFlags struct{ live.Config }

func (r *runtimeFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&r.Library, "ort-lib", "", "use the ONNX Runtime library at `PATH` (default $"+ort.LibraryVariable+", else search)")
	flags.StringArrayVar(&r.Plugins, "ep-lib", nil, "register the provider plugin at `PATH` (repeatable; default $"+ort.PluginsVariable+", else search)")
	flags.DurationVar(&r.Timeout, "timeout", ort.DefaultTimeout, "give up on a load or a run in ONNX Runtime after `DURATION`")
}

// with opens the runtime for as long as work takes.
func (r *runtimeFlags) with(work func(*live.Runtime) error) error {
	return withRuntime(r, func() (*live.Runtime, error) { return live.Open(context.Background(), r.Config) }, work)
}

// withSession is with for probe, which also asks providers that have no profile.
func (r *runtimeFlags) withSession(ctx context.Context, work func(session.Runtime) error) error {
	return withRuntime(r, func() (session.Runtime, error) {
		runtime, err := ort.Start(ctx, ort.Config(r.Config))
		return session.Runtime{Runtime: runtime}, err
	}, work)
}

func withRuntime[R io.Closer](r *runtimeFlags, open func() (R, error), work func(R) error) error {
	if r.Timeout < 0 {
		return usagef("--timeout must be more than zero")
	}
	runtime, err := open()
	if err != nil {
		return runtimeFailure(err)
	}
	return errors.Join(runtimeFailure(work(runtime)), runtime.Close())
}

// runtimeFailure gives the runtime's errors their codes.
func runtimeFailure(err error) error {
	switch {
	case errors.Is(err, live.ErrNotFound):
		return failure{statusFailed, "no-runtime", err}
	case errors.Is(err, live.ErrUnavailable):
		return failure{statusFailed, "no-provider", err}
	case errors.Is(err, live.ErrTimeout):
		return failure{statusFailed, "timeout", fmt.Errorf("%w; --timeout allows more", err)}
	}
	return err
}
