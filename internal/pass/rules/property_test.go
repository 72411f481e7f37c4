package rules_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
)

var (
	seeds     = flag.Uint64("seeds", 120, "how many random models to try")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first random model")
)

func TestRandomModelsKeepTheirResults(t *testing.T) {
	ran, applied := uint64(0), map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			before := modeltest.Parse(t, randomModel(seed))
			if ruletest.Errors(t, before) != nil {
				return
			}
			after, result := ruletest.Apply(t, before, simplifyRules())
			if _, again := ruletest.Apply(t, after, simplifyRules()); len(again.Steps) > 0 {
				t.Errorf("a second run applies %s:\n%s", again.Steps[0].Rule.Name, modeltest.Text(t, after))
			}
			if ruletest.SameResultsIfItRuns(t, before, after) {
				ran++
				for _, step := range result.Steps {
					applied[step.Rule.Name]++
				}
			}
		})
	}
	t.Logf("%d of %d models ran; rules applied: %v", ran, *seeds, applied)
	if ran > 1 && (ran < *seeds/2 || len(applied) < len(simplifyRules())/2) {
		t.Errorf("only %d models ran, and only %d rules were tried on them", ran, len(applied))
	}
}

func TestExportedShapeArithmeticKeepsItsResults(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds/4; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := randomgraph.New(seed, randomgraph.Options{})
			after, _ := ruletest.Apply(t, c.Model, simplifyRules())
			ruletest.SameResultsOn(t, c.Model, after, c.Inputs(0), c.Inputs(1))
		})
	}
}

// TestBrokenModelsComeToRest rewires random models at random; the rules must neither panic nor loop.
func TestBrokenModelsComeToRest(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds*4; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := modeltest.Parse(t, randomModel(seed))
			damage(m, rand.New(rand.NewPCG(seed, 1)))
			e, err := edit.New(m, facts.Options{Proven: true})
			if err == nil {
				_, err = e.Run(simplifyRules(), edit.RunOptions{})
			}
			if err != nil && !errors.Is(err, graph.ErrCycle) {
				t.Error(err)
			}
		})
	}
}

func damage(m *graph.Model, r *rand.Rand) {
	nodes, values := slices.Collect(m.Graph().AllNodes()), slices.Collect(m.Graph().Values())
	for range 1 + r.IntN(6) {
		n, v := nodes[r.IntN(len(nodes))], values[r.IntN(len(values))]
		switch input := r.IntN(len(n.Inputs()) + 1); r.IntN(8) {
		case 0:
			n.SetInput(input, nil)
		case 1:
			n.SetOp("", nodes[r.IntN(len(nodes))].Op())
		case 2:
			n.SetOutput(0, nil)
		case 3:
			for _, a := range n.Attrs() {
				n.SetAttr(graph.IntsAttr(a.Name(), []int64{-3, 0, 1, 1 << 40}[r.IntN(4):]...))
			}
		case 4:
			m.SetOpset("", 1+r.IntN(28))
		case 5:
			m.Graph().Inputs()[1].SetType(graph.Type{})
		default:
			if p := v.Producer(); p == nil || p.ID() < n.ID() {
				n.SetInput(input, v)
			}
		}
	}
}
