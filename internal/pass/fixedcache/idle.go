package fixedcache

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// dropIdleSteps removes the nodes that do nothing to one token, though they would mix several: a Slice that
// keeps the last token, and the sum by which some models count the tokens that are not padding.
func dropIdleSteps(m *graph.Model) error {
	e, err := edit.New(m, facts.Options{Proven: true, Dims: map[string]int64{tokensDim: 1}})
	if err != nil {
		return err
	}
	for n := range m.Graph().Nodes() {
		if n.Is("Slice", "CumSum") && n.Input(0).Constant() == nil && isIdle(e, n) {
			e.Replace(n.Output(0), n.Input(0))
		}
	}
	e.PruneAll()
	return nil
}

func isIdle(e *edit.Editor, n *graph.Node) bool {
	if n.Is("Slice") {
		steps, known := e.Facts.Ints(n.Input(4))
		forward := n.Input(4) == nil || known && !slices.ContainsFunc(steps, func(step int64) bool { return step < 1 })
		return forward && e.SameShape(n.Input(0), n.Output(0)) && e.Facts.Of(n.Output(0)).Elements == nil
	}
	axis, _ := e.Facts.Ints(n.Input(1))
	return len(axis) == 1 && ops.Int(n, "exclusive") == 0 && e.Facts.Of(n.Input(0)).Dim(int(axis[0])).Is(1)
}
