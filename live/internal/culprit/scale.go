package culprit

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// undoScale divides by a factor, or by one for each channel, if that explains most of the error.
// It may be a rewrite's or a fault's; see traceScales.
func (a *alignment) undoScale(wants []float32, m masking) {
	const explains, leastPerChannel = 0.1, 4
	gots, shape, before := numbers(tensor(a.unscaled)), a.unscaled.Shape(), a.squares
	try := func(factors []float32, run int, bound float64) bool {
		undone, err := a.unscaled.Convert(tensorvalue.Float32)
		if err != nil {
			return false
		}
		data := numbers(tensor(undone))
		for i := range data {
			data[i] /= factors[i/run%len(factors)]
		}
		if squares := m.squares(wants, data); squares < bound {
			if t, err := converted(undone, a.unscaled.Type()); err == nil {
				a.got, a.squares = t, squares
			}
		}
		return a.got != a.unscaled
	}
	telling := wants
	if m.flat != nil { // what may have been clipped says nothing of a factor
		telling, gots = slices.Clone(wants), slices.Clone(gots)
		for i, x := range wants {
			if m.flat.hides(x, x) {
				telling[i], gots[i] = 0, 0
			}
		}
	}
	factor := medianRatio(telling, gots)
	// Exact rewrites scale by powers of two. Such a factor is believed even if the value is also wrong.
	if power := math.Exp2(math.Round(math.Log2(factor))); power != 1 && math.Abs(factor/power-1) < 0.02 && try([]float32{float32(power)}, 1, before) {
		return
	}
	if math.Abs(factor-1) > 0.02 && factor != 0 && try([]float32{float32(factor)}, 1, explains*before) {
		return
	}
	for _, axis := range slices.Compact([]int{1, len(shape) - 1}) {
		if len(shape) < 2 || shape[axis] < 2 || int64(len(gots)) < leastPerChannel*shape[axis] {
			continue
		}
		run, _ := tensorvalue.Count(shape[axis+1:]) // of a tensor that exists
		if factors, left := channelFactors(telling, gots, int(shape[axis]), int(run)); left < explains*before && try(factors, int(run), explains*before) {
			return
		}
	}
}

// medianRatio goes by a sample of the elements, and is 1 if none tells.
func medianRatio(wants, gots []float32) float64 {
	const sampled = 1024
	var ratios []float64
	for i := 0; i < len(wants); i += len(wants)/sampled | 1 {
		if ratio := float64(gots[i]) / float64(wants[i]); finite(ratio) && ratio != 0 {
			ratios = append(ratios, ratio)
		}
	}
	if len(ratios) == 0 {
		return 1
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

// channelFactors fits a factor to each channel, whose elements come in runs, and returns the squared error that is left.
func channelFactors(wants, gots []float32, channels, run int) (factors []float32, left float64) {
	type sums struct{ want, got, product float64 }
	all := make([]sums, channels)
	for start := 0; start < len(wants); {
		for channel := range all {
			c := &all[channel]
			for end := start + run; start < end; start++ {
				x, y := float64(wants[start]), float64(gots[start])
				c.want, c.got, c.product = c.want+x*x, c.got+y*y, c.product+x*y
			}
		}
	}
	for _, c := range all {
		if factor := c.got / c.product; finite(factor) && factor != 0 {
			factors, left = append(factors, float32(factor)), left+c.want-c.product/factor
		} else {
			factors, left = append(factors, 1), left+c.want+c.got
		}
	}
	return factors, left
}

func (p *probe) scaledParent() *probe {
	if i := slices.IndexFunc(p.parents, func(l link) bool { return l.rescaled }); i >= 0 {
		return p.parents[i].probe
	}
	return nil
}

// vetScales takes back each scale that no node has introduced, as an error can look like one by chance. The cut model has
// been given B's operands at B's own scale. It reports whether any operand is still rescaled.
func (s *survey) vetScales(probes []*probe, cut Values) (rescaled bool) {
	for _, p := range probes {
		inherits := p.scaledParent() != nil
		if rescaled = rescaled || inherits; !p.rescaled && !inherits || p.unscaled.Tensor == nil {
			continue
		}
		m, got := p.masking(), numbers(p.unscaled)
		norm, _ := m.size(got)
		local, total := m.squares(numbers(cut[p.a.Name()]), got), m.squares(numbers(s.first.value(p.a)), got)
		if p.localUnscaled = local / cmp.Or(norm, 1); !inherits && local < total/4 {
			p.got, p.total, p.rescaled = p.unscaled, total, false
		}
		rescaled = rescaled || p.rescaled
	}
	return rescaled
}

// traceScales tells a scale that is a fault from one that a rewrite has introduced and will undo. If A's operators
// give B's result from B's operands as they are, nothing undoes it, and the error is owed to where the scale began.
func traceScales(probes []*probe) {
	for _, p := range probes {
		origin := p.scaledParent()
		if origin == nil || p.unscaled.Tensor == nil || p.localUnscaled >= p.relative(p.local)/4 {
			continue
		}
		for origin.localUnscaled <= slight && origin.scaledParent() != nil {
			origin = origin.scaledParent()
		}
		p.owedTo, origin.misscaled = origin, origin.misscaled || p.relative(p.local) > 1e-8
	}
}
