package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Reshape takes a 0 in its target for "as in the input", and cannot work out a -1 beside an empty dim.
// So a target that is computed from dims goes wrong on empty tensors, unless allowzero is set.
const allowZeroOpset = 14

func isPositive(e sym.Expr) bool { return sym.Less(sym.Int(0), e) }

// reshape gives x the dims that the vectors spell out together. Any of them may be 0, and none -1.
func (s *site) reshape(x *graph.Value, parts ...*graph.Value) *graph.Value {
	target := parts[0]
	if len(parts) > 1 {
		target = s.Known(s.Concat(0, parts...))
	}
	dims := s.Fact(target).Elements
	if fixed, ok := constantTarget(s.Fact(x), dims); ok {
		return s.Reshape(x, fixed...)
	}
	switch {
	case needsNoZero(s.Fact(x), dims):
		return s.Op("Reshape", x, target)
	case s.target >= allowZeroOpset:
		return s.With(graph.IntAttr("allowzero", 1)).Op("Reshape", x, target)
	}
	return s.Op("Reshape", s.withZerosOf(x, target), target)
}

// withoutAllowZero drops allowzero, which matters only when the input is empty.
func withoutAllowZero(s *site) error {
	if s.Int("allowzero") == 0 {
		return nil
	}
	x, target, y := s.In(0), s.In(1), s.Fact(s.Node.Output(0))
	if dims, fixed := y.Static(); fixed && slices.Contains(dims, 0) && y.Elem.Valid() {
		empty, err := tensorvalue.Zeros(y.Elem, dims)
		if err != nil {
			return err
		}
		return s.replace(s.Const(empty))
	}
	s.DropAttrs("allowzero")
	dims := s.Fact(target).Elements
	if needsNoZero(s.Fact(x), dims) {
		return nil
	}
	if fixed, ok := constantTarget(s.Fact(x), y.Dims); ok {
		s.Editor.SetInput(s.Node, 1, s.Ints(fixed...))
		return nil
	}
	if dims == nil || slices.ContainsFunc(dims, func(d sym.Expr) bool { return !d.NonNegative() }) {
		target = s.withRestStated(x, target)
	}
	s.Editor.SetInputs(s.Node, s.withZerosOf(x, target), target)
	return nil
}

// needsNoZero reports whether a target with those elements means the same without allowzero.
func needsNoZero(x *shape.Fact, dims []sym.Expr) bool {
	if isPositive(x.Count()) {
		return true
	}
	var rest, copies bool
	for i, d := range dims {
		switch {
		case isPositive(d):
		case d.Is(-1):
			rest = true
		case edit.SameDim(d, x.Dim(i)):
			copies = true
		default:
			return false
		}
	}
	return dims != nil && (!rest || !copies)
}

// constantTarget returns a target that gives x those dims at every size, if there is one.
func constantTarget(x *shape.Fact, dims []sym.Expr) (target []int64, ok bool) {
	var rests, copies int
	for i, d := range dims {
		size, fixed := d.Int()
		switch {
		case fixed && size > 0:
		case edit.SameDim(d, x.Dim(i)):
			size, copies = 0, copies+1
		default:
			size, rests = -1, rests+1
		}
		target = append(target, size)
	}
	return target, dims != nil && (rests == 0 || rests == 1 && copies == 0)
}

// withZerosOf lays x out so that it has an empty dim wherever target has a 0, which a Reshape then copies.
// Where there is no 0 the Expand does nothing, so that it goes once the dims are fixed.
func (s *site) withZerosOf(x, target *graph.Value) *graph.Value {
	rank, _ := s.Fact(target).Dim(0).Int()
	flat := s.Reshape(x, append(slices.Repeat([]int64{1}, int(min(rank, shape.MaxElements))), -1)...)
	nonZero := s.Cast(s.Cast(target, tensorvalue.Bool), tensorvalue.Int64)
	return s.Op("Expand", flat, s.Concat(0, nonZero, s.Ints(1)))
}

// withRestStated replaces a -1 that stands beside a 0. ONNX Runtime finds it from the dims that are not 0.
func (s *site) withRestStated(x, target *graph.Value) *graph.Value {
	is := func(dims *graph.Value, size int64) *graph.Value {
		return s.Cast(s.Op("Equal", dims, s.Ints(size)), tensorvalue.Int64)
	}
	product := func(dims *graph.Value) *graph.Value { return s.Op("ReduceProd", s.Op("Add", dims, is(dims, 0))) }
	negativeRest := s.Op("Div", product(s.Op("Shape", x)), product(target))
	applies := s.Op("Mul", is(target, -1), is(s.Op("ReduceProd", target), 0))
	return s.Op("Add", target, s.Op("Mul", applies, s.Op("Sub", s.Ints(1), negativeRest)))
}
