package replay

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// CompilerFallback is the code of nodes that the provider takes, and then runs on the CPU because its compiler fails.
const CompilerFallback = "compiler-fallback"

// fallBack moves the first partition that has a hazard to the CPU, and all later ones: the provider does not try its device again.
func (r *Result) fallBack(taken []group) {
	first := slices.IndexFunc(taken, func(partition group) bool {
		return slices.ContainsFunc(partition, func(d *profile.Decision) bool {
			return slices.ContainsFunc(r.Of(d.Main).Hazards, func(h profile.Reason) bool { return !h.Mild })
		})
	})
	provider := r.Of(taken[0][0].Main).Provider
	if r.fallen == provider {
		first = 0
	}
	if first < 0 || !provider.FallsBack() {
		return
	}
	r.fallen = provider
	why := &profile.Reason{
		Code:    CompilerFallback,
		Message: "the compiler fails on a hazard, so the provider logs a warning, and runs that partition and all later ones on the CPU",
		Remedy:  "cure the hazards",
	}
	move := func(n *graph.Node) {
		a := r.Of(n)
		if a.Provider, a.Partition = r.cpu(), 0; provider == r.Providers[0] {
			a.Refusal = why
		}
	}
	for _, d := range slices.Concat(taken[first:]...) {
		move(d.Main)
		for _, sub := range d.Main.Subgraphs() {
			for inner := range sub.AllNodes() {
				move(inner)
			}
		}
	}
	if provider == r.Providers[0] {
		r.Partitions -= len(taken) - first
	}
}
