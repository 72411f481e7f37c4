package opset

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/shape"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/internal/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func sliceWithoutSteps(s *site) error {
	if steps, known := ops.IntsOperand(s.n, s.e.Facts, "steps"); known && ops.AllAre(steps, 1) {
		s.keepInputs(4)
		return nil
	}
	// With fixed dims, a stride is a list of indices.
	slice, err := ops.SliceOf(s.n, s.e.Facts, s.rank())
	if err != nil {
		return nil //nolint:nilerr // the relabel names the input at fault
	}
	y := s.in(0)
	for i, axis := range slice.Axes {
		size, fixed := s.size(y, axis)
		if !fixed {
			return s.needs("a step along a dim that is not fixed")
		}
		r := ops.Clamp(slice.Starts[i], slice.Ends[i], slice.Steps[i], size)
		if r.Len > maxTable {
			return s.needs("a step along so long a dim")
		}
		indices := make([]int64, r.Len)
		for j := range indices {
			indices[j] = r.Start + int64(j)*r.Step
		}
		y = s.With(graph.IntAttr("axis", int64(axis))).Op("Gather", y, s.Ints(indices...))
	}
	return s.replace(y)
}

// maxTable is the most elements of a constant that an expansion makes up.
const maxTable = 1 << 26

func splitWithCount(s *site) error {
	if s.in(1) == nil {
		s.set(graph.IntAttr("num_outputs", int64(len(s.n.Outputs()))))
	}
	return nil
}

// splitWithoutCount states the sizes, unless they are surely equal: only num_outputs lets the last part be smaller.
func splitWithoutCount(s *site) error {
	if s.in(1) != nil {
		s.drop("num_outputs")
		return nil
	}
	axis, err := s.axis()
	if err != nil {
		return err
	}
	parts := int64(len(s.n.Outputs()))
	s.drop("num_outputs")
	if sym.Mod(s.fact(s.in(0)).Dim(axis), sym.Int(parts)).Is(0) {
		return nil
	}
	size := s.dims(s.in(0), axis)
	part := s.Op("Div", s.Op("Add", size, s.Ints(parts-1)), s.Ints(parts))
	rest := s.Op("Sub", size, s.Op("Mul", part, s.Ints(parts-1)))
	s.e.SetInput(s.n, 1, s.known(s.Concat(0, append(slices.Repeat([]*graph.Value{part}, int(parts-1)), rest)...)))
	return nil
}

// splitWithFixedSizes cuts parts whose sizes are computed with Slices.
func splitWithFixedSizes(s *site) error {
	sizes := s.in(1)
	if sizes == nil || s.fact(sizes).IsConstant() {
		return nil
	}
	start, axis := s.Ints(0), s.Ints(s.int("axis"))
	parts := make([]*graph.Value, len(s.n.Outputs()))
	for i := range parts {
		end := s.Op("Add", start, s.Op("Gather", sizes, s.Ints(int64(i))))
		parts[i], start = s.Op("Slice", s.in(0), start, end, axis), end
	}
	return s.replace(parts...)
}

// withoutAllowZero drops allowzero, which matters only when the result is empty.
func withoutAllowZero(s *site) error {
	if s.int("allowzero") == 0 {
		return nil
	}
	x, y := s.fact(s.in(0)), s.fact(s.n.Output(0))
	if dims, fixed := y.Static(); fixed && slices.Contains(dims, 0) {
		empty, err := tensorvalue.Zeros(y.Elem, dims)
		if err != nil {
			return err
		}
		return s.replace(s.Const(empty))
	}
	if target, known := s.e.Facts.Ints(s.in(1)); known && slices.Contains(target, 0) {
		return nil
	} else if size, fixed := x.Count().Int(); !known && (!fixed || size == 0) && !copiesOnly(x, y) {
		s.warn("without allowzero, the result differs if a computed dim is 0")
	}
	s.drop("allowzero")
	return nil
}

// copiesOnly reports whether each dim of y that may be 0 is x's dim at the same place.
func copiesOnly(x, y *shape.Fact) bool {
	for i, d := range y.Dims {
		if !d.IsInt() && (i >= x.Rank() || !edit.SameDim(d, x.Dims[i])) {
			return false
		}
	}
	return y.Ranked
}

func wholeShape(s *site) error {
	if !ops.Has(s.n, "start") && !ops.Has(s.n, "end") {
		return nil
	}
	end := int64(math.MaxInt64)
	if ops.Has(s.n, "end") {
		end = s.int("end")
	}
	return s.replace(s.Slice(s.Op("Shape", s.in(0)), []int64{s.int("start")}, []int64{end}, []int{0}, nil))
}

// spread lays out values, which hold some rows with an entry for each of axes,
// as rows with an entry for every dim. The others come from fill, which is laid out so.
func (s *site) spread(values, fill *graph.Value, rows int, axes []int) *graph.Value {
	rank := s.rank()
	picks := ops.Span(0, rows*rank)
	for row := range rows {
		for i, axis := range axes {
			picks[row*rank+axis] = rows*rank + row*len(axes) + i
		}
	}
	return s.known(s.Op("Gather", s.Concat(0, fill, values), s.Ints(edit.Int64s(picks)...)))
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

func padAllAxes(s *site) error {
	if s.in(3) == nil {
		return nil
	}
	axes, err := s.constantAxes()
	if err == nil {
		s.e.SetInput(s.n, 1, s.spread(s.in(1), s.Ints(make([]int64, 2*s.rank())...), 2, axes))
		s.keepInputs(3)
	}
	return err
}

// padWithoutWrap gathers each padded axis at its indices modulo its length.
func padWithoutWrap(s *site) error {
	if s.text("mode") != "wrap" {
		return nil
	}
	pad, err := ops.PadOf(s.n, s.e.Facts, max(s.rank(), 0))
	if err != nil || ops.AnyNegative(slices.Concat(pad.Begin, pad.End)) {
		return s.needs("mode wrap, with pads that are computed or negative,")
	}
	y := s.in(0)
	for axis, begin := range pad.Begin {
		if begin == 0 && pad.End[axis] == 0 {
			continue
		}
		size := s.dim(y, axis)
		places := s.Op("Range", s.number(size, float64(-begin)), s.Op("Add", size, s.number(size, float64(pad.End[axis]))), s.number(size, 1))
		y = s.With(graph.IntAttr("axis", int64(axis))).Op("Gather", y, s.known(s.Op("Mod", places, size)))
	}
	return s.replace(y)
}

func depthToSpaceByColumn(s *site) error {
	if s.text("mode") != "CRD" {
		return nil
	}
	x, block := s.in(0), s.int("blocksize")
	area := s.dims(x, 2, 3)
	blocks := s.Transpose(s.reshape(x, s.Ints(0, -1, block, block), area), 0, 1, 4, 2, 5, 3)
	return s.replace(s.reshape(blocks, s.Ints(0, 0), s.Op("Mul", area, s.Ints(block))))
}

// indices gives 0, 1, ... for one dim of x.
func (s *site) indices(x *graph.Value, axis int) *graph.Value {
	size := s.dim(x, axis)
	return s.known(s.Op("Range", s.number(size, 0), size, s.number(size, 1)))
}

func trilu(s *site) error {
	x, rank := s.in(0), s.rank()
	if rank < 2 || !s.elem().Valid() {
		return errRank
	}
	diagonal := s.Unsqueeze(s.indices(x, rank-2), 1)
	if k := s.in(1); k != nil {
		diagonal = s.Op("Add", diagonal, k)
	}
	beyond := "Less"
	if s.int("upper") == 0 {
		beyond = "Greater"
	}
	cleared := s.Op(beyond, s.indices(x, rank-1), diagonal)
	if s.elem() == tensorvalue.Bool {
		return s.replace(s.Op("And", x, s.Op("Not", cleared)))
	}
	return s.replace(s.Op("Where", cleared, s.number(x, 0), x))
}

// rangeByNonZero counts by asking where a tensor of ones is not zero.
func rangeByNonZero(s *site) error {
	if s.fold() {
		return nil
	}
	if !s.elem().Valid() {
		return errType
	}
	start, delta := s.in(0), s.in(2)
	span := s.Op("Div", s.as(s.Op("Sub", s.in(1), start), tensorvalue.Float32), s.as(delta, tensorvalue.Float32))
	length := s.Reshape(s.as(s.Op("Relu", s.Op("Ceil", span)), tensorvalue.Int64), 1)
	ones := s.With(graph.TensorAttr("value", graph.NewTensor(tensorvalue.Vector[float32](1)))).Op("ConstantOfShape", length)
	steps := s.as(s.Squeeze(s.Op("NonZero", ones), 0), s.elem())
	return s.replace(s.Op("Add", s.Op("Mul", steps, delta), start))
}

func constantOfShape(s *site) error {
	value, err := ops.Fill(s.n).Value()
	if err == nil {
		value, err = value.Reshape(nil)
	}
	if err != nil {
		return err
	}
	return s.replace(s.Op("Expand", s.Const(value), s.in(0)))
}

// expandAsProduct broadcasts by multiplying with ones.
func expandAsProduct(s *site) error {
	dims, known := s.e.Facts.Ints(s.in(1))
	size, err := tensorvalue.Count(dims)
	if !known || err != nil || size > maxTable || !edit.Has(s.n, "Mul", s.elem()) {
		return nil //nolint:nilerr // the relabel reports the operator
	}
	ones, err := tensors.New(s.elem(), dims, slices.Repeat([]float32{1}, int(size)))
	if err != nil {
		return err
	}
	return s.replace(s.Op("Mul", s.in(0), s.Const(ones)))
}

// constantAsTensor writes any form of Constant that the next opset lacks as a dense tensor.
func constantAsTensor(s *site) error {
	t := s.n.Output(0).Constant()
	if attrs := s.n.Attrs(); t != nil && len(attrs) == 1 && s.lost(attrs[0].Name()) {
		s.drop(attrs[0].Name())
		s.set(graph.TensorAttr("value", t))
	}
	return nil
}

// constantAsInitializer serves the types that Constant lacks before opset 9, which are all but floats.
func constantAsInitializer(s *site) error {
	if t := s.n.Output(0).Constant(); t != nil && s.checkTypes() != nil && s.n.Graph().Function() == nil {
		return s.replace(s.Tensor(t))
	}
	return nil
}

// optionalsOnly answers for an input that is left out, or that is no optional and so always there.
func optionalsOnly(s *site) error {
	x := s.in(0)
	switch kind := s.fact(x).Kind; {
	case x != nil && (kind == graph.OptionalKind || kind == graph.UnknownKind):
		return nil
	case s.n.Is("OptionalGetElement"):
		return s.replace(x)
	}
	return s.replace(s.Const(tensorvalue.Scalar(x != nil)))
}
