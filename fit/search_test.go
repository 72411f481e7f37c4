package fit

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// Narrowing the Transpose leaves a Cast from int64, and narrowing that Cast would leave another.
func TestACureThatBringsItsProblemBackIsDropped(t *testing.T) {
	m := modeltest.Parse(t, `g (float[4,3] x) => (float[?] y) { i = NonZero(x)  at = Transpose(i)  y = GatherND(x, at) }`)
	s := newSearch(t.Context(), epcompat.Target{EP: "webgpu"}, Options{})
	start, err := s.begin(m)
	if err != nil {
		t.Fatal(err)
	}
	trials := 0
	for _, p := range start.problems {
		s.trialsLeft = maxTrials
		s.treat(start, p, nil)
		trials += maxTrials - s.trialsLeft
	}
	if trials == 0 || trials > 12 {
		t.Errorf("%d problems took %d predictions", len(start.problems), trials)
	}
}

// Core ML takes even less of what the comparison expands to. Curing the Neg, which is far from it, gives no reason to try again.
func TestADeadEndOutlastsAStepElsewhere(t *testing.T) {
	m := modeltest.Parse(t, `g (float[4] x, float[4] v, float[5] w) => (bool[4] y, float[5] z) { y = GreaterOrEqual(x, v)  r = Relu(w)  z = Neg(r) }`)
	s := newSearch(t.Context(), epcompat.Target{EP: "coreml"}, Options{})
	start, err := s.begin(m)
	if err != nil {
		t.Fatal(err)
	}
	treat := func(now *state, op string) *state {
		for _, p := range now.problems {
			if s.trialsLeft = maxTrials; p.in(now.editor.Model)[0].Is(op) {
				return s.treat(now, p, nil)
			}
		}
		t.Fatalf("%s has no problem", op)
		return nil
	}
	if next := treat(start, "GreaterOrEqual"); next == nil || next.score.nearer(start.score) {
		t.Fatal("the comparison is no dead end")
	}
	later := treat(start, "Neg")
	if later == nil || !later.score.better(start.score) {
		t.Fatal("the Neg is not cured")
	}
	if treat(later, "GreaterOrEqual"); len(later.outcomes) > 0 {
		t.Errorf("%d trials were made again", len(later.outcomes))
	}
}
