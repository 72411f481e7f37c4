package rescale

import (
	"fmt"
	"maps"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Inline replaces the calls of m's functions by their bodies. Those who measure a model and those who
// survey it both start so, and thereby give the values inside functions the same names.
func Inline(m *graph.Model) (*edit.Editor, error) {
	e, err := edit.New(m, facts.Options{})
	if err != nil || len(m.Functions()) == 0 {
		return e, err
	}
	if _, err := e.Run([]*edit.Rule{rules.InlineFunctions()}, edit.RunOptions{}); err != nil {
		return nil, err
	}
	e.PruneFunctions()
	return e, nil
}

// WithConstants returns a copy of the ranges with those of the main graph's floating-point constants. It reads the ones that are missing.
func WithConstants(m *graph.Model, measured infer.Ranges) (all infer.Ranges, err error) {
	all = infer.Ranges{}
	maps.Copy(all, measured)
	for v := range m.Graph().Values() {
		t := v.Constant()
		if _, known := all[v.Name()]; known || t == nil || !isFloatType(t.Type()) || t.ByteSize() == 0 || !v.IsUsed() {
			continue
		}
		if all[v.Name()], err = rangeOf(t); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", v.Name(), err)
		}
	}
	return all, nil
}

func isFloatType(t tensorvalue.Type) bool {
	return t == tensorvalue.Float32 || t == tensorvalue.Float16
}

func rangeOf(t *graph.Tensor) (all infer.Range, err error) {
	err = tensors.InPieces(t, t.Type(), func(numbers []float64) {
		piece, sum := infer.Range{Min: math.Inf(1), Max: math.Inf(-1)}, 0.0
		for _, x := range numbers {
			switch size := math.Abs(x); {
			case size <= math.MaxFloat64:
				piece.Min, piece.Max, sum = min(piece.Min, x), max(piece.Max, x), sum+size
				piece.Finite++
			case x < 0:
				piece.MinusInfs++
			case x > 0:
				piece.PlusInfs++
			}
		}
		if piece.Typical = sum / float64(max(piece.Finite, 1)); piece.Finite == 0 {
			piece.Min, piece.Max = 0, 0
		}
		all = all.Join(piece)
	})
	all.Faintest = all.Typical
	return all, err
}
