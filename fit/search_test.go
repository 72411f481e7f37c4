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
