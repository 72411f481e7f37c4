// Package edit changes a model and keeps what is known about it up to date. It
// is the one engine under package rewrite, the simplifier, fit and the replay
// of ONNX Runtime's preparation.
//
// A caller says what a value should become. The engine deals with the rest:
// other readers, captures, graph outputs, names, the opset's way to write a
// node, IR 3's initializers, dead code and provenance.
//
// Edits are lazy. A new node is inferred at once, but its effects travel
// forward only in [Editor.Flush], and dead code goes only in [Editor.Prune].
// [Editor.Run] does both as it applies rules; a caller with its own order of
// work calls them when it chooses.
package edit

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// An Editor edits one model in place. After a direct edit of the model, call Touch.
type Editor struct {
	Model *graph.Model
	Facts *facts.Table

	fileNodes  int                  // the ids below this are those of the file's nodes
	fileValues int                  // and of its values
	nodes      []nodeState          // by id
	queue      queue                // nodes to infer, or to offer to rules
	unsure     []*graph.Value       // may have lost their last use
	orphans    []*graph.Node        // have lost their outputs
	heirs      [][2]*graph.Node     // a node made by Like, and its model
	named      map[int]bool         // ids of new values that have taken over a name
	outputAt   map[*graph.Value]int // where each was last seen among its graph's outputs
	nodeNames  map[string]int       // how many nodes have had each name; built on demand

	// What Run needs to know of the current step.
	edits    int
	created  []*graph.Node
	removed  []*graph.Node
	inlined  int
	applying bool // a prune will follow
}

type nodeState struct {
	origin   *origin // nil for a file node that has absorbed nothing
	rank     int32   // orders the queue: about the node's place in a topological order
	standsIn int32   // 1 + the id of the file node that this one stands for
	queued   bool
	stale    bool // its outputs' facts may be out of date
}

// New infers the model's facts and returns an editor of it. The nodes that the
// model has now are the file nodes of Origins.
func New(m *graph.Model, o facts.Options) (*Editor, error) {
	table, err := facts.Infer(m, o)
	if err != nil {
		return nil, err
	}
	return With(table), nil
}

// With is New for a model whose facts are known.
func With(table *facts.Table) *Editor {
	m := table.Model()
	e := &Editor{Model: m, Facts: table, fileNodes: m.NodeIDs(), fileValues: m.ValueIDs()}
	e.nodes = lists.Roomy[nodeState](nil, m.NodeIDs())
	for id := range e.nodes {
		e.nodes[id].rank = int32(id)
	}
	return e
}

// Clone returns an independent editor of a clone of the model. Ids stay the
// same, so Model.NodeByID finds a node's twin. Weights are shared.
func (e *Editor) Clone() *Editor {
	m := e.Model.Clone()
	return &Editor{
		Model: m, Facts: e.Facts.Clone(m),
		fileNodes: e.fileNodes, fileValues: e.fileValues,
		nodes: lists.Roomy(e.nodes, len(e.nodes)), queue: slices.Clone(e.queue), nodeNames: maps.Clone(e.nodeNames), named: maps.Clone(e.named),
	}
}

// Untouched reports whether e, a clone of original, has made no edit and built nothing.
func (e *Editor) Untouched(original *Editor) bool {
	return e.edits == 0 && len(e.queue) == len(original.queue) &&
		e.Model.NodeIDs() == original.Model.NodeIDs() && e.Model.ValueIDs() == original.Model.ValueIDs()
}

// state returns a pointer that is valid until the next node is made.
func (e *Editor) state(n *graph.Node) *nodeState {
	for id := len(e.nodes); id <= n.ID(); id++ {
		e.nodes = lists.Extended(e.nodes, id+1)
		e.nodes[id].rank = int32(id)
	}
	return &e.nodes[n.ID()]
}

// Touch notes that n, or what it reads, has changed, so that Flush infers it again.
func (e *Editor) Touch(n *graph.Node) {
	e.state(n).stale = true
	e.enqueue(n)
}

func (e *Editor) enqueue(n *graph.Node) {
	if s := e.state(n); !s.queued {
		s.queued = true
		e.queue.push(s.rank, n.ID())
	}
}

// touchReaders notes that v's facts have changed.
func (e *Editor) touchReaders(v *graph.Value) {
	for _, use := range v.Uses() {
		e.Touch(use.Node)
	}
	if v.IsOutput() && v.Graph().Owner() != nil {
		e.Touch(v.Graph().Owner())
	}
}

// next takes the earliest node off the queue, with its facts up to date; nil if there is none.
func (e *Editor) next() *graph.Node {
	for len(e.queue) > 0 {
		id := e.queue.pop()
		e.nodes[id].queued = false
		if n := e.Model.NodeByID(id); n != nil {
			if e.nodes[id].stale {
				e.Infer(n)
			}
			return n
		}
	}
	return nil
}

// Infer infers one node now, and leaves its readers to Flush.
func (e *Editor) Infer(n *graph.Node) (changed bool) {
	e.state(n).stale = false
	if !e.Facts.Update(n) {
		return false
	}
	for _, v := range n.Outputs() {
		e.touchReaders(v)
	}
	return true
}

// Flush infers forward from every edit until the facts stop changing.
func (e *Editor) Flush() {
	for n := e.next(); n != nil; {
		n = e.next()
	}
}

// Settle removes the dead code that edits have left, then flushes.
func (e *Editor) Settle() {
	e.Prune()
	e.Flush()
}

// Reinfer drops all facts and infers the model afresh, as is needed after an
// edit of its inputs, opsets or IR version.
func (e *Editor) Reinfer() error {
	table, err := facts.Infer(e.Model, e.Facts.Options())
	if err == nil {
		e.Facts = table
	}
	return err
}
