package live_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/live"
)

func TestVerifyOnTarget(t *testing.T) {
	r := open(t, "qnn")
	verify := func(text string, samples ...live.Tensors) (*live.Comparison, error) {
		t.Helper()
		result, err := fit.Run(t.Context(), parse(text), epcompat.Target{EP: "qnn"}, fit.Options{})
		if err != nil {
			t.Fatal(err)
		}
		c, err := r.VerifyOnTarget(t.Context(), result, live.CompareOptions{Samples: live.SamplesOf(samples...)})
		if result.Confirmed == nil {
			t.Errorf("%s was not confirmed: %v", text, err)
		}
		return c, err
	}
	const square = `g (float[4] x) => (float[4] y) { s = Mul(x, x) y = Sqrt(s) }`
	many := slices.Repeat([]live.Tensors{feed(1, 2, 3, 4)}, 20)
	c, err := verify(square, many...)
	if err != nil || c.Samples+c.Skipped != 20 || c.Execution.Emulated && c.Samples != 8 {
		t.Fatalf("got %+v, %v", c, err)
	}
	many[19] = feed(1, 2, 3, 4000)
	if _, err := verify(square, many...); !errors.As(err, new(*live.VerifyError)) || !strings.Contains(err.Error(), "on qnn") || !strings.Contains(err.Error(), "sample 19") {
		t.Errorf("an overflow gives %v", err)
	}
	if _, err := verify(`g (float[n] x) => (float[n] y) { y = Relu(x) }`, feed(1)); !errors.Is(err, live.ErrUnverifiable) {
		t.Errorf("with nothing placed: %v", err)
	}

	// In 16 bits the two best tie, and the first wins.
	const ranking = `g (float[4] x) => (float[1] best, int64[1] place) <int64[1] k = {1}> { s = Abs(x) best, place = TopK(s, k) }`
	c, err = verify(ranking, feed(1, 2, 1, 2.0001), feed(1, 2.0001, 1, 2))
	if err != nil || !slices.Equal(c.Reordered, []string{"place"}) {
		t.Errorf("near ties give %+v, %v", c, err)
	}
	const rounding = `g (float[4] x) => (float[4] y) { s = Abs(x) whole = Ceil(s) y = Mul(whole, whole) }`
	c, err = verify(rounding, feed(1.5, 2.0001, 1.5, 2.5))
	if err != nil || !slices.Equal(c.Reordered, []string{"y"}) {
		t.Errorf("a rounding at its edge gives %+v, %v", c, err)
	}
	if _, err = verify(rounding, feed(1.5, 2.0001, 1.5, 1000)); !errors.As(err, new(*live.VerifyError)) {
		t.Errorf("an overflow behind a rounding gives %v", err)
	}
}
