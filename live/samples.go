package live

import (
	"fmt"
	"maps"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
)

// Samples are sets of inputs for a model, each for one run. Their sizes may differ.
// They are asked for one at a time, in any order and perhaps more than once, so they need not fit in memory.
type Samples interface {
	Len() int
	// Name says which sample i is, in a report or an error: its file, for one.
	Name(i int) string
	// At returns the inputs of sample i by name. The caller may change the map, but not the tensors.
	At(i int) (Tensors, error)
}

// OpenSamples finds the samples in files, as the flag --feed does. A source is a .npz, .npy
// or .pb file, or a folder of them, or a folder of such folders, as ONNX's test_data_set_* are.
// "NAME=" in front says which input it is for.
//
// Files that give different inputs make one sample together. Files that give the same inputs are a
// sample each, in the order of the sources and, within a folder, with "9" before "10".
// An input that is given once goes with every sample.
//
// Names, types and shapes are checked at once, and elements are read by At. An array takes the
// element type of its input. The model may be edited or closed afterwards.
func OpenSamples(m *graph.Model, sources ...string) (Samples, error) {
	files, err := sample.Open(m, sources)
	if err != nil {
		return nil, err
	}
	return files, nil
}

// SamplesOf returns samples that are in memory, named "sample 0", "sample 1" and so on.
func SamplesOf(tensors ...Tensors) Samples { return heldSamples(tensors) }

type heldSamples []Tensors

func (h heldSamples) Len() int                  { return len(h) }
func (h heldSamples) Name(i int) string         { return fmt.Sprintf("sample %d", i) }
func (h heldSamples) At(i int) (Tensors, error) { return maps.Clone(h[i]), nil }

// PickSamples returns the samples at the given places, under their names.
func PickSamples(all Samples, places ...int) Samples { return pickedSamples{all, places} }

type pickedSamples struct {
	all    Samples
	places []int
}

func (p pickedSamples) Len() int                  { return len(p.places) }
func (p pickedSamples) Name(i int) string         { return p.all.Name(p.places[i]) }
func (p pickedSamples) At(i int) (Tensors, error) { return p.all.At(p.places[i]) }

// FillSamples returns samples in which the inputs that m needs and they lack are made up from seed,
// in sizes that go with the rest. The model must stay as it is while they are used.
func FillSamples(m *graph.Model, samples Samples, seed uint64) Samples {
	return filledSamples{samples, m, seed}
}

type filledSamples struct {
	Samples
	model *graph.Model
	seed  uint64
}

func (f filledSamples) At(i int) (Tensors, error) {
	given, err := f.Samples.At(i)
	if err != nil {
		return nil, err
	}
	filled, err := sample.Fill(f.model, sample.Options{Given: given, Seed: f.seed})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name(i), err)
	}
	return filled, nil
}
