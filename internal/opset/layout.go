package opset

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/shape"
	"github.com/onnxtool/onnxtool/internal/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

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

func depthToSpaceByColumn(s *site) error {
	if s.text("mode") != "CRD" {
		return nil
	}
	x, block := s.in(0), s.int("blocksize")
	area := s.dims(x, 2, 3)
	blocks := s.Transpose(s.reshape(x, s.Ints(0, -1, block, block), area), 0, 1, 4, 2, 5, 3)
	return s.replace(s.reshape(blocks, s.Ints(0, 0), s.Op("Mul", area, s.Ints(block))))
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
