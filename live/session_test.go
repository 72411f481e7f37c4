package live_test

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const negatedRelu = `g (float[n] x) => (float[n] y) { inner = Neg(x) y = Relu(inner) }`

func load(t *testing.T, r *live.Runtime, text string, o live.LoadOptions) *live.Session {
	t.Helper()
	m := modeltest.Parse(t, text)
	before := modeltest.Text(t, m)
	s, err := r.Load(t.Context(), m, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	if after := modeltest.Text(t, m); after != before {
		t.Errorf("Load changed the model to\n%s", after)
	}
	return s
}

func feed(numbers ...float32) live.Tensors { return live.Tensors{"x": tensorvalue.Vector(numbers...)} }

func TestSessionsRunManyTimesSideBySide(t *testing.T) {
	r := open(t)
	outer := load(t, r, negatedRelu, live.LoadOptions{})
	inner := load(t, r, negatedRelu, live.LoadOptions{Values: []string{"inner", "x", "inner"}, Unoptimized: true})
	if _, err := outer.Run(t.Context(), live.Tensors{"x": nil}); err == nil {
		t.Error("the model ran without its input")
	}
	for _, x := range []float32{1, 2, 3} {
		got, err := outer.Run(t.Context(), feed(x, -x))
		if err != nil || len(got) != 1 || !got["y"].Equal(tensorvalue.Vector(0, x)) {
			t.Errorf("outputs: got %v, %v", got, err)
		}
		got, err = inner.Run(t.Context(), feed(x))
		if err != nil || len(got) != 2 || !got["inner"].Equal(tensorvalue.Vector(-x)) || !got["x"].Equal(tensorvalue.Vector(x)) {
			t.Errorf("inner values: got %v, %v", got, err)
		}
	}
	outer.Close()
	if _, err := outer.Run(t.Context(), feed(1)); err == nil {
		t.Error("a closed session ran")
	}
	_, err := r.Load(t.Context(), modeltest.Parse(t, negatedRelu), live.LoadOptions{Values: []string{"iner"}})
	if err == nil || !strings.Contains(err.Error(), "inner") {
		t.Errorf("a misspelt value gives %v", err)
	}
}

func TestSessionOnATarget(t *testing.T) {
	r, o := open(t, "qnn"), live.LoadOptions{Target: &epcompat.Target{EP: "qnn"}, Values: []string{"inner"}}
	if _, err := r.Load(t.Context(), modeltest.Parse(t, negatedRelu), o); !errors.Is(err, live.ErrNothingPlaced) {
		t.Errorf("with a free dim: got %v", err)
	}
	o.Dims = map[string]int64{"n": 2}
	s := load(t, r, negatedRelu, o)
	got, err := s.Run(t.Context(), feed(1, -2))
	if err != nil || s.Execution().Taken != 2 {
		t.Fatalf("got %v from %+v", err, s.Execution())
	}
	if numbers, _ := got["inner"].Float64s(); max(numbers[0]+1, -1-numbers[0]) > 0.01 {
		t.Errorf("got %v", got)
	}
}

func TestStreamStopsAtTheFirstError(t *testing.T) {
	s := load(t, open(t), negatedRelu, live.LoadOptions{})
	for want, broken := range map[string]error{"sample 1: unexpected EOF": io.ErrUnexpectedEOF, "sample 1: the model does not run": nil} {
		var errs []error
		for _, err := range s.Stream(t.Context(), func(yield func(live.Tensors, error) bool) {
			_ = yield(feed(1), nil) && yield(nil, broken) && yield(feed(2), nil)
		}) {
			errs = append(errs, err)
		}
		if len(errs) != 2 || errs[0] != nil || errs[1] == nil || !strings.HasPrefix(errs[1].Error(), want) {
			t.Errorf("got %v, want %q", errs, want)
		}
	}
}

func TestStreamKeepsNoSample(t *testing.T) {
	const elements, count = 1 << 16, 200 // 150 MB pass in all
	s := load(t, open(t), negatedRelu, live.LoadOptions{Values: []string{"inner", "y"}})
	drawn := 0
	endless := func(yield func(live.Tensors, error) bool) {
		for drawn++; yield(feed(make([]float32, elements)...), nil); drawn++ {
		}
	}
	var heaps []uint64
	for _, err := range s.Stream(t.Context(), endless) {
		if err != nil {
			t.Fatal(err)
		}
		if drawn == 10 || drawn == count {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heaps = append(heaps, stats.HeapAlloc)
		}
		if drawn >= count {
			break
		}
	}
	if len(heaps) != 2 || drawn != count || heaps[1] > heaps[0]+4<<20 {
		t.Errorf("the heap went %v over %d samples", heaps, drawn)
	}
}
