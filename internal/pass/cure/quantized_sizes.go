package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// foldQuantizedSizes goes where other folding must not: through quantizers, which also catch the floats that sizes are
// computed from. It takes only what cannot be a weight, which is the scales of a Resize and a float cast to an index.
var foldQuantizedSizes = &edit.Rule{
	Name: "fold-quantized-sizes",
	Doc:  "compute the sizes that a quantizer has taken for data",
	Ops:  []string{"Cast", "Resize", "Upsample"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		i := quantizedScales(n)
		if n.Is("Cast") && e.Elem(n.Input(0)).IsFloat() && isIndex(e.Elem(n.Output(0))) {
			i = 0
		}
		if i < 0 || e.Facts.Of(n.Input(i)).IsConstant() {
			return nil
		}
		value := (&sizeArithmetic{e: e, known: map[*graph.Value]*tensorvalue.Value{}}).compute(n.Input(i))
		if value == nil {
			return nil
		}
		return s.Do(func() { e.SetInput(n, i, s.Const(value)) })
	},
}

func isIndex(t tensorvalue.Type) bool { return t == tensorvalue.Int64 || t == tensorvalue.Int32 }

// quantizedScales returns the position of a dequantized input of a Resize, other than its data, or -1.
func quantizedScales(n *graph.Node) int {
	if !n.Is("Resize", "Upsample") {
		return -1
	}
	for i, v := range slices.Backward(n.Inputs()) {
		if i > 0 && ops.IsDequantized(v) {
			return i
		}
	}
	return -1
}

// Sizes are a few numbers, computed in a few dozen steps.
const (
	maxSizeElements = 1024
	maxSizeSteps    = 128
)

// A sizeArithmetic evaluates small constants without changing the model.
type sizeArithmetic struct {
	e     *edit.Editor
	known map[*graph.Value]*tensorvalue.Value
	steps int
}

// compute returns the value of v, or nil if it is large or depends on an input.
func (s *sizeArithmetic) compute(v *graph.Value) *tensorvalue.Value {
	if value := s.known[v]; value != nil {
		return value
	}
	fact, n := s.e.Facts.Of(v), v.Producer()
	if count, fixed := fact.Count().Int(); !fixed || count > maxSizeElements {
		return nil
	}
	if fact.IsConstant() {
		return s.e.Facts.Constant(v)
	}
	if s.steps++; s.steps > maxSizeSteps || n == nil || len(n.Outputs()) != 1 || len(n.Subgraphs()) > 0 || ops.IsRandom(n) {
		return nil
	}
	inputs := make([]*tensorvalue.Value, len(n.Inputs()))
	for i, input := range n.Inputs() {
		if input == nil {
			continue
		}
		if inputs[i] = s.compute(input); inputs[i] == nil {
			return nil
		}
	}
	results, err := eval.Run(n, inputs)
	if err != nil {
		return nil
	}
	s.known[v] = results[0]
	return results[0]
}
