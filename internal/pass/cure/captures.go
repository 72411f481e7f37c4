package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// delayCaptures is for a provider that takes the first value to reach an If or a Loop for its condition, and so
// plans partitions in an order that cannot be.
var delayCaptures = &Cure{
	Rule: edit.Rule{
		Name:  "delay-captures",
		Doc:   "make what a subgraph reads from outside wait for its condition",
		Cures: []string{reason.Subgraph},
	},
	Costly:     true,
	Careful:    true,
	Everywhere: true,
	Suits:      func(*graph.Node) bool { return false },
	Whole: func(e *edit.Editor, _ Case) (o Outcome, _ error) {
		for _, n := range slices.Collect(e.Model.Graph().Nodes()) {
			if n.Is("If", "Loop") && e.Sound(n) && n.Opset() >= 11 && n.Input(0).Producer() != nil && delay(e, n) {
				o.Count++
			}
		}
		return o, nil
	},
}

func delay(e *edit.Editor, owner *graph.Node) (changed bool) {
	b := e.At(owner)
	var gate *graph.Value
	for _, v := range slices.Clone(owner.Captures()) {
		where := edit.Producer(v, "Where")
		copied := slices.Contains([]tensorvalue.Type{tensorvalue.Float32, tensorvalue.Float16, tensorvalue.Int32, tensorvalue.Int64}, e.Elem(v))
		if !copied || v.Producer() == nil || v.Constant() != nil || where != nil && where.Input(1) == where.Input(2) {
			continue
		}
		if gate == nil { // not a Cast: a provider's may give a bool other than 0 or 1, for which Where picks neither side
			first := b.AsScalar(owner.Input(0))
			gate = b.Op("Equal", first, first)
		}
		late := b.Op("Where", gate, v, v)
		for _, use := range slices.Clone(v.Uses()) {
			if use.Node != owner && Outermost(use.Node) == owner {
				e.SetInput(use.Node, use.Index, late)
				changed = true
			}
		}
	}
	return changed
}
