package replay

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// Fused returns a function that tells the values of the table's main graph which the runtime or the first provider
// never makes, as they lie inside a fusion or a unit. Making one an output changes what is computed, and where.
func Fused(file *facts.Table, providers []*profile.Target) (func(*graph.Value) bool, error) {
	r, err := New(file, [][]*profile.Target{providers}).prepared(0)
	if err != nil {
		return nil, err
	}
	g := r.Model.Graph()
	decisions := providers[0].Claim(g, r.Facts, nil)
	of := map[*graph.Node]*profile.Decision{}
	for i, d := range decisions {
		for _, n := range d.Nodes {
			of[n] = &decisions[i]
		}
	}
	made := map[string]bool{}
	for n := range g.Nodes() {
		apart := func(use graph.Use) bool {
			mine, theirs := of[n], of[use.Node]
			return mine == nil || theirs == nil || mine != theirs && (mine.Fusion == "" || mine.Fusion != theirs.Fusion)
		}
		for _, v := range n.Outputs() {
			if v != nil {
				made[v.Name()] = v.IsOutput() || slices.ContainsFunc(v.Uses(), apart)
			}
		}
	}
	return func(v *graph.Value) bool {
		// The runtime gives each reader a DequantizeLinear of its own, so one more changes nothing.
		if n := v.Producer(); ops.IsDequantize(n) {
			v = n.Input(0)
		}
		return v.Producer() != nil && !made[v.Name()]
	}, nil
}
