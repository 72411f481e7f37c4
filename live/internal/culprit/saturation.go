package culprit

import (
	"cmp"
	"math"
	"slices"
)

// saturatesAgain reports whether most of a local error is the clipping of elements that had come short already.
func saturatesAgain(wants, cuts, gots []float32, local float64) bool {
	const short = 1.05
	if local == 0 || len(wants) != len(cuts) || len(wants) != len(gots) {
		return false
	}
	low, high, again := slices.Min(gots), slices.Max(gots), 0.0
	for i, got := range gots {
		if want, cut := wants[i], cuts[i]; got == high && got > 0 && cut > got && want > short*cut || got == low && got < 0 && cut < got && want < short*cut {
			again += math.Pow(distance(cut, got), 2)
		}
	}
	return again > local/2
}

// traceSaturation hands the blame for such errors to where the clipping began. A residual stream
// that has passed its range is clipped at every later sum, but it is one layer that has taken it there.
func traceSaturation(probes []*probe) {
	for _, p := range probes {
		if !p.clippedAgain || p.owedTo != nil {
			continue
		}
		origin := p
		for len(origin.parents) > 0 && origin.owedTo == nil && (origin == p || origin.inherited > origin.local) {
			origin = slices.MaxFunc(origin.parents, func(x, y link) int { return cmp.Compare(x.weight, y.weight) }).probe
		}
		if origin != p {
			p.owedTo = origin.culprit()
		}
	}
}
