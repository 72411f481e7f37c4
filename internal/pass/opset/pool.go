package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// withoutCeilMode pads the end of each axis by what the last window needs.
func withoutCeilMode(s *site) error {
	w, err := ops.WindowOf(s.Node, nil)
	if err != nil || !w.Ceil {
		return err
	}
	ends := slices.Clone(w.End)
	for i := range ends {
		size, fixed := s.Fact(s.In(0)).Dim(2 + i).Int()
		if w.Strides[i] == 1 || w.Same() {
			continue
		}
		if !fixed {
			return s.needs("ceil_mode with dims that are not fixed")
		}
		reach := (w.Output(i, size)-1)*w.Strides[i] + w.Extent(i) - size - w.Begin[i]
		if reach > ends[i] && s.Int("count_include_pad") != 0 {
			return s.needs("ceil_mode with count_include_pad")
		}
		ends[i] = max(reach, 0)
	}
	if !slices.Equal(ends, w.End) {
		s.DropAttrs("auto_pad")
		s.SetAttrs(graph.IntsAttr("pads", slices.Concat(w.Begin, ends)...))
	}
	s.DropAttrs("ceil_mode")
	return nil
}

// withoutEmptyWindow avoids a ceil_mode that would start a window past the input,
// which shape inference counts before opset 22 and runtimes never do.
func withoutEmptyWindow(s *site) error {
	w, err := ops.WindowOf(s.Node, nil)
	if err != nil || !w.Ceil || w.AutoPad != ops.NotSet {
		return err
	}
	x, ends := s.In(0), slices.Clone(w.End)
	for i, stride := range w.Strides {
		size, fixed := s.Fact(x).Dim(2 + i).Int()
		reach := (w.Output(i, size)-1)*stride + w.Extent(i) - size - w.Begin[i]
		if !fixed || reach >= w.End[i] {
			continue
		}
		if withoutCeilMode(s) == nil {
			return nil
		}
		// Another axis needs ceil_mode, so this one ends with its last window.
		if ends[i] = max(reach, 0); reach < 0 {
			x = s.Slice(x, []int64{0}, []int64{size + reach}, []int{2 + i}, nil)
		}
	}
	if x != s.In(0) && s.Node.Output(1).IsUsed() {
		return s.needs("ceil_mode with indices and a window past the input")
	}
	if !slices.Equal(ends, w.End) {
		s.SetAttrs(graph.IntsAttr("pads", slices.Concat(w.Begin, ends)...))
	}
	s.Editor.SetInput(s.Node, 0, x)
	return nil
}

// globalNorm writes a GlobalLpPool as reductions.
func globalNorm(s *site) error {
	if s.Rank() < 3 {
		return edit.ErrNoRank
	}
	p, axes := float64(s.Int("p")), ops.Span(2, s.Rank())
	return s.unaryInFloats(func(x *graph.Value) *graph.Value {
		return s.Op("Pow", s.Along("ReduceSum", s.Op("Pow", s.Op("Abs", x), s.Number(x, p)), axes...), s.Number(x, 1/p))
	})
}
