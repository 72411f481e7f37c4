package rules_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/onnxtool/onnxtool/internal/modeltest"
	"github.com/onnxtool/onnxtool/internal/ruletest"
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
			if ruletest.SameResults(t, before, after) > 0 {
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
