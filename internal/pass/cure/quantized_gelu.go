package cure

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

const geluOpset = 20

var fuseQuantizedGelu = &Cure{
	Rule: edit.Rule{
		Name:  "fuse-quantized-gelu",
		Doc:   "recognise a Gelu whose steps are quantized one by one",
		Ops:   []string{"Erf"},
		Cures: []string{reason.NoBuilder, reason.NoKernel, reason.Quantization},
	},
	Kind:  Approximate,
	Bound: "the roundings inside the Gelu go, each of at most half a quantization step within the calibrated range",
	Suits: quantizedErf.Suits,
	Whole: func(e *edit.Editor, c Case) (o Outcome, err error) {
		var starts []*graph.Value
		for _, n := range c.Nodes {
			if n.Is("Erf") && e.Sound(n) {
				if would, _ := e.Ask(n, matchQuantizedGelu); would {
					starts = append(starts, n.Output(0))
				}
			}
		}
		if len(starts) > 0 {
			o.Notes, o.Count, err = raiseAndRun(e, geluOpset, &edit.Rule{Ops: []string{"Erf"}, Rewrite: matchQuantizedGelu}, starts)
		}
		return o, err
	},
}

// matchQuantizedGelu matches x * (Erf(x / √2) + 1) * 0.5, with the factors in any order.
func matchQuantizedGelu(s edit.Site) error {
	e, erf := s.Editor, s.Node
	var x *graph.Value
	switch scale := unrounded(erf.Input(0)).Producer(); {
	case scale.Is("Div") && isAbout(e, scale.Input(1), math.Sqrt2):
		x = scale.Input(0)
	case scale.Is("Mul"):
		x = besides(e, scale, 1/math.Sqrt2)
	}
	add := nextUnrounded(erf)
	if x == nil || !add.Is("Add") || besides(e, add, 1) == nil {
		return nil
	}
	isX := func(v *graph.Value) bool { return v != nil && unrounded(v) == unrounded(x) }
	last, xs, halves := add, 0, 0
	for mul := nextUnrounded(last); xs+halves < 2 && mul.Is("Mul"); last, mul = mul, nextUnrounded(mul) {
		factor := mul.Input(0)
		if unrounded(factor) == last.Output(0) {
			factor = mul.Input(1)
		}
		switch half := edit.Producer(unrounded(factor), "Mul"); {
		case isX(factor):
			xs++
		case isAbout(e, factor, 0.5):
			halves++
		case half != nil && isX(besides(e, half, 0.5)):
			xs, halves = xs+1, halves+1
		default:
			return nil
		}
	}
	if xs != 1 || halves != 1 || !e.SameShape(x, last.Output(0)) {
		return nil
	}
	return s.Do(func() { e.Replace(last.Output(0), e.At(last).Op("Gelu", x)) })
}

// unrounded returns what was quantized and dequantized to give v, or else v.
func unrounded(v *graph.Value) *graph.Value {
	if dq := v.Producer(); ops.IsDequantize(dq) && ops.IsQuantize(dq.Input(0).Producer()) {
		return dq.Input(0).Producer().Input(0)
	}
	return v
}

// nextUnrounded returns the one node that reads n's result, past any quantizing and dequantizing; or nil.
func nextUnrounded(n *graph.Node) *graph.Node {
	next := pattern.Reader(n.Output(0))
	if ops.IsQuantize(next) {
		if dq := pattern.Reader(next.Output(0)); ops.IsDequantize(dq) {
			return pattern.Reader(dq.Output(0))
		}
	}
	return next
}

// besides returns the other operand of a binary node, if one is about that number; otherwise nil.
func besides(e *edit.Editor, n *graph.Node, number float64) *graph.Value {
	for i := range 2 {
		if isAbout(e, n.Input(i), number) {
			return n.Input(1 - i)
		}
	}
	return nil
}

// isAbout reports whether v is one constant, quantized or not, that lies within an 8-bit step of the number.
func isAbout(e *edit.Editor, v *graph.Value, number float64) bool {
	if !isSingle(e, v) {
		return false
	}
	numbers := knownNumbers(e, unrounded(v))
	if isStoredQuantized(v) {
		numbers, _ = dequantizedNumbers(e, v.Producer())
	}
	return len(numbers) == 1 && math.Abs(numbers[0]-number) <= number/math.MaxInt8
}
