package opset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/query"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/internal/shape"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A site is one node in one step. What it builds is at the opset that the step leaves.
type site struct {
	*conversion
	edit.Builder
	n         *graph.Node
	id        int        // of its origin
	old, next *schema.Op // either may be nil
	from, to  int
	replaced  bool
}

// An adapter deals with what two schemas do not show. It replaces the node, or
// changes it so that a relabel keeps its meaning, or says why neither is possible.
type adapter func(*site) error

var (
	errRank = errors.New("the rank of its input is not known")
	errType = errors.New("the type of its input is not known")
)

// move brings the node to the next opset, by the gentlest means that works.
func (s *site) move() error {
	if s.old == nil {
		return fmt.Errorf("opset %d has no such operator", s.from)
	}
	if err := s.checkArity(); err != nil {
		return err
	}
	adapt := adapterFor(s.n.Op(), s.from, s.to)
	refers := query.HasReference(s.n)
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
		if s.n.Input(i) == nil && !s.old.Input(i).Optional {
			return fmt.Errorf("its input %s is missing", s.old.Input(i).Name)
		}
	}
	if s.n.Output(0) == nil && !s.old.Output(0).Optional {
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

func (s *site) in(i int) *graph.Value           { return s.n.Input(i) }
func (s *site) fact(v *graph.Value) *shape.Fact { return s.e.Facts.Of(v) }
func (s *site) rank() int                       { return s.e.Rank(s.in(0)) }
func (s *site) elem() tensorvalue.Type          { return s.e.Elem(s.in(0)) }
func (s *site) int(name string) int64           { return ops.Int(s.n, name) }
func (s *site) text(name string) string         { return ops.String(s.n, name) }

func (s *site) set(attrs ...*graph.Attribute) {
	for _, a := range attrs {
		s.e.SetAttr(s.n, a)
	}
}

func (s *site) drop(names ...string) {
	for _, name := range names {
		s.e.RemoveAttr(s.n, name)
	}
}

// keepInputs drops the inputs from position count on.
func (s *site) keepInputs(count int) {
	if inputs := s.n.Inputs(); len(inputs) > count {
		s.e.SetInputs(s.n, slices.Clone(inputs[:count])...)
	}
}

// replace gives the node's outputs to other values, which inherit what is known of them.
func (s *site) replace(values ...*graph.Value) error {
	for i, v := range values {
		if old := s.n.Output(i); v != nil && old != nil {
			s.inherit(v, s.fact(old))
		}
	}
	s.e.ReplaceNode(s.n, values...)
	s.e.Remove(s.n)
	s.replaced = true
	return nil
}

func (s *site) inherit(v *graph.Value, f *shape.Fact) {
	if f.Ranked && v.Producer() != nil && !s.fact(v).IsConstant() {
		s.e.Facts.Set(v, f)
	}
}

// constantAxes returns the axes that a node gives, counted from the front.
func (s *site) constantAxes() ([]int, error) {
	axes, known := ops.Axes(s.n, s.e.Facts)
	switch {
	case !known:
		return nil, s.needs("an input axes that is not constant")
	case s.rank() < 0:
		return nil, errRank
	}
	return ops.Normalize(axes, s.rank())
}

// axis returns the node's axis, counted from the front.
func (s *site) axis() (int, error) {
	if s.rank() < 0 {
		return 0, errRank
	}
	return ops.AxisOf(s.n, s.rank())
}
