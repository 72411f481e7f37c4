package live_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func floats(t *testing.T, shape []int64, numbers ...float32) *tensorvalue.Value {
	t.Helper()
	v, err := tensorvalue.New(shape, numbers)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestMeterAddsUpSamplesOfAnySize(t *testing.T) {
	m := live.NewMeter(modeltest.Parse(t, `g (float[n,2] x) => (y) { y = Relu(x) }`).Graph().Outputs()[0])
	for _, err := range []error{
		m.Add("near", floats(t, []int64{2, 2}, 6, 0, 0, 6), floats(t, []int64{2, 2}, 6, 0, 0, 6)),
		m.Add("far", floats(t, []int64{1, 2}, 3, 4), floats(t, []int64{1, 2}, 4, 3)),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	got := m.Accuracy()
	for name, pair := range map[string][2]float64{
		"SQNR": {got.SQNR, 10 * math.Log10(97.0/2)}, "cosine": {got.Cosine, 96.0 / 97}, "top-1": {got.Top1, 2.0 / 3}, "max error": {got.MaxError, 1},
		"worst SQNR": {got.Worst.SQNR, 10 * math.Log10(25.0/2)}, "worst cosine": {got.Worst.Cosine, 24.0 / 25},
	} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-9) {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
	if got.Samples != 2 || got.Rows != 3 || got.Worst.Name != "far" || got.Worst.Index != 1 {
		t.Errorf("got %+v", got)
	}
	if err := m.Add("odd", tensorvalue.Vector[float32](1), tensorvalue.Vector[float32](1, 2)); err == nil || !strings.Contains(err.Error(), "odd: float32[1] became float32[2]") {
		t.Errorf("got %v", err)
	}
}

func TestMeterOnExtremeValues(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, c := range []struct {
		name      string
		want, got *tensorvalue.Value
		says      string
	}{
		{"identical", tensorvalue.Vector(1, nan, inf), tensorvalue.Vector(1, nan, inf), `"sqnr":"Infinity","cosine":1,`},
		{"one NaN", tensorvalue.Vector[float32](1, 2), tensorvalue.Vector(1, nan), `"sqnr":"-Infinity","cosine":0,`},
		{"no signal", tensorvalue.Vector[float32](0), tensorvalue.Vector[float32](1), `"sqnr":"-Infinity","cosine":0,`},
		{"a mask hides no error", tensorvalue.Vector[float32](1, -3e38), tensorvalue.Vector[float32](-1, -3e38), `"cosine":-1,`},
		{"a mask in 16 bits", tensorvalue.Vector(1, -3e38, -inf), tensorvalue.Vector(1, -inf, -65504), `"sqnr":"Infinity"`},
		{"strings", tensorvalue.Vector("a"), tensorvalue.Vector("b"), `"sqnr":"-Infinity"`},
	} {
		var m live.Meter
		if err := m.Add("", c.want, c.got); err != nil {
			t.Fatal(err)
		}
		if text, err := json.Marshal(m.Accuracy()); err != nil || !strings.Contains(string(text), c.says) {
			t.Errorf("%s: got %s, %v", c.name, text, err)
		}
	}
}

func TestTop1AppliesToScores(t *testing.T) {
	for _, c := range []struct {
		body  string
		shape []int64
		rows  int64
	}{
		{"(y) { y = Relu(x) }", []int64{2, 6}, 2},
		{"(y) { y = Relu(x) }", []int64{12, 1}, 0},
		{"(y) { y = Relu(x) }", []int64{2, 6, 1, 1}, 2},
		{"(y) { y = Relu(x) }", []int64{1, 2, 3, 2}, 0},
		{"(logits) { logits = Relu(x) }", []int64{1, 3, 2, 2}, 4},
		{"(y) { y = Softmax<axis=1>(x) }", []int64{1, 3, 4}, 4},
		{"(y) { y = LayerNormalization(x, x) }", []int64{1, 3, 4}, 0},
	} {
		m := live.NewMeter(modeltest.Parse(t, "g (float[] x) => "+c.body).Graph().Outputs()[0])
		v := floats(t, c.shape, make([]float32, 12)...)
		if err := m.Add("", v, v); err != nil || m.Accuracy().Rows != c.rows {
			t.Errorf("%s of %v: %d rows, %v; want %d", c.body, c.shape, m.Accuracy().Rows, err, c.rows)
		}
	}
}
