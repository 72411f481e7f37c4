package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// Remove takes n out of the model now. Its outputs must have no readers left, or
// only ones that are about to go. What it read stays until Prune.
func (e *Editor) Remove(n *graph.Node) {
	if n.Removed() {
		return
	}
	e.unsure = append(append(e.unsure, n.Inputs()...), n.Captures()...)
	n.Remove()
	e.removed = append(e.removed, n)
}

// Prune removes the nodes and initializers that edits have left without a use.
// Inputs stay, and so does code that was dead before; see PruneAll.
func (e *Editor) Prune() {
	for _, n := range e.orphans {
		e.Remove(n)
	}
	e.orphans = e.orphans[:0]
	for len(e.unsure) > 0 {
		v := e.unsure[len(e.unsure)-1]
		e.unsure = e.unsure[:len(e.unsure)-1]
		switch n := v.Producer(); {
		case v == nil:
		case v.IsUsed():
			// A fusion may have been waiting for the second reader to go.
			if uses := v.Uses(); len(uses) == 1 && n != nil {
				e.enqueue(uses[0].Node)
			}
		case n != nil:
			if !Needed(n) {
				e.Remove(n)
			}
		case !v.IsInput() || v.Graph() == e.Model.Graph() && e.Model.IRVersion() < 4:
			v.Graph().RemoveInitializer(v)
		}
	}
	for _, pair := range e.heirs {
		if heir, n := pair[0], pair[1]; n.Removed() && n.Name() != "" {
			heir.SetName(n.Name())
			n.SetName("")
		}
	}
	e.heirs = e.heirs[:0]
}

// PruneAll removes every node and initializer that no output depends on. A node
// with no outputs stays, since it can only be there for a side effect.
func (e *Editor) PruneAll() {
	for g := range e.Model.Graphs() {
		for v := range g.Values() {
			if !v.IsUsed() {
				e.unsure = append(e.unsure, v)
			}
		}
	}
	e.Prune()
}

// PruneFunctions removes the functions that nothing calls, and the imports of
// their domains if no other node needs them. It returns how many went.
func (e *Editor) PruneFunctions() int {
	m := e.Model
	functions := slices.Clone(m.Functions())
	if len(functions) == 0 {
		return 0
	}
	var pending []*graph.Graph
	for g := range m.Graphs() {
		if g.Owner() == nil && g.Function() == nil {
			pending = append(pending, g)
		}
	}
	called, domains := map[*graph.Function]bool{}, map[string]bool{"": true}
	for ; len(pending) > 0; pending = pending[1:] {
		for n := range pending[0].AllNodes() {
			domains[n.Domain()] = true
			if f := n.Callee(); f != nil && !called[f] {
				called[f] = true
				pending = append(pending, f.Body())
			}
		}
	}
	uncalled := slices.DeleteFunc(functions, func(f *graph.Function) bool { return called[f] })
	m.RemoveFunctions(uncalled...)
	for _, f := range uncalled {
		if !domains[f.Domain()] && len(m.Opsets()) > 1 { // a model must import something
			m.SetOpset(f.Domain(), 0)
		}
	}
	return len(uncalled)
}
