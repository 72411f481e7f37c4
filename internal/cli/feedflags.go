package cli

import (
	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

// feedFlags are --feed, for every command that takes samples.
type feedFlags struct{ sources []string }

// register begins the flag's help with what the command does to samples, such as "calibrate on".
func (f *feedFlags) register(command *cobra.Command, purpose string) {
	command.Flags().StringArrayVar(&f.sources, "feed", nil, purpose+" the samples in `[NAME=]PATH`: .npz, .npy or .pb files, or a folder (repeatable)")
}

func (f *feedFlags) given() bool { return len(f.sources) > 0 }

// open returns nil and no error without --feed.
func (f *feedFlags) open(m *graph.Model) (live.Samples, error) {
	if !f.given() {
		return nil, nil
	}
	return live.OpenSamples(m, f.sources...)
}
