package constraint

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func (s *site) checkIndexing() {
	n, data, indices := s.node, s.in(0), s.in(1)
	if n.Is("GatherND", "ScatterND") {
		first := s.intAttr("batch_dims")
		for i := range min(int(first), data.Rank(), indices.Rank()) {
			if sym.Differ(data.Dim(i), indices.Dim(i)) && !data.Dim(i).Is(1) { // the runtime broadcasts the data
				s.fail(InputShape, "the data and the indices must agree in their %d batch dims", first)
			}
		}
		if depth, fixed := indices.Dim(-1).Int(); fixed && depth > 0 && first >= 0 && first <= int64(data.Rank())-depth {
			s.checkIndices(1, data.Dims[first:][:depth]...)
		}
		return
	}
	axis, err := ops.AxisOf(n, data.Rank())
	if err != nil {
		if data.Ranked {
			s.fail(AttributeValue, "%v", err)
		}
		return
	}
	for i := 0; !n.Is("Gather") && indices.Ranked && i < max(data.Rank(), indices.Rank()); i++ {
		if d := data.Dim(i); indices.Rank() != data.Rank() || i != axis && d.IsInt() && indices.Dim(i).IsInt() && sym.Less(d, indices.Dim(i)) {
			s.fail(InputShape, "the indices must have the data's rank, and exceed it only along the axis")
			return
		}
	}
	s.checkIndices(1, data.Dims[axis])
}

// checkIndices checks an input whose elements, in turn, index dims of the given sizes, from either end.
func (s *site) checkIndices(input int, sizes ...sym.Expr) {
	if !slices.ContainsFunc(sizes, sym.Expr.IsInt) {
		return
	}
	if count, _ := s.in(input).Count().Int(); count > 0 && slices.Contains(sizes, sym.Int(0)) {
		s.fail(InputShape, "%q indexes an axis that is empty", s.input(input).Name())
		return
	}
	for i, r := range s.columns(s.input(input), len(sizes)) {
		if size, fixed := sizes[i].Int(); fixed && size >= 0 {
			s.checkInterval(input, r, sym.Int(-size), sym.Int(size-1))
		}
	}
}

// checkOffsets is checkIndices for an input that counts from the front only.
func (s *site) checkOffsets(input int, size sym.Expr) {
	s.checkBetween(input, sym.Int(0), sym.Sub(size, sym.Int(1)))
}

// checkClasses checks the labels of a loss. The one to ignore mostly lies outside the classes, and hides what lies on its side.
func (s *site) checkClasses() {
	classes, fixed := s.in(0).Dim(1).Int()
	for _, r := range s.columns(s.input(1), 1) {
		if ignored := float64(s.intAttr("ignore_index")); ops.Has(s.node, "ignore_index") {
			if r.least == ignored {
				r.least = 0
			}
			if r.most == ignored {
				r.most = 0
			}
		}
		if fixed {
			s.checkInterval(1, r, sym.Int(-classes), sym.Int(classes-1))
		}
	}
}
