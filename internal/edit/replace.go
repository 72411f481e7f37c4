package edit

import (
	"github.com/onnxtool/onnxtool/graph"
)

// Replace makes everything that uses old use v, which must hold the same data
// and must not depend on old, except by reading it directly in its own node.
//
// Graph outputs keep their names and declared types: v takes the name, or an
// Identity does if v cannot (see NeedsIdentity). A value that a builder made
// takes old's name in any case, and its node that of old's producer.
func (e *Editor) Replace(old, v *graph.Value) {
	if old == nil || old == v {
		return
	}
	e.ReplaceUses(old, v)
	if e.outputIndex(old) < 0 {
		if e.hasMadeUpName(v) && old.Producer() != nil && !old.IsUsed() && !NeedsIdentity(old, v) {
			e.succeed(old, v)
		}
		return
	}
	if NeedsIdentity(old, v) {
		n := old.Producer()
		if n.Is("Identity") && n.Input(0) == v {
			return
		}
		b := e.In(old.Graph())
		if n != nil {
			b = e.At(n)
		}
		v = b.Op("Identity", v)
	}
	g := old.Graph()
	v.SetType(graph.Type{})
	for i := e.outputIndex(old); i >= 0; i = e.outputIndex(old) {
		g.SetOutput(i, v)
		e.outputAt[v] = i
	}
	e.edits++
	e.succeed(old, v)
	e.touchReaders(v)
}

// outputIndex returns a place of v among its graph's outputs, or -1.
func (e *Editor) outputIndex(v *graph.Value) int {
	if !v.IsOutput() {
		return -1
	}
	outputs := v.Graph().Outputs()
	current := func() bool { return e.outputAt[v] < len(outputs) && outputs[e.outputAt[v]] == v }
	if e.outputAt == nil {
		e.outputAt = map[*graph.Value]int{}
	}
	if !current() {
		for i, output := range outputs {
			e.outputAt[output] = i
		}
	}
	if !current() {
		return -1
	}
	return e.outputAt[v]
}

// NeedsIdentity reports whether v could replace old as a graph output only through an
// Identity: v is an input, an output already, or a value of an outer graph.
func NeedsIdentity(old, v *graph.Value) bool {
	return v.IsInput() || v.IsOutput() || v.Graph() != old.Graph()
}

func (e *Editor) hasMadeUpName(v *graph.Value) bool {
	return v.ID() >= e.fileValues && !e.named[v.ID()]
}

// succeed passes on the names and notes of old, which nothing needs any more, to v.
func (e *Editor) succeed(old, v *graph.Value) {
	from, to := old.Producer(), v.Producer()
	if from != nil {
		e.originOf(from)
	}
	if declared := old.Type(); declared.Kind != graph.UnknownKind && to != nil && !v.IsOutput() {
		v.SetType(declared)
	}
	name := old.Name()
	// A name that is about to die is left in place, so that annotations follow it to v.
	if from == nil || Needed(from) || !e.applying {
		old.Rename(e.Model.FreshName(name))
	}
	v.Rename(name)
	if e.named == nil {
		e.named = map[int]bool{}
	}
	e.named[v.ID()] = true
	if from == nil || to == nil || Needed(from) || e.IsFileNode(to) && to.Op() != from.Op() {
		return
	}
	if !e.IsFileNode(to) && e.state(to).standsIn == 0 && from.Name() != "" {
		to.SetName(from.Name())
		from.SetName("")
	}
	if doc := from.Doc(); doc != "" && (to.Doc() == "" || to.Op() == from.Op()) {
		to.SetDoc(doc)
	}
	if notes := from.Metadata(); len(notes) > 0 && (len(to.Metadata()) == 0 || to.Op() == from.Op()) {
		to.SetMetadata(notes)
	}
}

// ReplaceUses makes every node that reads old read v instead, except the node
// that computes v. Graph outputs and names stay as they are.
func (e *Editor) ReplaceUses(old, v *graph.Value) {
	for _, use := range append(make([]graph.Use, 0, 8), old.Uses()...) {
		if use.Node != v.Producer() {
			e.SetInput(use.Node, use.Index, v)
		}
	}
	e.unsure = append(e.unsure, old)
}

// ReplaceNode replaces n's outputs, in order, by values. It skips a nil on either side.
func (e *Editor) ReplaceNode(n *graph.Node, values ...*graph.Value) {
	for i, v := range values {
		if v != nil {
			e.Replace(n.Output(i), v)
		}
	}
}

// SetInput changes one input of n. Other readers of the former one are not affected.
func (e *Editor) SetInput(n *graph.Node, i int, v *graph.Value) {
	if old := n.Input(i); old != v {
		n.SetInput(i, v)
		e.unsure = append(e.unsure, old)
		e.changed(n)
	}
}

// SetInputs changes all inputs of n.
func (e *Editor) SetInputs(n *graph.Node, inputs ...*graph.Value) {
	e.unsure = append(e.unsure, n.Inputs()...)
	n.SetInputs(inputs...)
	e.changed(n)
}

// SetAttr gives n an attribute, or replaces the one of its name.
func (e *Editor) SetAttr(n *graph.Node, a *graph.Attribute) {
	e.unsure = append(e.unsure, n.Captures()...)
	n.SetAttr(a)
	e.changed(n)
}

// RemoveAttr drops an attribute of n, if it has it.
func (e *Editor) RemoveAttr(n *graph.Node, name string) {
	if n.Attr(name) != nil {
		n.RemoveAttr(name)
		e.changed(n)
	}
}

// SetOp changes n's operator and nothing else.
func (e *Editor) SetOp(n *graph.Node, domain, op string) {
	n.SetOp(domain, op)
	e.changed(n)
}

func (e *Editor) changed(n *graph.Node) {
	e.edits++
	e.Touch(n)
}
