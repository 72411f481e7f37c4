// Package pattern finds the runs of nodes into which exporters break an
// operator.
//
// A matcher checks the wiring alone: the op types, and that no value inside the
// run is needed outside it. Whether constants, types and the order of operands
// make a replacement right is for the caller to say, since the replay of a
// runtime must also make that runtime's mistakes.
package pattern

import "github.com/onnxtool/onnxtool/graph"

// Reader returns the node that has the only use of v, in v's own graph. It is
// nil if there is none or if v is a graph output.
func Reader(v *graph.Value) *graph.Node {
	if !Private(v, 1) {
		return nil
	}
	return v.Uses()[0].Node
}

// Next returns the Reader of n's first output if it is an op, or else nil. A
// nil n gives nil.
func Next(n *graph.Node, op string) *graph.Node {
	if n == nil {
		return nil
	}
	if next := Reader(n.Output(0)); next.Is(op) {
		return next
	}
	return nil
}

// Private reports whether v has exactly that many uses, all in its own graph,
// and is no graph output.
func Private(v *graph.Value, uses int) bool {
	if v == nil || v.IsOutput() || len(v.Uses()) != uses {
		return false
	}
	for _, use := range v.Uses() {
		if use.Node.Graph() != v.Graph() {
			return false
		}
	}
	return true
}

// Other returns the operand of a binary node that is not v, or nil if v is neither.
func Other(n *graph.Node, v *graph.Value) *graph.Value {
	switch v {
	case n.Input(0):
		return n.Input(1)
	case n.Input(1):
		return n.Input(0)
	}
	return nil
}
