package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// Unrunnable returns the first of the nodes that is standard and that ONNX Runtime cannot run on the CPU, or nil.
func Unrunnable(e *edit.Editor, nodes []*graph.Node) *graph.Node {
	c := &conversion{e: e, runnable: map[signature]bool{}}
	for _, n := range nodes {
		if cpu() != nil && n.Domain() == "" && n.Callee() == nil && n.Opset() <= newestLoaded && !c.runs(n, e.Facts) {
			return n
		}
	}
	return nil
}
