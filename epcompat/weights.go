package epcompat

import (
	"math"

	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// nodeWeights says how much of the model's work each node is.
type nodeWeights struct {
	macs        []int64 // by node id
	sharesKnown bool
}

// weigh counts each node's MACs with 1 for any dim that is not fixed. The
// shares hold all the same if those dims scale every node alike, as a batch does.
func weigh(table *facts.Table) nodeWeights {
	m := table.Model()
	w := nodeWeights{macs: make([]int64, m.NodeIDs()), sharesKnown: true}
	ones, others := map[string]int64{}, map[string]int64{}
	scale := 0.0
	for n := range m.Graph().AllNodes() {
		macs := cost.MACs(n, table)
		if macs == sym.Int(0) {
			continue
		}
		for _, name := range macs.Names() {
			if ones[name] == 0 {
				ones[name], others[name] = 1, int64(61+2*len(ones))
			}
		}
		atOne, known := macs.Eval(ones)
		atOther, alsoKnown := macs.Eval(others)
		w.macs[n.ID()] = max(atOne, 1)
		ratio := float64(atOther) / float64(w.macs[n.ID()])
		if scale == 0 {
			scale = ratio
		}
		w.sharesKnown = w.sharesKnown && known && alsoKnown && math.Abs(ratio-scale) <= 1e-9*scale
	}
	return w
}

// weighFixed is weigh for the runtime's facts. It fails unless they give every node's MACs, and no declared shape seems stale.
func weighFixed(table *facts.Table) (w nodeWeights, ok bool) {
	m, options := table.Model(), table.Options()
	if len(options.Dims)+len(options.Shapes)+len(table.Problems()) > 0 || cure.HasOpenDims(table, m) {
		return w, false
	}
	w = nodeWeights{macs: make([]int64, m.NodeIDs()), sharesKnown: true}
	for n := range m.Graph().AllNodes() {
		if w.macs[n.ID()], ok = cost.MACs(n, table).Int(); !ok {
			return w, false
		}
	}
	return w, true
}

func addSaturating(a, b int64) int64 {
	if a > math.MaxInt64-b {
		return math.MaxInt64
	}
	return a + b
}
