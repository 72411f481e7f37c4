package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/internal/ort"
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
	if r.Timeout < 0 {
		return usagef("--timeout must be more than zero")
	}
	runtime, err := live.Open(r.Config)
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
