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

// number adds a scalar of the type of x.
func (s *site) number(x *graph.Value, value float64) *graph.Value {
	return s.Scalar(s.e.Elem(x), value)
}

// as casts x, unless it has that type.
func (s *site) as(x *graph.Value, to tensorvalue.Type) *graph.Value {
	if s.e.Elem(x) == to {
		return x
	}
	return s.known(s.Cast(x, to))
}

// known returns a constant in place of a new value that is one.
func (s *site) known(v *graph.Value) *graph.Value {
	if value := s.e.Facts.Constant(v); value != nil {
		return s.Const(value)
	}
	return v
}

// dims gives some dims of x as a vector. They are counted from the front.
func (s *site) dims(x *graph.Value, axes ...int) *graph.Value {
	return s.known(s.Op("Gather", s.Op("Shape", x), s.Ints(edit.Int64s(axes)...)))
}

// dim gives one dim of x as a scalar.
func (s *site) dim(x *graph.Value, axis int) *graph.Value {
	return s.known(s.Squeeze(s.dims(x, axis), 0))
}

// size returns one dim of x, if it is a number.
func (s *site) size(x *graph.Value, axis int) (int64, bool) { return s.fact(x).Dim(axis).Int() }

// reshape gives x the shape that the vectors spell out together.
func (s *site) reshape(x *graph.Value, parts ...*graph.Value) *graph.Value {
	if len(parts) == 1 {
		return s.Op("Reshape", x, parts[0])
	}
	return s.Op("Reshape", x, s.known(s.Concat(0, parts...)))
}

// column returns the Reshape target that lays a vector along one axis of the first input.
func (s *site) column(axis int) []int64 {
	return append([]int64{-1}, slices.Repeat([]int64{1}, s.rank()-1-axis)...)
}
