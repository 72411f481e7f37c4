package matrix

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
)

func start(t *testing.T) *Engine {
	t.Helper()
	e, err := Start(t.Context(), quantest.Runtime(t))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func random(rows, cols int) Matrix {
	m, source := New(rows, cols), rand.New(rand.NewPCG(1, 2))
	for i := range m.data {
		m.data[i] = float32(source.NormFloat64())
	}
	return m
}

func dot(a Matrix, i int, b Matrix, j, terms int) (sum float64) {
	for k := range terms {
		sum += float64(a.Row(k)[i]) * float64(b.Row(k)[j])
	}
	return sum
}

// The largest size has products both for the runtime and for Go.
var sizes = []int{1, 2, 7, 301}

func TestCholeskyFactorsAGramMatrix(t *testing.T) {
	e := start(t)
	for _, n := range sizes {
		x, r := random(2*n+5, n), New(n, n)
		if err := errors.Join(e.AddGram(t.Context(), r, x), e.Cholesky(t.Context(), r, slices.Repeat([]float32{1e-9}, n))); err != nil {
			t.Fatal(err)
		}
		for i := range n {
			for j := i; j < n; j++ {
				if got, want := dot(r, i, r, j, i+1), dot(x, i, x, j, x.Rows); !(math.Abs(got-want) < 1e-4*float64(x.Rows)) {
					t.Fatalf("size %d: element %d, %d is %v, want %v", n, i, j, got, want)
				}
			}
		}
	}
}

func TestSubstituteSettlesARowAfterAllBeforeIt(t *testing.T) {
	e := start(t)
	for _, n := range sizes {
		shares, settled, m := random(n, n), random(n, 90), New(n, 90)
		count := 0
		err := e.Substitute(t.Context(), m, shares, func(i int) {
			for j, got := range m.Row(i) {
				if want := -dot(shares, i, settled, j, i); !(math.Abs(float64(got)-want) < 1e-2) {
					t.Fatalf("size %d: element %d, %d is %v, want %v", n, i, j, got, want)
				}
			}
			copy(m.Row(i), settled.Row(i))
			count++
		})
		if err != nil || count != n {
			t.Errorf("settled %d of %d rows: %v", count, n, err)
		}
	}
}
