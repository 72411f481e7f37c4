package probe

import (
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Bounds on a network, which keep the compiler quick.
const (
	maxWeights  = 5 << 20
	maxElements = 6 << 20  // of one value
	maxComputed = 32 << 20 // of all values
	maxMACs     = 2 << 30
	maxAttempts = 50
)

// Networks draws count networks that a target takes whole. A seed always gives the same, and a smaller count the first of them.
func Networks(target epcompat.Target, count int, seed uint64) ([]Case, error) {
	g := readGrammar(networkRules)
	var cases []Case
	drawn := map[string]int{}
	for i := range count {
		// A stride that is prime spreads the cases of a rule over the round.
		const stride = 7919
		start := g.round[i*stride%len(g.round)]
		drawn[start]++
		for attempt := range maxAttempts {
			c, err := g.draw(start, drawn[start], seed*maxAttempts+uint64(attempt))
			if err != nil {
				continue
			}
			m, err := c.Model()
			if err != nil || !modest(m) {
				continue
			}
			report, err := epcompat.Analyze(m, target, epcompat.Options{SkipRemedies: true})
			if err != nil {
				return nil, err
			}
			if report.Verdict() == epcompat.Whole {
				cases = append(cases, c)
				break
			}
		}
	}
	return cases, nil
}

// isTable reports whether a Gather takes rows from v. Tables may be as large as real ones, as they compile quickly.
func isTable(v *graph.Value) bool {
	reader := pattern.Reader(v)
	if ops.IsDequantize(reader) {
		reader = pattern.Reader(reader.Output(0))
	}
	return reader.Is("Gather") && (v.Constant() != nil || ops.IsDequantized(v) && v.Producer().Input(0).Constant() != nil)
}

// modest reports whether all the shapes of a model agree, and are within the bounds.
func modest(m *graph.Model) bool {
	table, err := facts.Infer(m, facts.Options{})
	if err != nil || len(table.Problems()) > 0 {
		return false
	}
	var weights, computed, macs int64
	for v := range m.Graph().Initializers() {
		if !isTable(v) {
			weights += v.Constant().Len()
		}
	}
	for n := range m.Graph().Nodes() {
		elements, known := table.Of(n.Output(0)).Count().Eval(nil)
		if !known || elements <= 0 || elements > maxElements && !isTable(n.Output(0)) {
			return false
		}
		if !ops.IsQuantizer(n) {
			computed += elements
		}
		own, _ := cost.MACs(n, table).Eval(nil)
		macs += own
	}
	return m.Graph().NumNodes() > 0 && weights <= maxWeights && computed <= maxComputed && macs <= maxMACs
}
