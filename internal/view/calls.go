package view

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
)

// inferCalls finds what holds of the values inside functions at every call that the model makes.
func (p *Picture) inferCalls() {
	p.inCalls = map[*graph.Value]*shape.Fact{}
	record := func(n, _ *graph.Node, of func(*graph.Value) *shape.Fact) {
		for _, v := range slices.Concat(n.Inputs(), n.Outputs()) {
			if earlier := p.inCalls[v]; earlier != nil {
				p.inCalls[v] = shape.Join(earlier, of(v))
			} else if v != nil {
				p.inCalls[v] = new(*of(v))
			}
		}
	}
	for n := range p.model.Graph().AllNodes() {
		if n.Callee() != nil {
			p.facts.VisitCall(n, record)
		}
	}
}

// known returns all that is known of a value.
func (p *Picture) known(v *graph.Value) *shape.Fact {
	if f := p.inCalls[v]; f != nil {
		return f
	}
	return p.facts.Of(v)
}
