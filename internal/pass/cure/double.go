package cure

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// doubleToFloat converts the whole model, and keeps its interface by a Cast at each edge.
var doubleToFloat = &Cure{
	Rule: edit.Rule{
		Name:  "double-to-float",
		Doc:   "compute in float32 what was float64",
		Cures: []string{reason.Type},
	},
	Kind:    Approximate,
	Bound:   "each value is rounded to 24 bits (a relative error of 6e-8), and overflows above 3.4e38",
	Careful: true,
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		isDouble := func(v *graph.Value) bool { return v != nil && e.Elem(v) == tensorvalue.Float64 }
		touches := func(n *graph.Node) bool {
			return slices.ContainsFunc(readBy(n), isDouble) || slices.ContainsFunc(n.Outputs(), isDouble)
		}
		if !slices.ContainsFunc(c.Nodes, touches) {
			return Outcome{}, nil
		}
		g := e.Model.Graph()
		nodes := slices.DeleteFunc(slices.Collect(g.Nodes()), func(n *graph.Node) bool { return !touches(n) })
		if slices.ContainsFunc(nodes, func(n *graph.Node) bool { return len(n.Subgraphs()) > 0 || schema.Of(n) == nil }) {
			return Outcome{}, errors.New("float64 values pass through a subgraph, a function or an unknown operator")
		}
		for _, v := range slices.DeleteFunc(slices.Collect(g.Values()), func(v *graph.Value) bool { return !isDouble(v) }) {
			narrowDouble(e, v)
		}
		return Outcome{Count: len(nodes)}, nil
	},
}

// narrowDouble makes the readers of a float64 value read float32, given that those of its producer's inputs do.
func narrowDouble(e *edit.Editor, v *graph.Value) {
	n := v.Producer()
	if n == nil || n.Is("Constant") {
		b := e.In(v.Graph())
		narrow := b.Cast(v, tensorvalue.Float32)
		e.ReplaceUses(v, settled(e, narrow))
		return
	}
	for _, a := range slices.Clone(n.Attrs()) {
		switch t := a.Tensor(); {
		case (a.Name() == "to" || a.Name() == "dtype") && ops.Elem(n, a.Name()) == tensorvalue.Float64:
			e.SetAttr(n, graph.IntAttr(a.Name(), int64(tensorvalue.Float32)))
		case t != nil && t.Type() == tensorvalue.Float64:
			e.SetAttr(n, graph.TensorAttr(a.Name(), tensors.Converted(t, tensorvalue.Float32)))
		}
	}
	if v.IsOutput() {
		replaceOutput(e, v, e.After(n).Cast(v, tensorvalue.Float64))
	}
	v.SetType(graph.Type{})
}
