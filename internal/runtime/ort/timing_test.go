package ort_test

import (
	"slices"
	"testing"
	"time"

	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestTimeInAFork(t *testing.T) {
	r, err := orttest.Runtime(t).Fork(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	model, err := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { y = Neg(x) }`).Marshal(onnxpb.Binary)
	if err != nil {
		t.Fatal(err)
	}
	s, err := r.Load(t.Context(), ort.Model{Bytes: model}, ort.Options{Production: true})
	if err != nil {
		t.Fatal(err)
	}
	x := ort.Tensors(map[string]*tensorvalue.Value{"x": tensorvalue.Vector[float32](1, 2)})
	for budget, want := range map[time.Duration]int{0: 1, time.Hour: 7} {
		times, peak, err := s.Time(t.Context(), x, 7, budget)
		if err != nil || len(times) != want || slices.Min(times) < 0 || s.BaseBytes <= 0 || peak < s.BaseBytes/2 {
			t.Errorf("within %v: %v, %d bytes from %d, %v", budget, times, peak, s.BaseBytes, err)
		}
	}
	if _, _, err := s.Time(t.Context(), nil, 7, time.Hour); err == nil {
		t.Error("it ran without its input")
	}
}
