// Package mix chooses the steps that get more bits than the rest.
//
// Rounding errors at different places are nearly independent, so the outputs' noise is the sum of what each
// 8-bit edge causes alone. An edge is clean once both of its steps are wide. Steps are widened in the order
// of the noise that they remove for what they cost.
package mix

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
)

// A Mixer widens a plan.
type Mixer struct {
	layout *qdq.Layout
	start  qdq.Plan
	pinned map[*qdq.Step]bool
	edges  []edge
	around map[*qdq.Step][]*edge
	// reads is each product's share of the activations that products read, and cost each step's of the time.
	reads, cost map[*qdq.Step]float64
}

type edge struct {
	qdq.Edge
	noise float64 // at the outputs, as a share of their signal
}

// New returns a mixer that leaves the pinned steps as the plan has them. Measure or Guess must come next.
func New(l *qdq.Layout, start qdq.Plan, pinned map[*qdq.Step]bool) *Mixer {
	m := &Mixer{layout: l, start: start, pinned: pinned, around: map[*qdq.Step][]*edge{}, reads: map[*qdq.Step]float64{}, cost: map[*qdq.Step]float64{}}
	for _, e := range l.Edges() {
		m.edges = append(m.edges, edge{Edge: e})
	}
	for i := range m.edges {
		e := &m.edges[i]
		m.around[e.From], m.around[e.To] = append(m.around[e.From], e), append(m.around[e.To], e)
	}
	m.price()
	return m
}

// price takes products to cost ten times what all other steps do.
func (m *Mixer) price() {
	const others = 0.1
	var reads, macs, elements float64
	for _, s := range m.layout.Steps {
		if !ops.IsWeighted(s.Node) {
			m.cost[s.Leader] += m.layout.Elements(s.Node.Output(0))
			elements += m.layout.Elements(s.Node.Output(0))
			continue
		}
		for _, v := range s.Node.Inputs()[:2] {
			if v.Constant() == nil {
				m.reads[s] += m.layout.Elements(v)
			}
		}
		reads, macs = reads+m.reads[s], macs+m.macs(s)
	}
	for _, s := range m.layout.Leaders() {
		if m.cost[s] *= others / max(elements, 1); ops.IsWeighted(s.Node) {
			m.reads[s] /= max(reads, 1)
			m.cost[s] = (3*m.reads[s] + m.macs(s)/max(macs, 1)) / 4
		}
	}
}

// depth returns about how many terms each sum of a product has.
func (m *Mixer) depth(s *qdq.Step) float64 {
	n, e := s.Node, m.layout.Editor
	dims, axis := e.Dims(n.Input(0)), e.Rank(n.Input(0))-1
	if n.Is("Conv", "ConvTranspose") {
		dims, axis = e.Dims(n.Input(1)), 0
	}
	if len(dims) == 0 {
		return 1
	}
	size, fixed := dims[axis].Int()
	switch {
	case !fixed || size == 0:
		return 1
	case n.Is("Conv", "ConvTranspose"):
		return m.layout.Elements(n.Input(1)) / float64(size)
	}
	return float64(size)
}

func (m *Mixer) macs(s *qdq.Step) float64 {
	if !ops.IsWeighted(s.Node) {
		return 0
	}
	return m.depth(s) * m.layout.Elements(s.Node.Output(0))
}

// Guess takes each edge's noise at the outputs to be what it is at the edge, and runs nothing.
func (m *Mixer) Guess() {
	for i, e := range m.edges {
		if typical := m.layout.Typical(e.Value); typical > 0 {
			steps := typical / e.Narrow.Scale
			m.edges[i].noise = min(1/(12*steps*steps), ruinous)
		}
	}
}

// A move widens the activations of some steps, or the weights of one.
type move struct {
	steps       []*qdq.Step
	weights     int // the new width, or 0
	gain        float64
	cost, reads float64
}

func (v move) worth() float64 { return v.gain / max(v.cost, 1e-9) }

func (v move) apply(plan qdq.Plan) {
	for _, s := range v.steps {
		p := plan[s]
		plan[s] = qdq.Precision{Weights: cmp.Or(v.weights, p.Weights), Activations: max(p.Activations, 16)}
	}
}

func isProduct(s *qdq.Step) bool { return s != nil && ops.IsWeighted(s.Node) }

func isNarrow(plan qdq.Plan, s *qdq.Step) bool { return s != nil && plan[s].Activations == 8 }

func (m *Mixer) noise(plan qdq.Plan) (sum float64) {
	for _, e := range m.edges {
		if isNarrow(plan, e.From) || isNarrow(plan, e.To) {
			sum += e.noise
		}
	}
	return sum
}

// best returns the move of the greatest worth that reads no more than its room, or one without steps.
func (m *Mixer) best(plan qdq.Plan, room float64) (best move) {
	consider := func(steps ...*qdq.Step) {
		if v := m.move(plan, steps); v.gain > 0 && v.reads <= room && v.worth() > best.worth() {
			best = v
		}
	}
	for _, e := range m.edges {
		consider(e.From, e.To)
	}
	// A product is often worth widening only for its input and its result together.
	for _, s := range m.layout.Leaders() {
		if ops.IsWeighted(s.Node) && isNarrow(plan, s) {
			steps := []*qdq.Step{s}
			for _, e := range m.around[s] {
				steps = append(steps, e.From, e.To)
			}
			consider(slices.DeleteFunc(steps, func(other *qdq.Step) bool { return other != s && isProduct(other) })...)
		}
	}
	return best
}

func (m *Mixer) move(plan qdq.Plan, steps []*qdq.Step) (v move) {
	for _, s := range steps {
		if isNarrow(plan, s) && !m.pinned[s] && !slices.Contains(v.steps, s) {
			v.steps, v.cost, v.reads = append(v.steps, s), v.cost+m.cost[s], v.reads+m.reads[s]
		}
	}
	stays := func(s *qdq.Step) bool { return isNarrow(plan, s) && !slices.Contains(v.steps, s) }
	for _, s := range v.steps {
		for _, e := range m.around[s] {
			if once := e.From == s || !slices.Contains(v.steps, e.From); once && !stays(e.From) && !stays(e.To) {
				v.gain += e.noise
			}
		}
	}
	return v
}

// Few returns the plan with 16 bits for the steps that need them. At least three quarters of what products read keep 8.
func (m *Mixer) Few() qdq.Plan {
	const (
		enough = 1e-3 // 30 dB
		// A move must remove this share of the noise for each share of the time that it takes.
		leastWorth = 0.5
	)
	plan, room := maps.Clone(m.start), 0.245
	for _, s := range m.layout.Leaders() {
		if !isNarrow(plan, s) {
			room -= m.reads[s]
		}
	}
	for noise := m.noise(plan); noise > enough; noise = m.noise(plan) {
		v := m.best(plan, max(room, 0))
		if v.worth() < leastWorth*noise {
			break
		}
		v.apply(plan)
		room -= v.reads
	}
	return plan
}

// A Ladder is a series of ever wider plans.
type Ladder struct {
	start qdq.Plan
	moves []move
}

// Len counts the plans. The first is the mixer's own, and the last is the widest.
func (l Ladder) Len() int { return len(l.moves) + 1 }

// Plan returns one of them.
func (l Ladder) Plan(i int) qdq.Plan {
	plan := maps.Clone(l.start)
	for _, v := range l.moves[:i] {
		v.apply(plan)
	}
	return plan
}

// Ladder widens the activations, and then the weights: from 4 bits to 8, and from 8 to 16 where the target has that.
func (m *Mixer) Ladder(weights qdq.Weights) Ladder {
	l, plan := Ladder{start: m.start}, maps.Clone(m.start)
	add := func(v move) {
		v.apply(plan)
		l.moves = append(l.moves, v)
	}
	for v := m.best(plan, 2); v.steps != nil; v = m.best(plan, 2) {
		add(v)
	}
	if rest := m.move(plan, m.layout.Leaders()); rest.steps != nil {
		add(rest)
	}
	for _, bits := range []int{8, 16, qdq.Float} {
		if bits == qdq.Float && m.layout.HasWide() {
			break
		}
		for _, v := range m.weightMoves(plan, bits, weights) {
			add(v)
		}
	}
	return l
}

// weightMoves lists the steps whose weights can be widened to bits, those first that remove most noise for their size.
func (m *Mixer) weightMoves(plan qdq.Plan, bits int, weights qdq.Weights) (moves []move) {
	for _, s := range m.layout.Leaders() {
		wider := qdq.Plan{s: {Weights: bits}}
		if now := m.layout.WeightBits(plan, s); m.pinned[s] || now == 0 || now >= m.layout.WeightBits(wider, s) {
			continue
		}
		// An error in the result matters as much, whether weights or the result's own rounding have caused it.
		v := move{steps: []*qdq.Step{s}, weights: bits, cost: m.layout.Elements(s.Node.Input(1))}
		step := m.layout.Typical(s.Node.Input(0)) * weights.Step(s, m.layout.WeightBits(m.start, s))
		for _, e := range m.around[s] {
			if e.From == s || m.layout.StepOf(s.Results()[0]) == nil {
				v.gain += e.noise * m.depth(s) * step * step / (e.Narrow.Scale * e.Narrow.Scale)
			}
		}
		moves = append(moves, v)
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(b.worth(), a.worth()) })
	return moves
}
