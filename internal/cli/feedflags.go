package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// feedFlags are --feed, for every command that takes samples.
type feedFlags struct {
	sources []string
	madeFor *graph.Model // if not nil, the user's model, which has more inputs than those that are run
}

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
	sources := expandPatterns(f.sources)
	if f.madeFor == nil {
		return live.OpenSamples(m, sources...)
	}
	samples, err := live.OpenSamples(f.madeFor, sources...)
	if err != nil {
		return nil, err
	}
	return fewerInputs{samples, query.Names(m.Graph().Inputs())}, nil
}

type fewerInputs struct {
	live.Samples
	inputs []string
}

func (f fewerInputs) At(i int) (live.Tensors, error) {
	sample, err := f.Samples.At(i)
	maps.DeleteFunc(sample, func(name string, _ *tensorvalue.Value) bool { return !slices.Contains(f.inputs, name) })
	return sample, err
}
