package fixedcache

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// hidden is the score of a key that must get no weight. Float16 holds it, and the sum of two.
const hidden = -30000

// dropShift leaves it to the Softmax to subtract the largest score, which it must take from the visible keys alone.
var dropShift = &edit.Rule{Name: "drop-shift", Ops: []string{"Softmax"}, Rewrite: func(s edit.Site) error {
	shift := edit.Producer(s.In(0), "Sub")
	if shift == nil {
		return nil
	}
	largest := edit.Producer(shift.Input(1), "ReduceMax")
	axis, err := s.Axis()
	if err != nil || largest == nil || largest.Input(0) != shift.Input(0) {
		return nil
	}
	if reduce, err := ops.ReduceOf(largest, stored{}, s.Rank()); err != nil || !reduce.KeepDims || !slices.Contains(reduce.Axes, axis) {
		return nil
	}
	return s.Replace(s.Like(s.Node, shift.Input(0)))
}}

// onlySoftmaxReads reports whether the elements of v go nowhere but into a Softmax, by way of uses for which passes is true.
func onlySoftmaxReads(v *graph.Value, passes func(graph.Use) bool) bool {
	seen := map[*graph.Node]bool{}
	for pending := []*graph.Value{v}; len(pending) > 0; pending = pending[1:] {
		if pending[0].IsOutput() {
			return false
		}
		for _, use := range pending[0].Uses() {
			switch n := use.Node; {
			case n.Is("Shape", "Size"):
			case !passes(use):
				return false
			case !seen[n] && !n.Is("Softmax"):
				seen[n], pending = true, append(pending, n.Output(0))
			}
		}
	}
	return true
}

// addsUp reports whether a node moves an input, adds something to it, or is the Softmax.
func addsUp(use graph.Use) bool {
	n := use.Node
	staysFloat := n.Is("Cast") && ops.Elem(n, "to").IsFloat()
	return n.Is("Add", "Softmax") || n.Is("Where") && use.Index > 0 || use.Index == 0 && (staysFloat || ops.Rearranges(n) && len(n.Outputs()) == 1)
}

// isMasking reports whether a very negative input of a node would serve only to hide keys.
func isMasking(n *graph.Node) bool {
	return n.Is("Add", "Where", "Mul") && onlySoftmaxReads(n.Output(0), addsUp)
}

// boundedScores replaces what stands for minus infinity in a mask, and overflows float16.
func boundedScores(t *tensorvalue.Value) *tensorvalue.Value {
	numbers, err := t.Float64s()
	overflows := func(x float64) bool { return x <= -ops.Largest(tensorvalue.Float16) }
	if err != nil || !t.Type().IsFloat() || !slices.ContainsFunc(numbers, overflows) {
		return t
	}
	numbers = slices.Clone(numbers)
	for i, x := range numbers {
		if overflows(x) {
			numbers[i] = hidden
		}
	}
	bounded, _ := tensors.New(t.Type(), t.Shape(), numbers) // of the same type and shape
	return bounded
}

// ignoresShift reports whether one number may be added to an input of a node for all the keys of a token. A Softmax cancels it.
func (p *Plan) ignoresShift(n *graph.Node) bool {
	y := p.layout(n.Output(0))
	return n.Is("Add") && y.hasPlainTokens() && y.keyAxis == len(y.dims)-1 && onlySoftmaxReads(n.Output(0), func(use graph.Use) bool {
		reader := use.Node
		switch {
		case reader.Is("Softmax"):
			return p.masked[reader] && p.sinks[reader] == nil
		case reader.Is("Mul", "Div"):
			factor := reader.Input(1 - use.Index).Constant()
			return factor != nil && factor.Len() == 1 && (use.Index == 0 || reader.Is("Mul"))
		case reader.Is("Where"):
			return use.Index > 0 && isScalar(reader.Input(3-use.Index), func(x float64) bool { return x <= hidden })
		}
		return addsUp(use)
	})
}

// fromNewest returns a bias that grows evenly with the key's position, as ALiBi does, counted back from the last key.
// That keeps the scores of near keys small, where float16 is fine enough. For any other bias it is nil.
func (t *table) fromNewest() *tensorvalue.Value {
	const rounding = 1.0 / (1 << 21)
	numbers, err := t.latest.Float64s()
	if err != nil || t.latest.Type() != tensorvalue.Float32 || t.keyAxis != len(t.dims)-1 {
		return nil
	}
	var shifted []float64
	for line := range slices.Chunk(numbers, int(t.latest.Shape()[t.keyAxis])) {
		last := len(line) - 1
		slope := (line[last] - line[0]) / float64(last)
		for key, x := range line {
			if !(math.Abs(line[0]+slope*float64(key)-x) <= rounding*math.Abs(x)) {
				return nil
			}
			shifted = append(shifted, slope*float64(key-last))
		}
	}
	line, _ := tensors.New(tensorvalue.Float32, t.latest.Shape(), shifted) // of the same shape
	return line
}
