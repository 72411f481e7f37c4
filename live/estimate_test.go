package live_test

import (
	"errors"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
)

func TestEstimate(t *testing.T) {
	r := open(t, "qnn")
	estimate := func(body string, target epcompat.Target, rows int64) (*live.Estimate, error) {
		m := modeltest.Parse(t, `g (float[n,256] x) => (float[n,256] y) {`+body+`}`)
		return r.Estimate(t.Context(), m, target, live.EstimateOptions{Dims: map[string]int64{"n": rows}})
	}
	qnn := epcompat.Target{EP: "qnn"}
	one, err := estimate(`y = Tanh(x)`, qnn, 512)
	if err != nil {
		t.Fatal(err)
	}
	if one.Chip != "QCS9100" || !one.Borrowed || one.Partitions != 1 || one.CPUNodes != 0 || one.InputBytes < 512*256 ||
		one.LowerMicroseconds <= 0 || one.Microseconds < one.LowerMicroseconds || one.UpperMicroseconds < one.Microseconds {
		t.Errorf("got %+v", one)
	}
	three, err := estimate(`a = Tanh(x) b = Erf(a) c = Tanh(b) d = Erf(c) y = Tanh(d)`, epcompat.Target{EP: "qnn", SoC: "QCS9100"}, 512)
	if err != nil || three.Borrowed || three.Partitions != 3 || three.CPUNodes != 2 || three.Cycles != 3*one.Cycles {
		t.Errorf("three times %+v gave %+v, %v", one, three, err)
	}
	if _, err := estimate(`y = Erf(x)`, qnn, 1); !errors.Is(err, live.ErrNothingPlaced) {
		t.Errorf("with nothing on the NPU: %v", err)
	}
	for _, target := range []epcompat.Target{{EP: "cpu"}, {EP: "qnn", SoC: "v79"}} {
		if _, err := estimate(`y = Tanh(x)`, target, 1); !errors.Is(err, live.ErrNoEstimate) {
			t.Errorf("%s: %v", target.Label(), err)
		}
	}
}
