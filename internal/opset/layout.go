package opset

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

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
	area, channels := s.dims(x, 2, 3), s.known(s.Op("Div", s.dims(x, 1), s.Ints(block*block)))
	blocks := s.Transpose(s.reshape(x, s.dims(x, 0), channels, s.Ints(block, block), area), 0, 1, 4, 2, 5, 3)
	return s.replace(s.reshape(blocks, s.dims(blocks, 0, 1), s.Op("Mul", area, s.Ints(block))))
}

func trilu(s *site) error {
	x, rank := s.in(0), s.rank()
	if rank < 2 || !s.elem().Valid() {
		return errRank
	}
	diagonal, columns := s.Unsqueeze(s.indices(x, rank-2), 1), s.indices(x, rank-1)
	if k := s.in(1); s.isSmallAndWhole(k) {
		diagonal = s.Op("Add", diagonal, k)
	} else if k != nil { // the sum might overflow
		diagonal, columns = k, s.Op("Sub", columns, diagonal)
	}
	beyond := "Less"
	if s.int("upper") == 0 {
		beyond = "Greater"
	}
	cleared := s.Op(beyond, columns, diagonal)
	if s.elem() == tensorvalue.Bool {
		return s.replace(s.Op("And", x, s.Op("Not", cleared)))
	}
	return s.replace(s.Op("Where", cleared, s.number(x, 0), x))
}

// expandAsTile repeats each dim of 1 as often as the shape says.
func expandAsTile(s *site) error {
	x, sizes := s.in(0), s.in(1)
	given, fixed := s.size(sizes, 0)
	if !fixed || s.rank() < 0 || given > maxTable {
		return errRank
	}
	switch missing := int(given) - s.rank(); {
	case given == 0:
		return s.replace(x)
	case missing > 0:
		x = s.Unsqueeze(x, ops.Span(0, missing)...)
	case missing < 0:
		sizes = s.Concat(0, s.Ints(slices.Repeat([]int64{1}, -missing)...), sizes)
	}
	one := s.Ints(1)
	repeated := s.Cast(s.Op("Equal", s.Op("Shape", x), one), tensorvalue.Int64)
	return s.replace(s.Op("Tile", x, s.known(s.Op("Add", s.Op("Mul", repeated, s.Op("Sub", sizes, one)), one))))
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
