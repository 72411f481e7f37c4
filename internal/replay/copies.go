package replay

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// A Copy is a Memcpy node that the runtime adds between the host and the device.
type Copy struct {
	Value  *graph.Value
	ToHost bool
}

// Copies lists those of the first provider, if it takes single nodes and has memory of its own.
// What the runtime copies on entering or leaving a graph needs no node, and is not listed.
func (r *Result) Copies() []Copy {
	if !r.Providers[0].Traits.DeviceMemory {
		return nil
	}
	var copies []Copy
	for g := range r.Model.Graph().Graphs() {
		copies = append(copies, r.copiesIn(g)...)
	}
	return copies
}

// sides is a set of memories.
type sides uint8

const (
	hostSide sides = 1 << iota
	deviceSide
)

// side tells in which memory a node has an operand, given whether its kernel would have that on the host.
func (r *Result) side(n *graph.Node, hostOperand bool) sides {
	if hostOperand || !r.OnFirst(n) {
		return hostSide
	}
	return deviceSide
}

func (r *Result) copiesIn(g *graph.Graph) []Copy {
	var copies []Copy
	read := map[*graph.Value]sides{}
	nodes := order.ByIndex(g)
	for _, n := range nodes {
		host := r.Providers[0].Host(n)
		for i, v := range n.Inputs() {
			if v == nil {
				continue
			}
			before := read[v]
			read[v] |= r.side(n, host.Input(i))
			// What comes from outside arrives where it is needed, unless that is in both places.
			outside := v.Graph() != g || v.IsInput() && v.Initializer() == nil
			if outside && read[v] != before && read[v] == hostSide|deviceSide {
				copies = append(copies, Copy{Value: v})
			}
		}
	}
	for _, n := range nodes {
		host := r.Providers[0].Host(n)
		for i, v := range n.Outputs() {
			if written := r.side(n, host.Output(i)); read[v]&^written != 0 {
				copies = append(copies, Copy{Value: v, ToHost: written == deviceSide})
			}
		}
	}
	return copies
}

// checkCapture fails the load if the first provider is to record the graph for replay, and cannot.
func (r *Result) checkCapture() {
	option := r.Providers[0].Traits.CaptureOption
	if option == "" || r.Providers[0].Options[option] != "1" {
		return
	}
	for n := range r.Model.Graph().Nodes() {
		if len(n.Subgraphs()) > 0 {
			r.fail(n, profile.Reason{
				Code: GraphCapture, Message: "with " + option + ", the model must have no control flow",
				Remedy: "turn the option off, or make the condition or trip count constant so that the subgraph can be inlined",
			})
		}
	}
	if len(r.Copies()) > 0 {
		r.fail(nil, profile.Reason{
			Code: GraphCapture, Message: "with " + option + ", no tensor may be copied to or from the CPU",
			Remedy: "cure the other causes and fix the shapes, or turn the option off",
		})
	}
	nodes := slices.Collect(r.Model.Graph().Nodes())
	if len(nodes) > 0 && !slices.ContainsFunc(nodes, r.OnFirst) && release.Of(r.Providers[0].ORTVersion).Has(release.CaptureNeedsNodes) {
		r.fail(nil, profile.Reason{
			Code: GraphCapture, Message: "with " + option + ", the provider must take a node",
			Remedy: "cure the other causes, or turn the option off",
		})
	}
}
