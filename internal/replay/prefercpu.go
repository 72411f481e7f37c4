package replay

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// smallTensor is the count of elements up to which the runtime would as soon have an initializer on the CPU.
const smallTensor = 100

// A hostWalk follows the tensors that a kernel provider gives in host memory, such as the result of Shape.
type hostWalk struct {
	*Result
	graph    *graph.Graph
	provider *profile.Target
	sorted   []*graph.Node
	decision []*profile.Decision // by position; nil if the node is taken
}

// preferCPU takes back the nodes that the provider would rather leave to the CPU, where all their inputs are.
// Then it tells those that only compute with shapes from real fallback.
func (r *Result) preferCPU(g *graph.Graph, provider *profile.Target, decisions []profile.Decision) {
	w := hostWalk{r, g, provider, order.Stored(g), make([]*profile.Decision, g.NumNodes())}
	for i, d := range decisions {
		w.decision[d.Main.Position()] = &decisions[i]
	}
	w.handBack()
	w.excuseShapes()
}

// wants reports whether the provider, so far, asks for a node of the graph.
func (w hostWalk) wants(n *graph.Node) bool {
	if n == nil || n.Graph() != w.graph {
		return false
	}
	d := w.decision[n.Position()]
	return d != nil && d.Verdict == profile.Accepted
}

// handBack is the runtime's walk. It also passes through nodes without a kernel, whatever their other inputs.
// In a second pass it ends at the tagged nodes and does not start from them, so that
// most of what the first pass has handed back is taken after all.
func (w hostWalk) handBack() {
	onHost := map[*graph.Value]bool{}
	isOnHost := func(v *graph.Value) bool { return onHost[v] }
	for _, n := range w.sorted {
		d := w.decision[n.Position()]
		if w.tagged[n] || d == nil && w.Of(n).Provider != w.cpu() {
			continue
		}
		reached := slices.ContainsFunc(n.Inputs(), isOnHost) || slices.ContainsFunc(n.Captures(), isOnHost)
		if reached && w.wants(n) && w.allInputsAtHand(n, onHost) {
			overrule(group{d}, &profile.Reason{
				Code: CPUPreferred, Message: "all its inputs are on the CPU, so the provider leaves it there too",
				Remedy: "this follows from the other causes: cure those of the nodes before it",
			})
		}
		for i, v := range n.Outputs() {
			if v != nil && (w.wants(n) && w.provider.Host(n).Output(i) || !w.wants(n) && reached) {
				onHost[v] = true
			}
		}
	}
}

// allInputsAtHand reports whether the CPU has each input, and the kernel would have to fetch those that were computed there.
// An omitted input counts as being on the device.
func (w hostWalk) allInputsAtHand(n *graph.Node, onHost map[*graph.Value]bool) bool {
	host := w.provider.Host(n)
	for i, v := range n.Inputs() {
		if !isSmallInitializer(v) && !w.isFed(v) && (!onHost[v] || host.Input(i)) || w.isNarrowFloat(v) {
			return false
		}
	}
	return true
}

// isNarrowFloat reports whether v has a type that the runtime takes the CPU to be poor at.
func (w hostWalk) isNarrowFloat(v *graph.Value) bool {
	fact := w.Facts.Of(v)
	return fact.Kind == graph.TensorKind && fact.Elem.IsFloat() && fact.Elem.Bits() <= 16
}

func isSmallInitializer(v *graph.Value) bool {
	return v != nil && v.Initializer() != nil && v.Initializer().Len() <= smallTensor
}

// isFed reports whether v is an input of the graph that the caller must give.
func (w hostWalk) isFed(v *graph.Value) bool {
	return v != nil && v.IsInput() && v.Graph() == w.graph && v.Initializer() == nil
}

// excuseShapes marks as by design the nodes on the CPU that compute shapes from shapes, whether or not
// the provider has a kernel for them: they read nothing from the device.
func (w hostWalk) excuseShapes() {
	isShape := map[*graph.Value]bool{}
	for _, n := range w.sorted {
		d := w.decision[n.Position()]
		excused := d != nil && d.Verdict == profile.Refused && w.computesShapes(d, isShape)
		if excused {
			d.Reason = profile.Reason{Code: CPUPreferred, Message: "arithmetic on shapes stays on the CPU, where it is faster", ByDesign: true}
		}
		for _, v := range n.Outputs() {
			if v != nil && (excused || n.Is("Shape", "Size")) {
				isShape[v] = true
			}
		}
	}
}

func (w hostWalk) computesShapes(d *profile.Decision, isShape map[*graph.Value]bool) bool {
	n := d.Main
	if n.Is("Shape", "Size") {
		return !w.wants(n.Input(0).Producer())
	}
	fromShapes := false
	for _, v := range n.Inputs() {
		if v != nil && !isShape[v] && !isSmallInitializer(v) && (d.Reason.Code != CPUPreferred || !w.isFed(v)) {
			return false
		}
		fromShapes = fromShapes || isShape[v]
	}
	if n.Is("ConstantOfShape", "Expand", "OneHot", "Range", "Resize", "Tile") && d.Reason.Code != CPUPreferred {
		// These make a tensor of any size out of a shape.
		count, known := w.Facts.Of(n.Output(0)).Count().Int()
		return fromShapes && known && count <= smallTensor
	}
	return fromShapes && len(n.Subgraphs()) == 0
}
