package live

import (
	"context"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// probesPerRound bounds the inner values that are in memory at once.
const probesPerRound = 64

// locate walks back from an output that differs to where the difference begins.
// Each round compares a spread of the values that lead to the best find so far.
func (c *comparer) locate(ctx context.Context, outputs []Difference, worst []trial) (*Difference, error) {
	at := slices.IndexFunc(outputs, func(d Difference) bool { return !d.Equal && d.A != nil && d.B != nil })
	if at < 0 {
		return nil, nil
	}
	output := outputs[at]
	trials := worst[at : at+1]
	c.options.Progress.Report("looking for where the difference begins", 0, 0)
	kin := newKinship(c.innerPairs(), c.outputs)
	measured := map[*graph.Value]*Difference{output.A: &output}
	agreed := func(v *graph.Value) bool { return measured[v] != nil && measured[v].Equal }
	for {
		// A difference that reaches the output only through values that agree is not its cause.
		suspects, _ := query.Ancestry([]*graph.Value{output.A}, agreed)
		first, related := &output, kin.related(agreed)
		for _, p := range slices.Backward(kin.pairs) {
			if d := measured[p.a]; d != nil && !d.Equal && suspects[p.a] && related[p.a] {
				first = d
			}
		}
		before, _ := query.Ancestry([]*graph.Value{first.A}, agreed)
		probes := spread(slices.DeleteFunc(slices.Clone(kin.pairs), func(p pair) bool { return !before[p.a] || measured[p.a] != nil }))
		if len(probes) == 0 {
			return first, nil
		}
		differences, err := c.probe(ctx, probes, trials)
		if session.IsRefusal(err) {
			return first, nil // a provider need not be able to show every value
		} else if err != nil {
			return nil, err
		}
		for _, d := range differences {
			measured[d.A] = &d
		}
	}
}

func (c *comparer) probe(ctx context.Context, pairs []pair, trials []trial) ([]Difference, error) {
	trials, err := c.rerun(ctx, pairs, trials)
	if err != nil {
		return nil, err
	}
	return c.measure(ctx, pairs, trials)
}

// innerPairs lists the computed values that have a counterpart, in the order
// in which a computes them.
func (c *comparer) innerPairs() []pair {
	counterpart := c.options.Counterpart
	if counterpart == nil {
		inB := query.ValuesByName(c.b)
		counterpart = func(v *graph.Value) *graph.Value { return inB[v.Name()] }
	}
	nodes, _ := c.a.Graph().Sorted() // the model has run, so it has no cycle
	var pairs []pair
	for _, n := range nodes {
		for _, v := range n.Outputs() {
			if v == nil || n.Is("Constant") || len(c.providers) > 0 && insideUnit(v) {
				continue
			}
			if other := counterpart(v); other != nil && other.Graph() == c.b.Graph() && !other.IsInput() {
				pairs = append(pairs, pair{v, other})
			}
		}
	}
	return pairs
}

// insideUnit reports whether making a value an output would break up an
// operator that a provider takes together with its quantization.
func insideUnit(v *graph.Value) bool {
	return v.Producer().Is("QuantizeLinear") ||
		slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return use.Node.Is("QuantizeLinear") })
}

// spread picks evenly spaced pairs, the last among them.
func spread(pairs []pair) []pair {
	picked := make([]pair, min(len(pairs), probesPerRound))
	for i := range picked {
		picked[i] = pairs[(i+1)*len(pairs)/len(picked)-1]
	}
	return picked
}
