package live

import (
	"context"
	"slices"

	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/transform"
)

// decision returns the result of n that the least error in its inputs can change outright, or nil.
func decision(n *graph.Node) *graph.Value {
	switch {
	case n.Is("TopK"):
		return n.Output(1)
	case n.Is("NonMaxSuppression", "ArgMax", "ArgMin", "Ceil", "Floor", "Round"),
		n.Is("Cast") && n.Input(0).Type().Elem.IsFloat() && n.Output(0).Type().Elem.IsInteger(),
		n.Is("If") && slices.ContainsFunc(n.Subgraphs(), suppresses),
		n.Is("Greater", "GreaterOrEqual", "Less", "LessOrEqual") && isLastThreshold(n.Output(0)):
		return n.Output(0)
	}
	return nil
}

func suppresses(g *graph.Graph) bool {
	return slices.ContainsFunc(slices.Collect(g.AllNodes()), func(n *graph.Node) bool { return n.Is("NonMaxSuppression") })
}

// isLastThreshold reports whether a comparison is an output, or selects elements.
func isLastThreshold(v *graph.Value) bool {
	return v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		n := use.Node
		return n.Is("NonZero", "Compress") || n.Is("And", "Or", "Not", "Reshape", "Squeeze", "Unsqueeze", "Flatten") && isLastThreshold(n.Output(0))
	})
}

// compareDecided compares again if all outputs that differ lie behind a decision, with the CPU's decisions as
// inputs, and what they are made of as outputs. It returns nil unless all then agrees.
func (r *Runtime) compareDecided(ctx context.Context, m *graph.Model, c *Comparison, o CompareOptions) *Comparison {
	deciding := query.Nodes(m, func(n *graph.Node) bool { return n.Graph() == m.Graph() && decision(n) != nil })
	behind := downstream(deciding)
	if c.Equal() || c.Failure != "" || slices.ContainsFunc(c.Outputs, func(d Difference) bool { return !d.Equal && !behind[d.A] }) {
		return nil
	}
	var decisions, compared []string
	watched := slices.Clone(m.Graph().Outputs())
	for _, n := range deciding {
		decisions, watched = append(decisions, decision(n).Name()), append(watched, query.Reads(n)...)
		if n.Is("TopK") {
			watched = append(watched, n.Output(0)) // the best scores are the same in any order
		}
	}
	for _, v := range watched {
		if v.Producer() != nil && v.Constant() == nil && !slices.Contains(decisions, v.Name()) && !slices.Contains(compared, v.Name()) {
			compared = append(compared, v.Name())
		}
	}
	decider, err := transform.Extract(m, transform.ExtractOptions{Outputs: decisions})
	if err != nil || len(compared) == 0 {
		return nil
	}
	rest, err := transform.Extract(m, transform.ExtractOptions{Inputs: slices.Concat(query.Names(query.RequiredInputs(m)), decisions), Outputs: compared})
	if err != nil {
		return nil
	}
	o.Inputs, o.Samples = nil, r.handedOn(ctx, []fit.Stage{{Model: decider}, {Model: rest}}, o)
	if decided, err := r.Compare(ctx, rest, rest, o); err == nil && decided.Equal() {
		return decided
	}
	return nil
}
