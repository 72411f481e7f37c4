package probe

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
)

const (
	randomGraphs = 2000
	randomForm   = "seed=%d static=%t"
)

// randomCases returns graphs of which two in three have fixed shapes.
func randomCases() []Case {
	cases := make([]Case, randomGraphs)
	for seed := range cases {
		const opsets = 9 // from 13
		cases[seed] = Case{Random, "Random", "float32", 13 + seed/3%opsets, fmt.Sprintf(randomForm, seed, seed%3 != 0)}
	}
	return cases
}

func (c Case) randomModel() (*graph.Model, error) {
	var seed uint64
	options := randomgraph.Options{Opset: c.Opset}
	if _, err := fmt.Sscanf(c.Form, randomForm, &seed, &options.Static); err != nil {
		return nil, fmt.Errorf("case %s: %w", c, err)
	}
	m := randomgraph.New(seed, options).Model
	for n := range m.Graph().AllNodes() {
		n.SetName(fmt.Sprint(n.Op(), n.ID()))
	}
	return m, nil
}
