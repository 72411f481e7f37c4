package culprit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

// quantizedSuffix ends the name that ONNX Runtime's quantizer gives to the integers of a value.
const quantizedSuffix = "_quantized"

// A candidate is a value of B that may stand for a value of A. The numbers decide among several.
type candidate struct {
	made  *graph.Value // as its operator gives it
	shown *graph.Value // as its readers get it, after any rounding
	// sure is set if the two have one name, or both models go on alike from them to another that is sure.
	sure bool
}

// match makes a probe of each output, and of each value of A that depends on the inputs and may have a counterpart.
func (s *survey) match(nodes []*graph.Node) {
	inB, outputs := query.ValuesByName(s.B), map[*graph.Value]*graph.Value{}
	for _, p := range s.Outputs {
		outputs[p.A] = p.B
	}
	values := slices.Clone(s.A.Graph().Inputs())
	for _, n := range nodes {
		values = append(values, n.Outputs()...)
	}
	for _, v := range values {
		p := &probe{a: v, softmax: v != nil && feedsSoftmax(v, 0)}
		if b := outputs[v]; b != nil {
			p.output, p.candidates = true, []candidate{{unrounded(b), b, true}}
		} else if s.first.varies[v] && s.worthShowing(v) {
			p.candidates = s.candidates(v, inB)
		}
		if len(p.candidates) > 0 {
			p.heavy = s.fusedProduct(v)
			s.probes, s.probeOf[v] = append(s.probes, p), p
		}
	}
	for _, p := range slices.Backward(s.probes) {
		for i, c := range p.candidates {
			p.candidates[i].sure = c.sure || s.readAlike(p.a, c.shown)
		}
	}
}

// worthShowing leaves out what lies inside a quantized operator of A, and in a sparse survey all that a compiler may fuse.
func (s *survey) worthShowing(v *graph.Value) bool {
	n := v.Producer()
	if ops.IsQuantize(n) || s.Fused != nil && rounded(v) != v && !ops.IsDequantize(n) {
		return false
	}
	n = unrounded(v).Producer()
	return !s.sparse || ops.IsWeighted(n) || ops.IsSoftmax(n) || ops.IsNormalization(n) || ops.IsPool(n) || ops.IsRecurrent(n)
}

func (s *survey) candidates(v *graph.Value, inB map[string]*graph.Value) (list []candidate) {
	add := func(b *graph.Value, sure bool) {
		if b == nil || b.Graph() != s.B.Graph() {
			return
		}
		c := candidate{unrounded(b), b, sure}
		if rounded(v) == v { // A does not round it, so any rounding is an error of this value
			c.shown = rounded(b)
		}
		hidden := s.Fused != nil && s.Fused(c.shown) || s.Loose != nil && s.Loose(c.shown)
		if s.second.varies[c.shown] && c.shown.Producer() != nil && !hidden && !slices.ContainsFunc(list, func(other candidate) bool { return other.shown == c.shown }) {
			list = append(list, c)
		}
	}
	add(inB[v.Name()], true)
	if len(list) == 0 {
		add(inB[v.Name()+quantizedSuffix], true)
	}
	if s.Counterpart != nil && v.Producer() != nil {
		add(s.Counterpart(v), false)
	}
	// A quantizer drops a Relu or Clip whose work the rounding does.
	if n := v.Producer(); len(list) == 0 && n.Is("Relu", "Clip") && s.probeOf[n.Input(0)] != nil {
		for _, c := range s.probeOf[n.Input(0)].candidates {
			if c.shown != c.made {
				add(c.made, false)
			}
		}
	}
	return list
}

// rounded follows a value through the quantization that all its readers see, if there is one.
func rounded(v *graph.Value) *graph.Value {
	readers := slices.DeleteFunc(slices.Clone(v.Uses()), func(use graph.Use) bool { return readsOnlyShape(use.Node) })
	if len(readers) == 0 || v.IsOutput() {
		return v
	}
	all := func(is func(*graph.Node) bool) bool {
		return !slices.ContainsFunc(readers, func(use graph.Use) bool { return !is(use.Node) || use.Index != 0 || use.Node.Graph() != v.Graph() })
	}
	if all(ops.IsQuantize) || all(ops.IsDequantize) {
		return rounded(readers[0].Node.Output(0))
	}
	return v
}

// unrounded is the inverse of rounded.
func unrounded(v *graph.Value) *graph.Value {
	for ops.IsQuantizer(v.Producer()) {
		v = v.Producer().Input(0)
	}
	return v
}

// readAlike reports whether the same operation leads from a and from b to a pair that is sure.
func (s *survey) readAlike(a, b *graph.Value) bool {
	for _, use := range a.Uses() {
		for _, result := range use.Node.Outputs() {
			if p := s.probeOf[result]; p != nil && slices.ContainsFunc(p.candidates, func(c candidate) bool {
				reader := c.made.Producer()
				return c.sure && sameOperation(use.Node, reader) && unrounded(reader.Input(use.Index)) == unrounded(b)
			}) {
				return true
			}
		}
	}
	return false
}

// madeAlike reports whether both models compute a value by the same operator from values that are paired.
func (s *survey) madeAlike(a *graph.Value, c candidate) bool {
	mine, theirs := a.Producer(), c.made.Producer()
	if mine != nil && theirs != nil && mine.Is("Relu", "Clip") && mine.Op() != theirs.Op() && c.shown != c.made {
		mine = mine.Input(0).Producer()
	}
	if mine == nil || theirs == nil || mine.Op() != theirs.Op() {
		return false
	}
	for i, v := range mine.Inputs() {
		if p := s.probeOf[v]; s.first.varies[v] && v.Producer() != nil && (p == nil || !p.kept || unrounded(p.b) != unrounded(theirs.Input(i))) {
			return false
		}
	}
	return true
}

func sameOperation(a, b *graph.Node) bool {
	return b != nil && a.Op() == b.Op() && !slices.ContainsFunc(a.Attrs(), func(mine *graph.Attribute) bool {
		theirs := b.Attr(mine.Name())
		return theirs != nil && mine.String() != theirs.String()
	})
}

// gridOf returns what the integers in v stand for. Operators on integers take the scale and the zero point right after them.
func gridOf(v *graph.Value) (grid quant.Grid, known bool) {
	single := func(v *graph.Value) (float64, bool) {
		if t := query.Stored(v); t != nil && t.Len() == 1 {
			numbers, err := tensors.Numbers(t)
			if err == nil {
				return numbers[0], true
			}
		}
		return 0, false
	}
	for _, use := range v.Uses() {
		if p := quant.At(use.Node, use.Index+1); p.Scale != nil {
			if grid.Scale, known = single(p.Scale); known && query.Stored(p.Scale).Type().IsFloat() {
				if p.Zero != nil {
					grid.Zero, _ = single(p.Zero)
				}
				return grid, true
			}
		}
	}
	return quant.Grid{}, false
}

// feedsSoftmax reports whether v is only added to, or is, the input of a softmax, to which all very negative numbers are the same.
func feedsSoftmax(v *graph.Value, depth int) bool {
	const farthest = 8
	return depth < farthest && v.IsUsed() && !v.IsOutput() && !slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		n := use.Node
		passes := n.Is("Add", "Sum") || ops.Selects(n) || ops.IsCast(n) || ops.IsQuantizer(n)
		return !n.Is("Softmax") && !readsOnlyShape(n) && (!passes || n.Output(0) == nil || !feedsSoftmax(n.Output(0), depth+1))
	})
}

// fusedProduct returns the result of a weighted operator that the provider hides, and from which v follows element by element.
func (s *survey) fusedProduct(v *graph.Value) *graph.Value {
	if s.Fused == nil || s.sparse || !ops.IsElementwise(v.Producer()) {
		return nil
	}
	for _, operand := range v.Producer().Inputs() {
		if s.probeOf[operand] != nil || !s.first.varies[operand] || len(operand.Uses()) > 1 {
			continue
		} else if ops.IsWeighted(operand.Producer()) {
			return operand
		} else if heavy := s.fusedProduct(operand); heavy != nil {
			return heavy
		}
	}
	return nil
}

// blamedValue names the result of a fused or quantized operator of A by that operator, not by its last node.
func (s *survey) blamedValue(p *probe) *graph.Value {
	if p.heavy != nil {
		return p.heavy
	} else if made := unrounded(p.a); s.probeOf[made] == nil && made.Producer() != nil {
		return made
	}
	return p.a
}
