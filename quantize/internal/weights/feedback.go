package weights

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/onnxtool/onnxtool/quantize/internal/matrix"
)

// panelColumns is how many columns are rounded together.
const panelColumns = 1024

// A column tries scales until it has rounded trialTerms weights. They are wider than its first by up to trialStretch.
const (
	trialTerms   = 512
	mostTrials   = 32
	trialStretch = 0.08
)

// feedBack chooses the scales of a site's layers, and rounds their weights.
func (r *rounder) feedBack(ctx context.Context, s *site, layers []*layer) error {
	if !s.measured() {
		for _, l := range layers {
			l.chooseScales(nil)
			l.roundToNearest()
		}
		return nil
	}
	means, power := s.averages(s.sums), s.averages(s.squares)
	// Where the bias takes out the mean error, only what varies counts.
	centred := !slices.ContainsFunc(layers, func(l *layer) bool { return !l.correctsBias() })
	for _, l := range layers {
		if l.chooseScales(power); l.correctsBias() {
			l.drift = make([]float64, l.Channels)
		}
	}
	for _, part := range s.parts {
		f := &feedback{part: part, means: means[part.group*layers[0].Depth:][part.first:part.end]}
		if err := r.factor(ctx, s, f, centred); err != nil {
			return err
		}
		for _, l := range layers {
			if err := r.roundPart(ctx, l, f); err != nil {
				return err
			}
		}
	}
	return nil
}

// A feedback says how the terms of a part make up for each other's errors.
type feedback struct {
	part
	means  []float32     // of the terms
	order  []int         // the terms as they are rounded, the strongest first
	shares matrix.Matrix // shares[j][i] is how much of the error of the j-th the i-th takes over
	costs  []float32     // of a unit of error that the i-th leaves
}

// factor fills in the order, shares and costs.
func (r *rounder) factor(ctx context.Context, s *site, f *feedback, centred bool) error {
	centre := make([]float32, len(f.means))
	if centred {
		centre = f.means
	}
	gram, err := r.gram(ctx, s, f.part, centre)
	if err != nil {
		return err
	}
	n := gram.Rows
	power, weakest := make([]float32, n), make([]int, n)
	for i := range n {
		power[i], weakest[i] = gram.Row(i)[i], i
	}
	slices.SortStableFunc(weakest, func(a, b int) int { return cmp.Compare(power[a], power[b]) })

	// Damping keeps the errors from hiding in directions that these rows happen to lack. The fewer rows, the more of those.
	share := 0.003 + 0.06*float32(n)/float32(s.rows)
	typical := max(power[weakest[n/2]], power[weakest[n-1]]*1e-6, 1e-20)
	damping, factor := make([]float32, n), matrix.New(n, n)
	for i, term := range weakest {
		from, to := gram.Row(term), factor.Row(i)
		for j := i; j < n; j++ {
			to[j] = from[weakest[j]]
		}
		damping[i] = share * (power[term] + typical)
		to[i] += damping[i]
	}
	if err := r.engine.Cholesky(ctx, factor, damping); err != nil {
		return err
	}

	// Row i of the factor ties a term to the stronger ones, so the rounding goes through it backwards.
	f.order, f.shares, f.costs = weakest, gram, make([]float32, n)
	slices.Reverse(f.order)
	for i := range n {
		row := factor.Row(n - 1 - i)
		pivot := row[n-1-i]
		f.costs[i] = pivot * pivot
		for j := range i {
			f.shares.Row(j)[i] = row[n-1-j] / pivot
		}
	}
	return nil
}

// roundPart rounds a part of a layer's rows, in panels of columns.
func (r *rounder) roundPart(ctx context.Context, l *layer, f *feedback) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	trials := l.trials()
	count := (l.Columns*trials + panelColumns - 1) / panelColumns
	for i := range count {
		p := &panel{layer: l, feedback: f, left: i * l.Columns / count, right: (i + 1) * l.Columns / count, trials: trials}
		group.Go(func() error { return p.round(ctx, r.engine) })
	}
	return group.Wait()
}

// trials returns how many scales each column tries. The error of a short sum rests on a few roundings,
// so that one scale can be much luckier than the next; that of a long one evens out.
func (l *layer) trials() int {
	if !l.ownsScales() {
		return 1
	}
	return min(max(trialTerms/l.Depth, 1), mostTrials)
}

// A panel is the columns from left up to right of a part, each repeated for its trials.
type panel struct {
	layer       *layer
	feedback    *feedback
	left, right int
	trials      int
}

func (p *panel) round(ctx context.Context, engine *matrix.Engine) error {
	l, f := p.layer, p.feedback
	width := (p.right - p.left) * p.trials
	// Each row of misses holds first what earlier terms pass on to it, and then its own error. Weights become integers.
	weights, misses := p.gather(), matrix.New(len(f.order), width)
	scales, losses, drifts := p.scales(), make([]float32, width), make([]float32, width)
	_, blockRows := l.blocks()
	err := engine.Substitute(ctx, misses, f.shares, func(i int) {
		term, cost, least, most := f.order[i], f.costs[i], l.least, l.most
		row, miss, mean := weights.Row(i), misses.Row(i), f.means[term]
		for j, scale := range scales.Row((f.first + term) / blockRows) {
			weight := row[j]
			target := weight + miss[j]
			row[j] = nearest(target/scale, least, most)
			real := row[j] * scale
			miss[j] = real - weight
			losses[j] += cost * (real - target) * (real - target)
			drifts[j] += mean * (real - weight)
		}
	})
	if err != nil {
		return err
	}
	best := make([]int, p.right-p.left)
	for i := range best {
		tried := losses[i*p.trials:][:p.trials]
		best[i] = i*p.trials + max(0, slices.Index(tried, slices.Min(tried)))
		channel := l.Channel(f.group, p.left+i)
		if p.trials > 1 {
			l.scales[channel] = scales.Row(0)[best[i]]
		}
		if l.drift != nil {
			l.drift[channel] += float64(drifts[best[i]])
		}
	}
	p.inTiles(func(i, left, right int) {
		row, at := weights.Row(i), l.At(f.group, f.first+f.order[i], p.left)
		for column := left; column < right; column++ {
			l.weights[at+column*l.ColumnStep] = row[best[column]]
		}
	})
	return nil
}

// inTiles visits each row of the panel in pieces that keep a transposed weight in the cache.
func (p *panel) inTiles(visit func(i, left, right int)) {
	width := p.right - p.left
	tile := width
	if p.layer.ColumnStep > 1 {
		tile = 16
	}
	for left := 0; left < width; left += tile {
		for i := range p.feedback.order {
			visit(i, left, min(left+tile, width))
		}
	}
}

func (p *panel) gather() matrix.Matrix {
	l, f := p.layer, p.feedback
	weights := matrix.New(len(f.order), (p.right-p.left)*p.trials)
	p.inTiles(func(i, left, right int) {
		row, at := weights.Row(i), l.At(f.group, f.first+f.order[i], p.left)
		for column := left; column < right; column++ {
			for trial := range p.trials {
				row[column*p.trials+trial] = l.weights[at+column*l.ColumnStep]
			}
		}
	})
	return weights
}

// scales returns those of each block of the panel.
func (p *panel) scales() matrix.Matrix {
	l := p.layer
	blocks, _ := l.blocks()
	scales := matrix.New(blocks, (p.right-p.left)*p.trials)
	for block := range blocks {
		for j := range scales.Cols {
			stretch := 1 + trialStretch*float32(j%p.trials)/float32(p.trials)
			scales.Row(block)[j] = stretch * l.scales[block*l.Channels+l.Channel(p.feedback.group, p.left+j/p.trials)]
		}
	}
	return scales
}
