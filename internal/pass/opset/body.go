package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// fold replaces a node whose results are known by those.
func (s *site) fold() bool {
	values := make([]*graph.Value, len(s.Node.Outputs()))
	for i, v := range s.Node.Outputs() {
		if !s.Fact(v).IsConstant() || s.Node.Is("Constant") || !s.canHold(s.Editor.Elem(v)) {
			return false
		}
		if values[i] = s.Known(v); values[i] == v {
			return false
		}
	}
	return s.replace(values...) == nil
}

// canHold reports whether the target opset knows an element type at all.
func (s *site) canHold(t tensorvalue.Type) bool {
	return schema.Lookup("", "Identity", s.target).Input(0).Types.Tensor.Has(t)
}

// inlineBody replaces the node by what ONNX defines it to consist of, if anything.
func (s *site) inlineBody() bool {
	if s.exists() && s.checkTypes() != nil && !s.Node.Is("CastLike") { // the body's nodes would meet the same types
		return false
	}
	body, ok := ops.ExactBody(s.Node, s.Editor.Facts.TypeOf)
	if !ok {
		return false
	}
	if expand := betterThanBody(s.Node.Op()); expand != nil && s.Node.Domain() == "" {
		return expand(s) == nil
	}
	var known []*shape.Fact
	var readers []graph.Use
	for _, v := range s.Node.Outputs() {
		if v != nil && len(v.Uses()) > 0 {
			known, readers = append(known, s.Fact(v)), append(readers, v.Uses()[0])
		}
	}
	s.tidy(s.Editor.Inline(s.Node, body))
	for i, use := range readers {
		s.inherit(use.Node.Input(use.Index), known[i])
	}
	s.replaced = true
	return true
}

// tidy removes from a general body what this node's types and shapes make needless.
func (s *site) tidy(nodes []*graph.Node) {
	for _, n := range nodes {
		s.Editor.Facts.Update(n)
		y := n.Output(0)
		if value := s.Editor.Facts.Constant(y); value != nil && len(n.Outputs()) == 1 {
			s.Editor.Replace(y, s.Editor.At(n).Const(value))
		} else if s.passesOn(n) {
			s.Editor.Replace(y, n.Input(0))
		}
	}
}

// passesOn reports whether a node gives its first input as it is.
func (s *site) passesOn(n *graph.Node) bool {
	x, y := n.Input(0), n.Output(0)
	if ops.IsCast(n) {
		return s.Editor.Elem(x).Valid() && s.Editor.Elem(x) == s.Editor.Elem(y)
	}
	return n.Is("Identity") || n.Is("Reshape", "Expand", "Concat", "Pad") && s.Editor.SameShape(x, y) && (!n.Is("Pad") || s.addsNothing(n))
}

func (s *site) addsNothing(pad *graph.Node) bool {
	pads, known := ops.IntsOperand(pad, s.Editor.Facts, "pads")
	return known && ops.AllAre(pads, 0)
}
