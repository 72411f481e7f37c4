package ruletest

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// A spy notes a failure in place of the test.
type spy struct {
	testing.TB
	failed bool
}

func (s *spy) Errorf(string, ...any) { s.failed = true }

func TestComparingNothingFails(t *testing.T) {
	runs := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { y = Neg(x) }`)
	refused := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { y = Nonsense(x) }`)
	for name, c := range map[string]struct {
		fails bool
		do    func(testing.TB)
	}{
		"runs":             {false, func(t testing.TB) { SameResults(t, runs, runs) }},
		"refused":          {true, func(t testing.TB) { SameResults(t, refused, runs) }},
		"no feeds":         {true, func(t testing.TB) { SameResultsOn(t, runs, runs) }},
		"allowed":          {false, func(t testing.TB) { SameResultsIfItRuns(t, refused, runs) }},
		"extremes":         {true, func(t testing.TB) { SameOnExtremes(t, refused, runs, Extremes{}) }},
		"extremes allowed": {false, func(t testing.TB) { SameOnExtremes(t, refused, runs, Extremes{MayNotRun: true}) }},
	} {
		s := &spy{TB: t}
		if c.do(s); s.failed != c.fails {
			t.Errorf("%s: failed is %v", name, s.failed)
		}
	}
}
