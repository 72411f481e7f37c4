package fit_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
)

var seeds = flag.Uint64("seeds", 24, "how many random graphs to try")

func TestRandomGraphsKeepTheirResults(t *testing.T) {
	targets := []epcompat.Target{qnn, {EP: "coreml"}, {EP: "nnapi"}, {EP: "webgpu"}}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := randomgraph.New(seed, randomgraph.Options{})
			var o fit.Options
			if seed%3 > 0 {
				o.Dims = usedSizes(c.Model, c.Sizes[0])
			}
			r, err := fit.Run(t.Context(), c.Model, targets[seed%uint64(len(targets))], o)
			if err != nil {
				t.Fatal(err)
			}
			checkSame(t, c, r.Model)
		})
	}
}

func usedSizes(m *graph.Model, sizes map[string]int64) map[string]int64 {
	used := map[string]int64{}
	for _, name := range facts.DimNames(m) {
		used[name] = sizes[name]
	}
	return used
}

// The lowest limit makes the rule work on nearly every kind of node.
func TestMergingAxesEverywhereKeepsResults(t *testing.T) {
	all := cure.All()
	merge := all[slices.IndexFunc(all, func(c *cure.Cure) bool { return c.Name == "merge-axes" })]
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := randomgraph.New(seed, randomgraph.Options{Static: true, ExposeAll: true})
			e, err := edit.New(c.Model.Clone(), facts.Options{Proven: true})
			if err == nil {
				_, err = merge.Apply(e, cure.Case{Nodes: slices.Collect(e.Model.Graph().AllNodes()), Variant: merge.Variants - 1})
			}
			if err != nil {
				t.Fatal(err)
			}
			checkSame(t, c, e.Model)
		})
	}
}

func checkSame(t *testing.T, c *randomgraph.Case, after *graph.Model) {
	t.Helper()
	if findings := ruletest.Errors(t, after); findings != nil {
		t.Fatalf("the result is not valid: %v\n%s", findings, modeltest.Text(t, after))
	}
	ruletest.SameResultsOn(t, c.Model, after, c.Inputs(0))
}
