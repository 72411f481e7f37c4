package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// pays reports whether the runtime thinks a move worth making. The Transposes
// before the node must get cheaper, and so must all of them together.
func (m move) pays(h handler) bool {
	if m.node.Is("Transpose") || m.layout != nil && m.node.Op() != "Concat" && m.perm.movesChannels() {
		return true
	}
	cost := 0
	for _, i := range m.inputs {
		cost += m.inputCost(m.node.Input(i))
	}
	if cost < 0 && !h.absorbs && !m.expectsToMerge() {
		dearest := 0
		for _, v := range m.node.Outputs() {
			dearest = max(dearest, m.costOf(v))
		}
		cost += dearest
	}
	return cost < 0
}

// expectsToMerge reports whether the runtime counts on being rid of the Transposes after the node.
func (m move) expectsToMerge() bool {
	if !m.release.Has(release.TransposesWarily) {
		return m.leadsToTranspose(m.node)
	}
	// With several readers, merging would leave one Transpose more. It must cancel.
	return slices.ContainsFunc(m.node.Outputs(), func(v *graph.Value) bool {
		return len(m.meets[v]) > 0 && (m.soleReader(v) != nil || slices.ContainsFunc(m.meets[v], m.perm.inverse().is))
	})
}

// inputCost is the change in cost if the move transposes v.
func (m move) inputCost(v *graph.Value) int {
	if _, constant := m.weightOf(v); constant {
		return 0
	}
	source := m.producer(v)
	if isDQ(source) {
		if source = m.producer(source.Input(0)); source.Is("Squeeze") {
			source = m.producer(source.Input(0))
		}
	}
	switch p, ok := permOf(source); {
	case !ok:
		return m.costOf(v)
	case p.is(m.perm) && m.mayVanish(source):
		return -m.costOf(v)
	}
	return 0 // one Transpose takes the place of another
}

// costOf is the price of transposing v: the number of its dims that are not 1.
func (o *optimizer) costOf(v *graph.Value) int {
	const ofUnknownRank = 5
	if o.Rank(v) < 0 {
		return ofUnknownRank
	}
	cost := 0
	for _, dim := range o.Dims(v) {
		if !dim.Is(1) {
			cost++
		}
	}
	return cost
}

// mayVanish reports whether each reader of a Transpose is of a kind that could do without it.
func (o *optimizer) mayVanish(transpose *graph.Node) bool {
	v := transpose.Output(0)
	return !o.pinned(v) && !slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return o.handlerOf(use.Node).push == nil })
}
