package opset

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func wholeShape(s *site) error {
	if !ops.Has(s.Node, "start") && !ops.Has(s.Node, "end") {
		return nil
	}
	end := int64(math.MaxInt64)
	if ops.Has(s.Node, "end") {
		end = s.Int("end")
	}
	return s.replace(s.Slice(s.Op("Shape", s.In(0)), []int64{s.Int("start")}, []int64{end}, []int{0}, nil))
}

func depthToSpaceByColumn(s *site) error {
	if s.Text("mode") != "CRD" {
		return nil
	}
	x, block := s.In(0), s.Int("blocksize")
	area, channels := s.DimsAt(x, 2, 3), s.Known(s.Op("Div", s.DimsAt(x, 1), s.Ints(block*block)))
	blocks := s.Transpose(s.reshape(x, s.DimsAt(x, 0), channels, s.Ints(block, block), area), 0, 1, 4, 2, 5, 3)
	return s.replace(s.reshape(blocks, s.DimsAt(blocks, 0, 1), s.Op("Mul", area, s.Ints(block))))
}

func trilu(s *site) error {
	x, rank := s.In(0), s.Rank()
	if rank < 2 || !s.Elem().Valid() {
		return edit.ErrNoRank
	}
	diagonal, columns := s.Unsqueeze(s.indices(x, rank-2), 1), s.indices(x, rank-1)
	if k := s.In(1); s.isSmallAndWhole(k) {
		diagonal = s.Op("Add", diagonal, k)
	} else if k != nil { // the sum might overflow
		diagonal, columns = k, s.Op("Sub", columns, diagonal)
	}
	beyond := "Less"
	if s.Int("upper") == 0 {
		beyond = "Greater"
	}
	cleared := s.Op(beyond, columns, diagonal)
	if s.Elem() == tensorvalue.Bool {
		return s.replace(s.Op("And", x, s.Op("Not", cleared)))
	}
	return s.replace(s.Op("Where", cleared, s.Number(x, 0), x))
}

// expandAsTile repeats each dim of 1 as often as the shape says.
func expandAsTile(s *site) error {
	x, sizes := s.In(0), s.In(1)
	given, fixed := s.Fact(sizes).Dim(0).Int()
	if !fixed || s.Rank() < 0 || given > maxTable {
		return edit.ErrNoRank
	}
	switch missing := int(given) - s.Rank(); {
	case given == 0:
		return s.replace(x)
	case missing > 0:
		x = s.Unsqueeze(x, ops.Span(0, missing)...)
	case missing < 0:
		sizes = s.Concat(0, s.Ints(slices.Repeat([]int64{1}, -missing)...), sizes)
	}
	one := s.Ints(1)
	repeated := s.Cast(s.Op("Equal", s.Op("Shape", x), one), tensorvalue.Int64)
	return s.replace(s.Op("Tile", x, s.Known(s.Op("Add", s.Op("Mul", repeated, s.Op("Sub", sizes, one)), one))))
}

// optionalsOnly answers for an input that is left out, or that is no optional and so always there.
func optionalsOnly(s *site) error {
	x := s.In(0)
	switch kind := s.Fact(x).Kind; {
	case x != nil && (kind == graph.OptionalKind || kind == graph.UnknownKind):
		return nil
	case s.Node.Is("OptionalGetElement"):
		return s.replace(x)
	}
	return s.replace(s.Const(tensorvalue.Scalar(x != nil)))
}
