package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// This file lets a rewrite that moves data about work between quantizers. Each value keeps
// its grid, so a quantized model rounds the same numbers in the same way afterwards.

// A rounding is the grid of a quantizer of 8 or 16 bits, with all that it takes to write another like it.
type rounding struct {
	quant.Grid
	elem   tensorvalue.Type
	domain string // as a prefix of the operator
}

// roundingOf is false unless n, which may be nil, is such a quantizer.
func roundingOf(e *edit.Editor, n *graph.Node) (rounding, bool) {
	grid, ok := gridOf(e, n)
	if !ok {
		return rounding{}, false
	}
	name, elem := query.OpName(n), e.Elem(quant.Integers(n))
	return rounding{grid, elem, name[:len(name)-len(n.Op())]}, elem.IsInteger() && elem.Bits() >= 8 && elem.Bits() <= 16
}

// dequantizedBy returns the rounding that v has been through last.
func dequantizedBy(e *edit.Editor, v *graph.Value) (rounding, bool) {
	r, ok := roundingOf(e, v.Producer())
	return r, ok && ops.IsDequantized(v)
}

func isOnGrid(e *edit.Editor, v *graph.Value) bool {
	_, known := dequantizedBy(e, v)
	return known
}

// roundedAs returns the numbers of x on the grid of a dequantized value, and x itself beside any other.
func (s site) roundedAs(other, x *graph.Value) *graph.Value {
	r, quantized := dequantizedBy(s.Editor, other)
	if had, ok := dequantizedBy(s.Editor, x); !quantized || ok && had == r {
		return x
	}
	return s.rounded(r, x)
}

func (s site) rounded(r rounding, x *graph.Value) *graph.Value {
	p := paramsAt(s.Builder, r.Grid, r.elem)
	return s.Op(r.domain+"DequantizeLinear", s.Op(r.domain+"QuantizeLinear", x, p.Scale, p.Zero), p.Scale, p.Zero)
}

// padWithZeros states the 0 on a signed grid, where Qualcomm's provider otherwise pads with another number.
func (s site) padWithZeros(x *graph.Value, pads []int64) *graph.Value {
	if r, quantized := dequantizedBy(s.Editor, x); quantized && r.Zero != 0 && r.elem.IsSigned() && s.Opset() >= 11 {
		return s.Op("Pad", x, s.Ints(pads...), s.Number(x, 0))
	}
	return s.With(graph.IntsAttr("pads", pads...)).Op("Pad", x)
}

// beforeRounding returns the value of which v is the rounded form, or nil.
func beforeRounding(e *edit.Editor, v *graph.Value) (*graph.Value, rounding) {
	r, ok := dequantizedBy(e, v)
	if !ok {
		return nil, r
	}
	q := v.Producer().Input(0).Producer()
	if first, ok := roundingOf(e, q); !ok || !ops.IsQuantize(q) || first != r {
		return nil, r
	}
	return q.Input(0), r
}

// keptBy returns the grid on which the results of a node lie because it only moves values that lie on it.
func keptBy(e *edit.Editor, n *graph.Node) (rounding, bool) {
	if addsZeros := n.Is("Pad") && !ops.Has(n, "value") && (n.Input(2) == nil || slices.Equal(knownNumbers(e, n.Input(2)), []float64{0})); !ops.KeepsScale(n) && !addsZeros {
		return rounding{}, false
	}
	r, ok := dequantizedBy(e, n.Input(0))
	differs := func(v *graph.Value) bool { other, ok := dequantizedBy(e, v); return !ok || other != r }
	return r, ok && (!n.Is("Concat") || !slices.ContainsFunc(n.Inputs(), differs))
}

// unrounded looks through a pair of quantizers that changes nothing, as that after a Reshape of quantized values.
func (s site) unrounded(v *graph.Value) *graph.Value {
	if exact, r := beforeRounding(s.Editor, v); exact != nil {
		if kept, ok := keptBy(s.Editor, exact.Producer()); ok && kept == r {
			return exact
		}
	}
	return v
}

// unshaped returns the value that v is a reshaping of, or v.
func (s site) unshaped(v *graph.Value) *graph.Value {
	for n := s.unrounded(v).Producer(); ops.IsReshape(n) && s.Fact(n.Input(0)).IsStatic(); n = s.unrounded(v).Producer() {
		v = n.Input(0)
	}
	return v
}

// keepUnits quantizes the results of the nodes from id firstNew on that move quantized values.
func keepUnits(e *edit.Editor, firstNew int) {
	for id, end := firstNew, e.Model.NodeIDs(); id < end; id++ {
		n := e.Model.NodeByID(id)
		r, ok := keptBy(e, n)
		if !ok {
			continue
		}
		floats := func(use graph.Use) bool {
			next, ok := roundingOf(e, use.Node)
			return !ok || !ops.IsQuantize(use.Node) || next != r
		}
		if y := n.Output(0); len(n.Outputs()) == 1 && (y.IsOutput() || slices.ContainsFunc(y.Uses(), floats)) {
			s := site{e.Site(n)}
			e.Replace(y, s.roundedAs(n.Input(0), s.Like(n, n.Inputs()...)))
		}
	}
}
