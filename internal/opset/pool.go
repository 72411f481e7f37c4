package opset

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
)

// withoutCeilMode pads the end of each axis by what the last window needs.
func withoutCeilMode(s *site) error {
	w, err := ops.WindowOf(s.n, nil)
	if err != nil || !w.Ceil {
		return err
	}
	ends := slices.Clone(w.End)
	for i := range ends {
		size, fixed := s.size(s.in(0), 2+i)
		if w.Strides[i] == 1 || w.Same() {
			continue
		}
		if !fixed {
			return s.needs("ceil_mode with dims that are not fixed")
		}
		reach := (w.Output(i, size)-1)*w.Strides[i] + w.Extent(i) - size - w.Begin[i]
		if reach > ends[i] && s.int("count_include_pad") != 0 {
			return s.needs("ceil_mode with count_include_pad")
		}
		ends[i] = max(reach, 0)
	}
	if !slices.Equal(ends, w.End) {
		s.drop("auto_pad")
		s.set(graph.IntsAttr("pads", slices.Concat(w.Begin, ends)...))
	}
	s.drop("ceil_mode")
	return nil
}

// withoutEmptyWindow avoids ceil_mode where it would start a window past the
// input, which shape inference counts before opset 22 and runtimes never do.
func withoutEmptyWindow(s *site) error {
	w, err := ops.WindowOf(s.n, nil)
	if err != nil || !w.Ceil || w.AutoPad != ops.NotSet {
		return err
	}
	for i, stride := range w.Strides {
		size, fixed := s.size(s.in(0), 2+i)
		if fixed && (w.Output(i, size)-1)*stride < size+w.Begin[i]+w.End[i]-w.Extent(i) {
			if withoutCeilMode(s) != nil {
				s.warn("shape inference before opset 22 counts one window more than runtimes compute")
			}
			break
		}
	}
	return nil
}
