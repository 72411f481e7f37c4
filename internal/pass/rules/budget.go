package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A Budget limits how much one rewrite may add to the size of a model.
type Budget struct {
	Bytes int64
}

// The default budget is a share of the model's weights, within bounds: a mask
// that is nothing beside a vision model would be most of a small one.
const (
	leastBudget = 32 << 10
	mostBudget  = 1 << 20
	budgetShare = 8
)

// DefaultBudget returns the number of bytes that suits a model.
func DefaultBudget(m *graph.Model) int64 {
	var total int64
	for g := range m.Graphs() {
		for v := range g.Values() {
			if t := v.Constant(); t != nil {
				total += min(t.ByteSize(), mostBudget*budgetShare)
			}
		}
	}
	return min(max(total/budgetShare, leastBudget), mostBudget)
}

// allows reports whether added bytes are affordable, given that the constants which only n reads will go.
func (b *Budget) allows(added int64, n *graph.Node) bool {
	counted := map[*graph.Value]bool{}
	for _, v := range n.Inputs() {
		if added <= b.Bytes {
			break
		}
		t := v.Constant()
		if t == nil || v.IsOutput() || query.IsSparse(v) || counted[v] {
			continue
		}
		counted[v] = true
		if !slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return use.Node != n }) {
			added -= t.ByteSize()
		}
	}
	return added <= b.Bytes
}
