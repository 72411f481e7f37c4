package epcompat

import (
	"math"
	"slices"
	"time"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/replay/timing"
)

// A Time is how long the provider's compiler will expect one run to take. It is no measurement
// of a chip, and leaves out the nodes on the CPU. All its figures are microseconds.
type Time struct {
	// Microseconds is Predicted or, if Live, the compiler's own figure.
	Microseconds float64
	Live         bool
	// Chip is the one that the figures are for. If Borrowed, it stands in for Asked, which is of its generation.
	Chip, Asked string
	Borrowed    bool
	// EPVersion is that of the provider whose estimates the prediction was fitted to, which need not be the target's.
	EPVersion string

	// Predicted is the sum of the four parts below, and of the Microseconds of the report's nodes.
	Predicted float64
	Compute   float64 // the operators, with fetching their weights
	Copies    float64 // of values into and out of partitions
	Spills    float64 // of values for which the chip's own memory has no room
	Overhead  float64 // of starting each partition

	// Unpriced lists the nodes that are so marked.
	Unpriced []*graph.Node
}

// Duration returns Microseconds as a duration.
func (t *Time) Duration() time.Duration {
	const longest = math.MaxInt64 / 2
	return time.Duration(min(t.Microseconds*float64(time.Microsecond), longest))
}

// A ModuleTime is the predicted time of a module of the source program, or of all repeats of one, as in "layer.*".
type ModuleTime struct {
	Name         string
	Microseconds float64
	Nodes        []*graph.Node // those that take time
}

// SlowestModules returns up to ten modules that do not overlap, the slowest first.
func (r *Report) SlowestModules() []ModuleTime {
	if r.Time == nil {
		return nil
	}
	var modules []ModuleTime
	for _, load := range summary.HeaviestScopes(func(yield func(*graph.Node, float64) bool) {
		for _, n := range r.Nodes {
			if n.Microseconds > 0 && !yield(n.Node, n.Microseconds/r.Time.Predicted) {
				return
			}
		}
	}) {
		modules = append(modules, ModuleTime{load.Name, load.Share * r.Time.Predicted, load.Nodes})
	}
	return modules
}

// addTime predicts the time, or says why there is none.
func (r *Report) addTime(m *mapping) error {
	if r.Loads == No || r.Partitions == 0 {
		return nil
	}
	tables, err := m.Providers[0].Times()
	switch {
	case err != nil || !m.Providers[0].HasTimes():
		return err
	case len(tables) == 0:
		r.Untimed = "no chip of " + m.Providers[0].SoC + " has estimates"
		return nil
	}
	clock := timing.NewClock(tables)
	t := &Time{Chip: tables[0].Chip, Asked: m.Providers[0].Chip.Name, Borrowed: tables[0].Chip != m.Providers[0].Chip.Name}
	t.EPVersion = m.Providers[0].TimesVersion()
	byID, unpriced, operators := make([]float64, m.file.NodeIDs()), make([]bool, m.file.NodeIDs()), 0
	var latest, payer *graph.Node // most steps have the node of the one before
	timing.Walk(m.Result, tables[0].Memory, func(step *timing.Step) {
		microseconds, priced := clock.Microseconds(step)
		part := &t.Compute
		switch step.Kind {
		case timing.Start:
			part = &t.Overhead
		case timing.Input, timing.Output:
			part = &t.Copies
		case timing.Spill:
			part = &t.Spills
		}
		*part += microseconds
		if priced && step.IsOperator() {
			operators++
		}
		if step.Node != latest {
			latest, payer = step.Node, m.payer(step.Node)
		}
		if payer != nil {
			byID[payer.ID()] += microseconds
			unpriced[payer.ID()] = unpriced[payer.ID()] || !priced
		}
	})
	t.Predicted = t.Compute + t.Copies + t.Spills + t.Overhead
	if t.Microseconds = t.Predicted; operators == 0 || !(t.Predicted > 0 && t.Predicted < math.MaxFloat32) {
		r.Untimed = "nothing on the provider has a price"
		return nil
	}
	for i := range r.Nodes {
		n := &r.Nodes[i]
		if n.Microseconds, n.Unpriced = byID[n.Node.ID()], unpriced[n.Node.ID()]; n.Unpriced {
			t.Unpriced = append(t.Unpriced, n.Node)
		}
	}
	r.Time = t
	return nil
}

// payer returns the node of the file that the time of a final node counts for. For one that the runtime adds,
// such as a Transpose, that is the nearest on the provider that comes after it, or else before it.
func (m *mapping) payer(final *graph.Node) *graph.Node {
	const reach = 8
	reader := func(n *graph.Node) *graph.Node {
		if v := n.Output(0); v != nil && len(v.Uses()) > 0 {
			return v.Uses()[0].Node
		}
		return nil
	}
	maker := func(n *graph.Node) *graph.Node { return n.Input(0).Producer() }
	for _, next := range []func(*graph.Node) *graph.Node{reader, maker} {
		for n, hops := final, 0; n != nil && m.OnFirst(n) && hops < reach; n, hops = next(n), hops+1 {
			if nodes := m.fileNodes(n); len(nodes) > 0 && (n == final || !ops.IsQuantizer(n)) {
				return slices.MaxFunc(nodes, func(a, b *graph.Node) int { return timing.Rank(a) - timing.Rank(b) })
			}
		}
	}
	return nil
}
