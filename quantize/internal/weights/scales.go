package weights

import (
	"math"
	"slices"
)

// lpbqSteps is the greatest multiple of a channel's scale that a block may have: int4 times 16 just fits int8.
const lpbqSteps = 16

// chooseScales gives the layer scales that span its weights. At 4 bits it then narrows each as far as that lowers
// the error, in which a term counts by its power: the mean square of what it multiplies. Power may be nil.
func (l *layer) chooseScales(power []float32) {
	blocks, _ := l.blocks()
	l.scales = make([]float32, blocks*l.Channels)
	up, down := 1/l.most, 1/l.least
	l.visit(func(weight, scale, _ int) {
		w := l.weights[weight]
		if w*up > l.scales[scale] {
			l.scales[scale] = w * up
		} else if w*down > l.scales[scale] {
			l.scales[scale] = w * down
		}
	})
	if l.Bits == 4 && (l.PerChannel || l.Block > 0) {
		l.narrowScales(power)
	}
	widest := slices.Max(l.scales)
	if widest == 0 {
		widest = 1 / l.most
	}
	for i, scale := range l.scales {
		// Pruned channels are all zero or nearly so, and a chip cannot rescale by a vanishing factor.
		l.scales[i] = max(scale, widest/(1<<20), l.minScale(i%l.Channels), 0x1p-100)
	}
	if l.Block > 0 && l.LPBQ {
		l.alignScales()
	} else if l.Block <= 0 && !l.PerChannel {
		l.scales = slices.Repeat([]float32{slices.Max(l.scales)}, len(l.scales))
	}
}

func (l *layer) minScale(channel int) float32 {
	switch len(l.MinScales) {
	case 0:
		return 0
	case l.Channels:
		return l.MinScales[channel]
	}
	return slices.Max(l.MinScales)
}

func (l *layer) narrowScales(power []float32) {
	shares := [...]float32{1, 0.94, 0.88, 0.82, 0.74, 0.64}
	losses := make([][len(shares)]float32, len(l.scales))
	var inverses [len(shares)]float32
	for i, share := range shares {
		inverses[i] = 1 / share
	}
	l.visit(func(weight, scale, term int) {
		if l.scales[scale] == 0 {
			return
		}
		steps, importance, loss := l.weights[weight]/l.scales[scale], float32(1), &losses[scale]
		if power != nil {
			importance = power[term]
		}
		for i, inverse := range inverses {
			miss := steps - shares[i]*nearest(steps*inverse, l.least, l.most)
			loss[i] += importance * miss * miss
		}
	})
	for i, loss := range losses {
		l.scales[i] *= shares[slices.Index(loss[:], slices.Min(loss[:]))]
	}
}

// alignScales makes the scale of each block a whole multiple of its channel's.
func (l *layer) alignScales() {
	units := make([]float32, l.Channels)
	l.units = units
	for i, scale := range l.scales {
		channel := i % l.Channels
		units[channel] = max(units[channel], scale/lpbqSteps)
	}
	for i, scale := range l.scales {
		unit := units[i%l.Channels]
		// Too small a scale clips, which costs more than too large a one.
		l.scales[i] = unit * float32(min(max(math.Round(float64(scale/unit)+0.2), 1), lpbqSteps))
	}
}
