package edit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Site is a node to rewrite, with a builder that stands before it.
type Site struct {
	Builder
	Node *graph.Node

	asked *bool // see Editor.Ask
}

// A Rewrite replaces or changes the node of a site, leaves one that it is not
// meant for, or says why it cannot. What it builds and does not use is pruned.
type Rewrite func(s Site) error

// Reasons for declining that many rewrites share.
var (
	ErrNoRank = errors.New("the rank of its input is not known")
	ErrNoType = errors.New("the type of its input is not known")
)

// Site returns the site of n.
func (e *Editor) Site(n *graph.Node) Site { return Site{Builder: e.At(n), Node: n} }

// Ask reports whether a rewrite would edit at n, and changes nothing. The rewrite must build and edit only within Site.Do.
func (e *Editor) Ask(n *graph.Node, rewrite Rewrite) (would bool, declined error) {
	declined = rewrite(Site{e.At(n), n, &would})
	return would, declined
}

// Do makes an edit, unless the rewrite is only asked. A nil edit is none. The result is nil.
func (s Site) Do(edit func()) error {
	switch {
	case edit == nil:
	case s.asked != nil:
		*s.asked = true
	default:
		edit()
	}
	return nil
}

// In returns an input of the node, or nil.
func (s Site) In(i int) *graph.Value { return s.Node.Input(i) }

// Rank returns the rank of the first input, or -1.
func (s Site) Rank() int { return s.Editor.Rank(s.In(0)) }

// Elem returns the element type of the first input, or Undefined.
func (s Site) Elem() tensorvalue.Type { return s.Editor.Elem(s.In(0)) }

// Int returns an attribute, or its default.
func (s Site) Int(name string) int64 { return ops.Int(s.Node, name) }

// Float returns an attribute, or its default.
func (s Site) Float(name string) float64 { return float64(ops.Float(s.Node, name)) }

// Text returns an attribute, or its default.
func (s Site) Text(name string) string { return ops.String(s.Node, name) }

// Axis returns the node's axis, counted from the front.
func (s Site) Axis() (int, error) {
	if s.Rank() < 0 {
		return 0, ErrNoRank
	}
	return ops.AxisOf(s.Node, s.Rank())
}

// Wants reports whether an output of the node is used.
func (s Site) Wants(output int) bool { return s.Node.Output(output).IsUsed() }

// Replace gives the node's outputs to other values. Those of unused outputs may be nil.
func (s Site) Replace(values ...*graph.Value) error {
	for i, v := range s.Node.Outputs() {
		if v.IsUsed() && (i >= len(values) || values[i] == nil) {
			return fmt.Errorf("there is no equivalent for its output %d", i)
		}
	}
	for i, v := range values {
		if s.Wants(i) {
			s.Editor.Replace(s.Node.Output(i), v)
		}
	}
	return nil
}

// Again adds a node like the site's, with as many outputs, on other inputs.
func (s Site) Again(inputs ...*graph.Value) []*graph.Value {
	if len(s.Node.Outputs()) == 1 {
		return []*graph.Value{s.Like(s.Node, inputs...)}
	}
	return s.With(s.Node.Attrs()...).Multi(query.OpName(s.Node), len(s.Node.Outputs()), inputs...)
}

// Except returns a builder with the node's attributes, less some.
func (s Site) Except(names ...string) Builder {
	return s.With(slices.DeleteFunc(slices.Clone(s.Node.Attrs()), func(a *graph.Attribute) bool { return slices.Contains(names, a.Name()) })...)
}

// SetAttrs gives the node attributes, in place of those of their names.
func (s Site) SetAttrs(attrs ...*graph.Attribute) {
	for _, a := range attrs {
		s.Editor.SetAttr(s.Node, a)
	}
}

// DropAttrs drops those of the attributes that the node has.
func (s Site) DropAttrs(names ...string) {
	for _, name := range names {
		s.Editor.RemoveAttr(s.Node, name)
	}
}

// KeepInputs drops the node's inputs from position count on.
func (s Site) KeepInputs(count int) {
	if inputs := s.Node.Inputs(); len(inputs) > count {
		s.Editor.SetInputs(s.Node, slices.Clone(inputs[:count])...)
	}
}
