// Package cliff knows the forms that Qualcomm's compiler expects to take longer than an equivalent
// does, and the cures that write those. It reads no weights. Whether a cure pays is for a clock to say.
package cliff

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A Form is a way to write something, for which there may be a faster one.
type Form struct {
	Code, Message string
	// Cures names the rivals, each of which writes the form otherwise.
	Cures []string
	// Variant chooses among the ways of a cure that has several.
	Variant int
	// Then is nil, or a form that the cures lay bare, and that is cured before they are judged.
	Then *Form

	ops []string
	// found tells where a cure is worth a try, and steep where the form costs several times its equivalent. Nil is nowhere.
	found, steep func(place) bool
}

// Nodes returns those of the main graph at which a cure is worth a try.
func (f *Form) Nodes(known *facts.Table) []*graph.Node { return f.nodes(known, f.found) }

// Steep returns those of Nodes at which the form is known to cost several times what its equivalent does.
func (f *Form) Steep(known *facts.Table) []*graph.Node {
	if f.steep == nil {
		return nil
	}
	return f.nodes(known, func(p place) bool { return f.found(p) && f.steep(p) })
}

func (f *Form) nodes(known *facts.Table, holds func(place) bool) (nodes []*graph.Node) {
	for n := range known.Model().Graph().Nodes() {
		if !n.Is(f.ops...) || len(known.ProblemsOf(n)) > 0 {
			continue
		}
		p := place{Node: n, known: known}
		if p.in, p.out = p.dims(n.Input(0)), p.dims(n.Output(0)); p.in != nil && p.out != nil && holds(p) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// A place is a node with the fixed dims of its first input and its first result.
type place struct {
	*graph.Node
	known   *facts.Table
	in, out []int64
}

// dims is nil unless v has some, all fixed and none of them 0.
func (p place) dims(v *graph.Value) []int64 {
	if dims, fixed := p.known.Of(v).Static(); fixed && len(dims) > 0 && !slices.Contains(dims, 0) {
		return dims
	}
	return nil
}

// window decodes a pool, or a Conv with the channels of one of its groups.
func (p place) window() (w ops.Window, channels int64, ok bool) {
	var kernel []int64
	if weights := p.dims(p.Input(1)); len(weights) > 2 {
		channels, kernel = weights[1], weights[2:]
	}
	w, err := ops.WindowOf(p.Node, kernel)
	return w, channels, err == nil && len(w.Kernel) == len(p.in)-2
}

// inFloats is false of an operator between quantizers, whose parts would have no scales.
func (p place) inFloats() bool {
	return p.known.Of(p.Output(0)).Elem.IsFloat() && !slices.ContainsFunc(p.Inputs(), ops.IsDequantized)
}

// unquantized looks through the quantizers before a value.
func unquantized(v *graph.Value) *graph.Value {
	for ops.IsQuantizer(v.Producer()) {
		v = v.Producer().Input(0)
	}
	return v
}

// readerOf returns the only node that reads the result of n, beyond any quantizers; or nil.
func readerOf(n *graph.Node) *graph.Node {
	n = pattern.Reader(n.Output(0))
	for ops.IsQuantizer(n) {
		n = pattern.Reader(n.Output(0))
	}
	return n
}

// bits returns the width of the first input if it is quantized, and otherwise 0.
func (p place) bits() int {
	if !ops.IsDequantized(p.Input(0)) {
		return 0
	}
	return p.known.Of(p.Input(0).Producer().Input(0)).Elem.Bits()
}

// isLarge is false of a node whose time is lost in that of any model.
func (p place) isLarge() bool { return max(ops.Product(p.in), ops.Product(p.out)) >= 1<<10 }

func everywhere(place) bool { return true }

func largeInFloats(p place) bool { return p.isLarge() && p.inFloats() }
