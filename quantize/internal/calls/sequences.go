// Package calls turns sequences of tokens into what a decoder with a fixed cache is fed, and makes the graph to calibrate.
package calls

import (
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Sequence is some tokens that fit in the context.
type Sequence struct {
	Name   string
	Tokens []int64

	samples live.Samples
	place   int
	inputs  []decoder.Input
}

// Inputs reads what the sequence is started with.
func (s Sequence) Inputs() (live.Tensors, error) {
	inputs := live.Tensors{}
	if len(s.inputs) == 0 {
		return inputs, nil
	}
	given, err := s.samples.At(s.place)
	if err != nil {
		return nil, err
	}
	for _, input := range s.inputs {
		elem, _ := tensorvalue.ParseType(input.Type) // the manifest has been checked
		if given[input.Name] == nil {
			return nil, fmt.Errorf("the sample lacks %q, which goes with each sequence", input.Name)
		} else if inputs[input.Name], err = sample.Convert(given[input.Name], elem); err != nil {
			return nil, fmt.Errorf("%q: %w", input.Name, err)
		}
	}
	return inputs, nil
}

// Starts returns, for each sequence, those of its inputs that a graph takes.
func Starts(sequences []Sequence, m *graph.Model) live.Samples { return starts{sequences, m.Graph()} }

type starts struct {
	sequences []Sequence
	graph     *graph.Graph
}

func (s starts) Len() int          { return len(s.sequences) }
func (s starts) Name(i int) string { return s.sequences[i].Name }

func (s starts) At(i int) (live.Tensors, error) {
	inputs, err := s.sequences[i].Inputs()
	maps.DeleteFunc(inputs, func(name string, _ *tensorvalue.Value) bool { return !s.graph.Value(name).IsInput() })
	return inputs, err
}

// Sequences gives one for each row of a sample's tokens, less its padding, and several for a row that is longer than the context.
func Sequences(m *decoder.Manifest, samples live.Samples) (all []Sequence, err error) {
	for i := range samples.Len() {
		given, err := samples.At(i)
		if err != nil {
			return nil, err
		}
		rows, err := rowsOf(given, m.Vocabulary)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", samples.Name(i), err)
		}
		var pieces [][]int64
		for _, row := range rows {
			pieces = slices.AppendSeq(pieces, slices.Chunk(row, int(m.Context)))
		}
		for k, tokens := range pieces {
			name := samples.Name(i)
			if len(pieces) > 1 {
				name += fmt.Sprintf(", sequence %d", k+1)
			}
			all = append(all, Sequence{name, tokens, samples, i, m.Inputs})
		}
	}
	return all, nil
}

// ToTheEnd adds a sequence that fills the context, made of the others in turn, unless one does already.
// A range that grows with the position, as that of a bias by distance does, would else be cut off unnoticed.
func ToTheEnd(sequences []Sequence, context int64) []Sequence {
	if slices.ContainsFunc(sequences, func(s Sequence) bool { return int64(len(s.Tokens)) == context }) {
		return sequences
	}
	long := sequences[0]
	long.Name, long.Tokens = "the samples in a row", nil
	for i := 0; int64(len(long.Tokens)) < context; i++ {
		long.Tokens = append(long.Tokens, sequences[i%len(sequences)].Tokens...)
	}
	long.Tokens = long.Tokens[:context]
	return append(sequences, long)
}

func rowsOf(given live.Tensors, vocabulary int64) (rows [][]int64, err error) {
	ids, mask := given[fixedcache.TokensName], given[decoder.MaskName]
	if ids == nil || !ids.Type().IsInteger() || ids.Rank() < 1 || ids.Rank() > 2 {
		return nil, fmt.Errorf("%s must be integers: a sequence of tokens, or a row for each sequence", fixedcache.TokensName)
	}
	numbers, err := ids.Float64s()
	kept := slices.Repeat([]float64{1}, len(numbers))
	if mask != nil && !slices.Equal(mask.Shape(), ids.Shape()) {
		return nil, fmt.Errorf("%s has the shape %v, and %s has %v", decoder.MaskName, mask.Shape(), fixedcache.TokensName, ids.Shape())
	} else if mask != nil && err == nil {
		kept, err = mask.Float64s()
	}
	if err != nil {
		return nil, err
	}
	width := int(ids.Shape()[ids.Rank()-1])
	for start := 0; start < len(numbers); start += width {
		var row []float64
		for i := start; i < start+width; i++ {
			if kept[i] == 0 {
				continue
			} else if numbers[i] < 0 || numbers[i] >= float64(vocabulary) {
				return nil, fmt.Errorf("%s is no token of this model, which has %d; use its own tokenizer", ids.Text(i), vocabulary)
			}
			row = append(row, numbers[i])
		}
		rows = append(rows, lists.Convert[int64](row))
	}
	return rows, nil
}
