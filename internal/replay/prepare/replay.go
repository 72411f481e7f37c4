package prepare

import (
	"slices"
	"sync/atomic"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// A replay is the state of one call. Its methods for editing count the edits,
// and leave dead code where it is, as the runtime does.
type replay struct {
	*edit.Editor
	release   release.Release
	hasKernel func(*graph.Node) bool
	memory    *Memory

	graphs   []*graph.Graph                 // the main graph and its subgraphs, as of the last resolve
	sorted   map[*graph.Graph][]*graph.Node // as of the last resolve
	deferred map[*graph.Tensor]bool         // constants that are costly to read, whatever their size
	// The nodes of a branch inlined into the main graph have no edges until the next resolve.
	unlinked map[*graph.Node]bool
	// The runtime infers every node at every resolve, and the replay only those
	// whose inputs changed. That differs where a shape was dropped over a conflict.
	conflicts, newConflicts []*graph.Node
	edits                   int
	made                    atomic.Int64 // elements computed; see maxMadeElements
	failure                 *Failure

	inlinedBranch bool // of an If with a constant condition
}

func newReplay(e *edit.Editor, o Options) *replay {
	r := &replay{Editor: e, release: release.Of(o.ORTVersion), hasKernel: o.HasKernel, memory: o.Memory, deferred: map[*graph.Tensor]bool{}}
	if r.hasKernel == nil {
		r.hasKernel = func(n *graph.Node) bool { return schema.Of(n) != nil }
	}
	return r
}

// resolve brings order and facts up to date.
func (r *replay) resolve() {
	r.listNodes(order.Topological)
	for _, n := range r.conflicts {
		r.Touch(n)
	}
	r.conflicts, r.newConflicts = r.newConflicts, nil
	r.Flush()
	r.Spare()
}

func (r *replay) listNodes(inOrder func(*graph.Graph) []*graph.Node) {
	r.unlinked = map[*graph.Node]bool{}
	r.sorted = map[*graph.Graph][]*graph.Node{}
	r.graphs = append(r.graphs[:0], r.Model.Graph())
	for i := 0; i < len(r.graphs); i++ {
		nodes := inOrder(r.graphs[i])
		r.sorted[r.graphs[i]] = nodes
		for _, n := range nodes {
			r.graphs = append(r.graphs, n.Subgraphs()...)
		}
	}
}

// storeOrder stores the nodes as last sorted. Between passes that is not needed.
func (r *replay) storeOrder() {
	for _, g := range r.graphs {
		for _, n := range r.sorted[g] {
			n.MoveBefore(nil)
		}
	}
}

func (r *replay) dropUnusedConstants() {
	for _, g := range r.graphs {
		for v := range g.Initializers() {
			// Before IR 4 an initializer is an input too, and dropping each would take quadratic time.
			if !v.IsUsed() && !v.IsInput() {
				g.RemoveInitializer(v)
			}
		}
	}
}

// add creates a node in the graph of from, which gives it its origins.
func (r *replay) add(from *graph.Node, spec graph.NodeSpec) *graph.Node {
	r.edits++
	n := r.At(from).Add(spec)
	if message := r.signatureError(n, schema.Of(n)); message != "" {
		r.breaks(from, "ONNX Runtime %s adds a %s for this %s that is not valid: %s", r.release, n.Op(), from.Op(), message)
	}
	return n
}

// addBeside is add for a node that does none of the work of a file node.
func (r *replay) addBeside(near *graph.Node, spec graph.NodeSpec) *graph.Node {
	n := r.add(near, spec)
	r.Disown(n)
	return n
}

func (r *replay) setInput(n *graph.Node, i int, v *graph.Value) {
	r.edits++
	r.SetInput(n, i, v)
}

func (r *replay) remove(nodes ...*graph.Node) {
	r.edits++
	for _, n := range nodes {
		r.Remove(n)
	}
}

// fuse removes nodes whose work into has taken over.
func (r *replay) fuse(into *graph.Node, nodes ...*graph.Node) {
	r.Absorb(into, nodes...)
	r.remove(nodes...)
}

// takeOutput makes n the producer of v, which keeps its readers and its facts.
func (r *replay) takeOutput(n *graph.Node, i int, v *graph.Value) {
	r.edits++
	n.SetOutput(i, v)
	r.Touch(n)
}

// fuseReader lets n take the place of next, its only reader.
func (r *replay) fuseReader(n, next *graph.Node) {
	r.takeOutput(n, 0, next.Output(0))
	r.fuse(n, next)
}

// bypassInput returns what the readers of n would read if it were taken out, or
// nil if the runtime cannot do that. It needs either a single input, or a single
// one that a node of the same graph computes, whichever that is.
func bypassInput(n *graph.Node) *graph.Value {
	if n.Output(0) == nil || isGraphOutput(n) || slices.ContainsFunc(n.Outputs()[1:], (*graph.Value).IsUsed) {
		return nil
	}
	var input *graph.Value
	for _, v := range n.Inputs() {
		if len(n.Inputs()) == 1 || producer(n, v) != nil {
			if input != nil {
				return nil
			}
			input = v
		}
	}
	// The runtime will not rename a capture to a name that the subgraph has already.
	for _, use := range n.Output(0).Uses() {
		if edge := order.Lift(use, n.Graph()); edge.Index == order.Captured && slices.Contains(edge.Node.Captures(), input) {
			return nil
		}
	}
	return input
}

// bypass takes n out if the runtime can, and reports whether it did.
func (r *replay) bypass(n *graph.Node) bool {
	input := bypassInput(n)
	if input != nil {
		r.ReplaceUses(n.Output(0), input)
		r.remove(n)
	}
	return input != nil
}

// cut takes input i from n. If nothing else needs the node that computed it,
// that goes, and so do all that only it needed.
func (r *replay) cut(n *graph.Node, i int) {
	pending := []*graph.Node{producer(n, n.Input(i))}
	r.setInput(n, i, nil)
	for len(pending) > 0 {
		dead := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if dead == nil || dead.Removed() || r.unlinked[dead] {
			continue
		}
		if edit.Needed(dead) {
			if r.seemsUnread(dead) {
				r.breaks(dead, "ONNX Runtime %s drops this %s as it folds a Shape, although an inlined If reads it", r.release, dead.Op())
			}
			continue
		}
		for _, v := range dead.Inputs() {
			pending = append(pending, producer(dead, v))
		}
		r.remove(dead)
	}
}

// seemsUnread reports whether only unlinked nodes need n.
func (r *replay) seemsUnread(n *graph.Node) bool {
	for _, v := range n.Outputs() {
		if v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return !r.unlinked[order.Lift(use, n.Graph()).Node] }) {
			return false
		}
	}
	return true
}
