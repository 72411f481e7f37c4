package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/live"
)

// hostFlags say which machine a command is about.
type hostFlags struct {
	file    string
	runtime runtimeFlags
}

func (f *hostFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.file, "host", "", "answer for the machine described in `FILE`, which devices --format json writes")
	f.runtime.register(command)
}

func (a *app) host(f *hostFlags) (device.Host, error) {
	if f.file != "" {
		h, err := device.ReadHost(f.file)
		if err != nil {
			return h, failure{statusFailed, "host-file", err}
		}
		return h, nil
	}
	h, err := live.Host(context.Background(), f.runtime.Config)
	if errors.Is(err, live.ErrNotFound) && f.runtime.Library == "" {
		a.warnf("%v", err)
		return h, nil
	}
	return h, runtimeFailure(err)
}
