// Package diff finds the differences between two models.
//
// Nodes are matched by structure, so the names and the order of inner nodes and
// values do not matter. Neither does the way in which a constant is stored, an
// attribute that states its default, or a stored shape of an inner value. An
// edit counts once: the readers of an inserted node have not changed.
package diff

import (
	"errors"
	"fmt"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
)

// A Kind is a sort of change. More may be added.
type Kind string

// The kinds of change.
const (
	Interface Kind = "interface" // the inputs or outputs of the model, a subgraph or a function
	Op        Kind = "op"        // another operator in the same place
	Added     Kind = "added"     // connected nodes, or an unused weight, that only the second model has
	Removed   Kind = "removed"   // the same for the first model
	Replaced  Kind = "replaced"  // connected nodes that gave way to others
	Wiring    Kind = "wiring"    // a node or an output reads something else
	Attribute Kind = "attribute"
	Weight    Kind = "weight" // any constant that a node reads, or the default of an input
	Function  Kind = "function"
	Opset     Kind = "opset"
	Metadata  Kind = "metadata"
	Name      Kind = "name" // only with Options.Names
)

// A Change is one difference.
type Change struct {
	Kind Kind
	// Where names the place in the first model, or for an addition in the second.
	Where   string
	Message string
	// A and B are the nodes concerned in each model. Either may be empty.
	A, B []*graph.Node
	// ValueA and ValueB are the input or output of each model, if the change concerns one. Either may be nil.
	ValueA, ValueB *graph.Value
	// Distance is set for a weight of real numbers that has kept its shape.
	Distance *Distance
}

// String returns the place and the message.
func (c Change) String() string { return c.Where + ": " + c.Message }

// Options adjust Models.
type Options struct {
	Names bool // another name for an inner node or value, or for the graph, is a change
}

// A Result lists the changes from one model to another. It is valid until either is edited.
type Result struct {
	// Changes has those of the model as a whole first, and the rest in topological order.
	Changes []Change
	// UnreadWeights counts the weights of which only type and shape were compared, as a data file is missing.
	UnreadWeights int

	models [2]*graph.Model
	nodes  [2][]*graph.Node // for each model, by id
	values []*graph.Value   // by id in the first model
}

// Equal reports whether no change was found.
func (r *Result) Equal() bool { return len(r.Changes) == 0 }

// Node returns the node of the other model that corresponds to n, or nil. A
// Constant has none, since it counts as an operand of its readers.
func (r *Result) Node(n *graph.Node) *graph.Node {
	for i, m := range r.models {
		if n != nil && n.Graph().Model() == m && n.ID() < len(r.nodes[i]) {
			return r.nodes[i][n.ID()]
		}
	}
	return nil
}

// Value returns the value of the second model that takes the place of a computed
// value of the first, or nil.
func (r *Result) Value(v *graph.Value) *graph.Value {
	if v == nil || v.Graph().Model() != r.models[0] || v.ID() >= len(r.values) {
		return nil
	}
	return r.values[v.ID()]
}

// Models compares two models, with their subgraphs and functions, in time near
// linear in their size. Weights are read in chunks. The error is about a weight
// that is damaged or refused.
func Models(a, b *graph.Model, o Options) (*Result, error) {
	var first, second *side
	var reading sync.WaitGroup
	reading.Go(func() { first = newSide(a) })
	second = newSide(b)
	reading.Wait()
	if err := errors.Join(within("first", first.err), within("second", second.err)); err != nil {
		return nil, err
	}
	match(first, second)
	r := &reporter{Options: o, a: first, b: second, seen: map[weightPair]bool{}, renamed: map[[2]*graph.Value]bool{}}
	r.compareModels()
	r.compareVertices()
	r.compareUnused()
	if r.err != nil {
		return nil, r.err
	}
	r.link()
	return &r.Result, nil
}

func within(which string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in the %s model, %w", which, err)
}
