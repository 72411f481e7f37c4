package opset

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// A site is one node in one step. What it builds is at the opset that the step leaves.
type site struct {
	*conversion
	edit.Site
	id        int        // of its origin
	old, next *schema.Op // either may be nil
	from, to  int
	replaced  bool
}

// An adapter deals with what two schemas do not show. It replaces the node, or
// changes it so that a relabel keeps its meaning, or says why neither is possible.
type adapter func(*site) error

// move brings the node to the next opset, by the gentlest means that works.
func (s *site) move() error {
	if s.old == nil {
		return fmt.Errorf("opset %d has no such operator", s.from)
	}
	if err := s.checkArity(); err != nil {
		return err
	}
	adapt := adapterFor(s.Node.Op(), s.from, s.to)
	refers := query.HasReference(s.Node)
	if refers && (adapt != nil || !s.exists() || !s.keepsReferences()) {
		return errors.New("it takes an attribute from the function's caller")
	}
	var err error
	if adapt != nil {
		if err = adapt(s); s.replaced {
			return nil
		}
	}
	if err == nil {
		err = s.relabel()
	}
	if err != nil && !refers && s.down() && (s.fold() || s.inlineBody()) {
		return nil
	}
	return err
}

// checkArity spares the adapters a node that lacks a required input or output.
func (s *site) checkArity() error {
	for i := range s.old.MinInputs {
		if s.Node.Input(i) == nil && !s.old.Input(i).Optional {
			return fmt.Errorf("its input %s is missing", s.old.Input(i).Name)
		}
	}
	if s.Node.Output(0) == nil && !s.old.Output(0).Optional {
		return errors.New("it has no output")
	}
	return nil
}

func (s *site) down() bool { return s.to < s.from }

// exists reports whether the next opset has the operator, and from the same source.
func (s *site) exists() bool {
	return s.next != nil && !s.next.Deprecated && (!s.next.Vendor || s.old.Vendor)
}

// needs returns the error for something that the next opset lacks.
func (s *site) needs(format string, args ...any) error {
	what := fmt.Sprintf(format, args...)
	switch {
	case s.down():
		return fmt.Errorf("%s needs opset %d", what, s.from)
	case s.to == s.from:
		return fmt.Errorf("there is no equivalent for %s", what)
	}
	return fmt.Errorf("%s ends with opset %d", what, s.from)
}

func (s *site) warn(text string) { s.warnings[s.id] = text }

// replace gives the node's outputs to other values, which inherit what is known of them.
func (s *site) replace(values ...*graph.Value) error {
	for i, v := range values {
		if old := s.Node.Output(i); v != nil && old != nil {
			s.inherit(v, s.Fact(old))
		}
	}
	s.Editor.ReplaceNode(s.Node, values...)
	s.Editor.Remove(s.Node)
	s.replaced = true
	return nil
}

func (s *site) inherit(v *graph.Value, f *shape.Fact) {
	if f.Ranked && v.Producer() != nil && !s.Fact(v).IsConstant() {
		s.Editor.Facts.Set(v, f)
	}
}

// constantAxes returns the axes that a node gives, counted from the front.
func (s *site) constantAxes() ([]int, error) {
	axes, known := ops.Axes(s.Node, s.Editor.Facts)
	switch {
	case !known:
		return nil, s.needs("an input axes that is not constant")
	case s.Rank() < 0:
		return nil, edit.ErrNoRank
	}
	return ops.Normalize(axes, s.Rank())
}
