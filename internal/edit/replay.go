package edit

import "github.com/onnxtool/onnxtool/graph"

// These methods serve a replay, which must edit just as a runtime does and never tidy up.

// Refresh infers n now if an edit has made its facts stale.
func (e *Editor) Refresh(n *graph.Node) {
	if e.state(n).stale {
		e.Infer(n)
	}
}

// Materialize makes a node's output an initializer of its graph, even where a
// file could not hold one. The caller removes the node.
func (e *Editor) Materialize(v *graph.Value, t *graph.Tensor) {
	known := v.Producer().Is("Constant")
	v.SetInitializer(t)
	e.edits++
	if !known {
		e.touchReaders(v)
	}
}

// Credit makes n come from the same file nodes as from, and stand for none.
func (e *Editor) Credit(n, from *graph.Node) {
	origin := e.originOf(from)
	s := e.state(n)
	s.origin, s.standsIn = origin, 0
}

// Spare keeps Prune from removing the dead code that edits have left so far.
func (e *Editor) Spare() { e.unsure, e.orphans = e.unsure[:0], e.orphans[:0] }
