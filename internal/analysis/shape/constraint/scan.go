package constraint

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// checkScan checks that a Scan's inputs have their axes, and give the body the shapes that it declares.
func (s *site) checkScan() {
	body, axes := s.node.Attr("body").Graph(), ops.Ints(s.node, "scan_input_axes")
	states := len(s.inputs) - int(s.intAttr("num_scan_inputs"))
	if s.op.Since < 9 || body == nil || len(body.Inputs()) != len(s.inputs) || states < 0 {
		return
	}
	for i, inner := range body.Inputs() {
		if !s.in(i).Ranked {
			continue
		}
		dims := s.in(i).Dims
		if i >= states {
			var written int64
			if i-states < len(axes) {
				written = axes[i-states]
			}
			axis, ok := ops.Axis(written, len(dims))
			if !ok {
				s.fail(InputShape, "input %d has no axis %d to scan", i, written)
				return
			}
			dims = slices.Concat(dims[:axis], dims[axis+1:])
		}
		if declared := inner.Type(); declared.Ranked && !slices.EqualFunc(dims, declared.Shape, mayBe) {
			s.failWith(InputShape, "correct the declaration, or remove its shape", "the body declares %q as %s, but input %d gives it %v", inner.Name(), declared, i, dims)
		}
	}
}

func mayBe(d sym.Expr, declared graph.Dim) bool {
	size, fixed := declared.Size()
	return !fixed || size < 0 || !sym.Differ(d, sym.Int(size))
}
