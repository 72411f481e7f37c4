package prepare

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// knows reports whether n is op in a version that a fusion has in its list. Until
// 1.25 those lists lagged behind ONNX, and this one ended at version last.
func (r *replay) knows(n *graph.Node, op string, last int) bool {
	return n.Is(op) && (r.release.Has(release.TracksOpsets) || ops.Version(n) <= last)
}
