package replay

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/replay/transpose"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// askChannelsLast changes the layout of what a provider asked for, and returns its second and final answer.
func (r *Result) askChannelsLast(g *graph.Graph, provider *profile.Target, first capability) capability {
	if opset := g.Opset(""); opset != 0 && opset < transpose.MinOpset {
		why := reason.New(reason.Opset, nil, "ONNX Runtime cannot change the layout of a model of opset %d, as this provider needs", opset)
		why.Remedy = fmt.Sprintf("convert the model to opset %d or later", transpose.MinOpset)
		for _, taken := range first.groups {
			overrule(taken, why)
			first.refused = append(first.refused, taken...)
		}
		return capability{refused: first.refused}
	}
	layout := transpose.Layout{
		Tagged: map[*graph.Node]bool{}, Taken: r.assigned,
		Add: provider.Traits.NHWCAdd, Exempt: provider.Traits.NHWCExempt,
		ThroughReshape: provider.EP == "qnn", // the runtime knows this provider by name
		Abort: func(n *graph.Node) {
			why := reason.New(reason.Context, nil, "ONNX Runtime aborts on a Reshape to a rank below 2 that lies between Transposes, its own included")
			r.fail(n, *why.WithRemedy("put a Flatten before the Reshape"))
		},
	}
	for _, n := range first.nodes() {
		layout.Tagged[n] = true
	}
	converted := transpose.ToChannelsLast(r.Editor, g, release.Of(provider.ORTVersion), layout)
	order.Store(g)
	r.tagged = layout.Tagged
	second := r.capability(g, provider, provider.ClaimAgain(g, r.Facts, r.assigned, first.decisions))
	r.tagged = nil
	r.failStranded(converted, second.refused)
	return second
}

// failStranded fails the load for each channels-last node that is now refused, since no other provider can run it.
func (r *Result) failStranded(converted []*graph.Node, refused []*profile.Decision) {
	refusals := map[*graph.Node]*profile.Decision{}
	for _, d := range refused {
		for _, n := range d.Nodes {
			if n.Domain() == schema.NHWC {
				refusals[n] = d
			}
		}
	}
	for _, n := range converted {
		if d := refusals[n]; d != nil && d.Verdict == profile.Refused {
			r.Failures = append(r.Failures, Failure{n, d.Reason, "this shows only once the node is channels-last, when the CPU can no longer take it"})
		}
	}
}
