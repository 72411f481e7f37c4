package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/internal/query"
	"github.com/onnxtool/onnxtool/internal/tensors"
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

// A weightPair is a constant and what became of it, which counts once however many nodes read it.
type weightPair struct {
	before *graph.Value
	after  uint64
}

func (r *reporter) add(kind Kind, where, message string) {
	r.Changes = append(r.Changes, Change{Kind: kind, Where: where, Message: message})
}

func (r *reporter) addAt(x *vertex, kind Kind, message string) {
	r.Changes = append(r.Changes, Change{Kind: kind, Where: x.String(), Message: message, A: x.nodes(), B: x.twin.nodes()})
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

func sameNotes(a, b *graph.Node) bool {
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
		r.compareNotes(first.Attribute+" of "+x.String(), first.Graph, second.Graph)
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

func (r *reporter) compareWeights(a, b operand) {
	key, unread := weightPair{a.value, b.weight.hash}, a.weight.missing || b.weight.missing
	if r.seen[key] || a.weight.hash == b.weight.hash && !unread {
		return
	}
	r.seen[key] = true
	if unread && tensors.TypeOf(a.weight.Tensor).Equal(tensors.TypeOf(b.weight.Tensor)) {
		r.UnreadWeights++
		return
	}
	message, distance, err := describeWeights(a.weight, b.weight)
	r.err = cmp.Or(r.err, err)
	c := Change{Kind: Weight, Where: "weight " + a.String(), Message: message, Distance: distance}
	c.A, c.B = readersOf(a.value), readersOf(b.value)
	if a.value.Name() != b.value.Name() {
		c.Where += " (now " + b.String() + ")"
	}
	r.Changes = append(r.Changes, c)
}

func readersOf(v *graph.Value) (nodes []*graph.Node) {
	for _, use := range v.Uses() {
		nodes = append(nodes, use.Node)
	}
	return slices.Compact(nodes)
}

// compareUnused reports the constants that nothing reads and only one side has.
func (r *reporter) compareUnused() {
	as, bs := r.a.unused(), r.b.unused()
	surplus := map[uint64]int{}
	for _, a := range as {
		surplus[a.weight.hash]++
	}
	for _, b := range bs {
		if surplus[b.weight.hash]--; surplus[b.weight.hash] < 0 {
			r.add(Added, "weight "+b.String(), "an unused "+tensorText(b.weight.Tensor)+" is added")
		}
	}
	for _, a := range as {
		if surplus[a.weight.hash]--; surplus[a.weight.hash] >= 0 {
			r.add(Removed, "weight "+a.String(), "an unused "+tensorText(a.weight.Tensor)+" is removed")
		}
	}
}

func (s *side) unused() (list []operand) {
	for g := range s.model.Graphs() {
		for v := range g.Values() {
			if o := s.operand(v); o.weight != nil && len(v.Uses()) == 0 && !v.IsOutput() && !s.reported[g.Function()] {
				list = append(list, o)
			}
		}
	}
	return list
}

// link records the match for Result's methods.
func (r *reporter) link() {
	r.nodes, r.values = make(map[*graph.Node]*graph.Node, 2*len(r.a.vertices)), make(map[*graph.Value]*graph.Value, len(r.a.vertices))
	for _, x := range r.a.vertices {
		if x.twin == nil {
			continue
		}
		for slot, o := range x.operands {
			if o.from.free() && x.twin.operand(slot).from.free() { // the results of a replaced region
				r.values[o.value] = x.twin.operand(slot).value
			}
		}
		if x.node != nil {
			r.nodes[x.node], r.nodes[x.twin.node] = x.twin.node, x.node
			for i, v := range x.node.Outputs() {
				r.values[v] = x.twin.node.Output(i)
			}
		}
	}
	delete(r.values, nil)
}
