package diff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A reporter turns a match into changes.
type reporter struct {
	Options
	Result
	a, b    *side
	seen    map[weightPair]bool
	renamed map[[2]*graph.Value]bool
	err     error
}

func (r *reporter) add(kind Kind, where, message string) {
	r.Changes = append(r.Changes, Change{Kind: kind, Where: where, Message: message})
}

func (r *reporter) addAt(x *vertex, kind Kind, message string) {
	r.Changes = append(r.Changes, Change{Kind: kind, Where: x.String(), Message: message, A: x.nodes(), B: x.twin.nodes()})
	if x.nodes() == nil {
		r.concern(len(r.Changes)-1, x.value, x.twin.value)
	}
}

func (r *reporter) compareText(kind Kind, where, before, after string) {
	if before != after {
		r.add(kind, where, becomes(before, after))
	}
}

func becomes(before, after string) string { return shortened(before) + " becomes " + shortened(after) }

func shortened(text string) string { return console.Shorten(text, 80) }

// nodes returns the node that x is, or that it is a port of.
func (x *vertex) nodes() []*graph.Node {
	if x.node != nil {
		return []*graph.Node{x.node}
	} else if x.owner != nil {
		return []*graph.Node{x.owner.node}
	}
	return nil
}

func (x *vertex) String() string {
	if x.node != nil {
		return nodeText(x.node)
	}
	text := "output " + strconv.Quote(x.value.Name())
	if x.owner != nil {
		text += " in " + nodeText(x.owner.node)
	}
	return text
}

func nodeText(n *graph.Node) string {
	if n.Name() == "" {
		return opText(n) + " " + n.Path()
	}
	return fmt.Sprintf("%s %s %q", opText(n), n.Path(), n.Name())
}

func opText(n *graph.Node) string {
	if n.Overload() != "" {
		return query.OpName(n) + ":" + n.Overload()
	}
	return query.OpName(n)
}

func (r *reporter) compareVertices() {
	regions := findRegions(r.a, r.b)
	annotated := Change{Kind: Metadata}
	for _, x := range r.a.vertices {
		for ; len(regions) > 0 && regions[0].position <= x.position; regions = regions[1:] {
			r.Changes = append(r.Changes, regions[0].change())
		}
		if x.twin == nil {
			continue
		}
		if x.node != nil {
			r.compareNodes(x)
			if !sameNotes(x.node, x.twin.node) {
				annotated.A, annotated.B = append(annotated.A, x.node), append(annotated.B, x.twin.node)
			}
		}
		r.compareOperands(x)
	}
	for _, region := range regions {
		r.Changes = append(r.Changes, region.change())
	}
	// Exporters annotate every node, so these come by the hundred.
	if len(annotated.A) > 0 {
		annotated.Where = nodeText(annotated.A[0])
		annotated.Message = "the doc string or metadata differs, at " + console.Count(len(annotated.A), "node") + " in all"
		r.Changes = append(r.Changes, annotated)
	}
}

// A noted is a node, a graph or a value.
type noted interface {
	Doc() string
	Metadata() []graph.Property
}

func sameNotes(a, b noted) bool {
	x, y := a.Metadata(), b.Metadata()
	return a.Doc() == b.Doc() && (slices.Equal(x, y) || maps.Equal(propertyTable(x), propertyTable(y)))
}

func (r *reporter) compareNodes(x *vertex) {
	a, b := x.node, x.twin.node
	if x.op != x.twin.op {
		r.addAt(x, Op, becomes(opText(a), opText(b)))
	} else if x.label != x.twin.label {
		r.compareAttributes(x)
		if before, after := len(trimmed(a.Outputs())), len(trimmed(b.Outputs())); before != after {
			r.addAt(x, Wiring, fmt.Sprintf("the number of outputs, %d, becomes %d", before, after))
		}
	}
	eachSubgraph(a, b, func(first, second query.Subgraph) {
		for _, message := range arityChanges(r.a.ports[first.Graph], r.b.ports[second.Graph]) {
			r.addAt(x, Interface, "in "+first.Attribute+", "+message)
		}
		if r.Names || !sameNotes(first.Graph, second.Graph) { // naming the place is dear
			r.compareNotes(first.Attribute+" of "+x.String(), first.Graph, second.Graph)
		}
	})
	if !r.Names {
		return
	}
	if a.Name() != b.Name() {
		r.addAt(x, Name, "renamed to "+strconv.Quote(b.Name()))
	}
	for i, v := range a.Outputs() {
		r.compareNames(x, v, b.Output(i))
	}
}

// compareNames leaves the model's inputs and outputs to compareInterface.
func (r *reporter) compareNames(x *vertex, a, b *graph.Value) {
	if !r.Names || a == nil || b == nil || a.Name() == b.Name() || r.renamed[[2]*graph.Value{a, b}] {
		return
	}
	if a.Graph() == r.a.model.Graph() && (a.IsOutput() || b.IsOutput() || a.IsInput() && a.Constant() == nil) {
		return
	}
	r.renamed[[2]*graph.Value{a, b}] = true
	r.addAt(x, Name, fmt.Sprintf("value %q is renamed to %q", a.Name(), b.Name()))
}

func (r *reporter) compareOperands(x *vertex) {
	var rewired []string
	for slot := range max(len(x.operands), len(x.twin.operands)) {
		a, b := x.operand(slot), x.twin.operand(slot)
		switch {
		case x.op != x.twin.op && (a.weight == nil || b.weight == nil || !slices.Equal(a.weight.Shape(), b.weight.Shape())):
			// Another operator has other operands.
		case a.weight != nil && b.weight != nil:
			r.compareWeights(a, b)
			r.compareNames(x, a.value, b.value)
		case x.agrees(slot):
			r.compareNames(x, a.value, b.value)
		case a.from != nil && a.from.twin == nil, b.from != nil && b.from.twin == nil:
			// An added or removed node or input accounts for it.
		case a.from == nil && b.from == nil && a.weight == b.weight && a.value.Name() == b.value.Name():
			// Omitted, or undefined.
		case x.isOutput:
			rewired = append(rewired, fmt.Sprintf("comes from %s instead of %s", b.origin(), a.origin()))
		default:
			rewired = append(rewired, fmt.Sprintf("input %d is %s instead of %s", slot, b, a))
		}
	}
	if len(rewired) > 0 {
		r.addAt(x, Wiring, strings.Join(rewired, "; "))
	}
}

func (o operand) String() string {
	if o.value == nil {
		return "nothing"
	}
	return strconv.Quote(o.value.Name())
}

func (o operand) origin() string {
	if n := o.value.Producer(); n != nil {
		return fmt.Sprintf("output %d of %s", o.index, nodeText(n))
	}
	return o.String()
}

// link records the match for Result's methods.
func (r *reporter) link() {
	a, b := r.a.model, r.b.model
	r.models, r.values = [2]*graph.Model{a, b}, make([]*graph.Value, a.ValueIDs())
	r.nodes = [2][]*graph.Node{make([]*graph.Node, a.NodeIDs()), make([]*graph.Node, b.NodeIDs())}
	for _, x := range r.a.vertices {
		if x.twin == nil {
			continue
		}
		for slot, o := range x.operands {
			if o.from.free() && x.twin.operand(slot).from.free() { // the results of a replaced region
				r.values[o.value.ID()] = x.twin.operand(slot).value
			}
		}
		if x.node != nil {
			r.nodes[0][x.node.ID()], r.nodes[1][x.twin.node.ID()] = x.twin.node, x.node
			for i, v := range x.node.Outputs() {
				if v != nil {
					r.values[v.ID()] = x.twin.node.Output(i)
				}
			}
		}
	}
}
