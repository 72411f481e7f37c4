package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Elem returns v's element type, or Undefined.
func (e *Editor) Elem(v *graph.Value) tensorvalue.Type { return e.Facts.Of(v).Elem }

// Rank returns v's rank, or -1.
func (e *Editor) Rank(v *graph.Value) int { return e.Facts.Of(v).Rank() }

// Dims returns v's dims, or nil if its rank is unknown. They must not be changed.
func (e *Editor) Dims(v *graph.Value) []sym.Expr { return e.Facts.Of(v).Dims }

// SameShape reports whether two tensors provably have one shape.
func (e *Editor) SameShape(a, b *graph.Value) bool {
	return e.Facts.Of(a).SameShape(e.Facts.Of(b))
}

// SameDims reports whether two lists of dims are provably equal.
func SameDims(a, b []sym.Expr) bool { return slices.EqualFunc(a, b, SameDim) }

// SameDim reports whether two dims are provably equal. Unknown ones never are.
func SameDim(a, b sym.Expr) bool { return a == b && a.Known() }

// Has reports whether the opset at n has a standard operator that takes a first input of that type.
func Has(n *graph.Node, op string, elem tensorvalue.Type) bool {
	s := schema.Lookup("", op, n.Graph().Opset(""))
	return s != nil && !s.Deprecated && !s.Vendor && s.Input(0).Types.Tensor.Has(elem)
}

// Producer returns the node that computes v as its first output, if it is one
// of these standard operators; otherwise nil.
func Producer(v *graph.Value, ops ...string) *graph.Node {
	if n := v.Producer(); n.Is(ops...) && v.Index() == 0 {
		return n
	}
	return nil
}

// Sole is Producer for a node that goes away once v's one reader does: v has no
// second use, is no graph output, is not captured, and has no sibling in use.
func Sole(v *graph.Value, ops ...string) *graph.Node {
	n := Producer(v, ops...)
	if n == nil || pattern.Reader(v) == nil || slices.ContainsFunc(n.Outputs()[1:], (*graph.Value).IsUsed) {
		return nil
	}
	return n
}

// Needed reports whether anything uses one of n's outputs.
func Needed(n *graph.Node) bool { return slices.ContainsFunc(n.Outputs(), (*graph.Value).IsUsed) }

// Precedes reports, to a rule, whether a is so placed that it cannot depend on b.
func (e *Editor) Precedes(a, b *graph.Node) bool { return e.state(a).rank < e.state(b).rank }

// Available reports, to a rule, whether nodes built at n may read v: it is
// defined, in scope, and computed before n.
func (e *Editor) Available(v *graph.Value, n *graph.Node) bool {
	if !v.IsDefined() {
		return false
	}
	for n != nil && n.Graph() != v.Graph() {
		n = n.Graph().Owner()
	}
	if n == nil {
		return false
	}
	// The nodes that rules have built at one place share a rank, so among those the edges decide.
	seen := map[*graph.Node]bool{}
	for pending := []*graph.Value{v}; len(pending) > 0; pending = pending[1:] {
		switch p := pending[0].Producer(); {
		case p == nil || seen[p] || e.Precedes(p, n):
		case p == n || e.Precedes(n, p):
			return false
		default:
			seen[p] = true
			pending = append(append(pending, p.Inputs()...), p.Captures()...)
		}
	}
	return true
}
