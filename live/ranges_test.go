package live_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
)

func TestRangesSumUpEachValueOverSamplesOfAnySize(t *testing.T) {
	r := open(t)
	for _, opset := range []int{9, 13, 21} {
		m := modeltest.Parse(t, fmt.Sprintf(`<ir_version: 10, opset_import: ["": %d]> g (float[n] x) => (float[n] y, bool[n] b) {
			inner = Neg(x) y = Relu(inner) whole = Cast<to=7>(inner) half = Cast<to=10>(whole) b = Cast<to=9>(half) }`, opset))
		before := modeltest.Text(t, m)
		got, err := r.MeasureRanges(t.Context(), m, live.SamplesOf(feed(1, -3), feed(), feed(8, 8, 8, 8, 8, 8)), live.RangeOptions{})
		if err != nil {
			t.Fatal(err)
		}
		inner := infer.Range{Min: -8, Max: 3, Typical: 6.5, Faintest: 2, Finite: 8}
		if len(got) != 5 || got["inner"] != inner || got["whole"] != inner || got["half"] != inner || got["x"].Max != 8 || got["y"].Faintest != 1.5 {
			t.Errorf("opset %d gives %+v", opset, got)
		}
		if modeltest.Text(t, m) != before {
			t.Errorf("the model has become\n%s", modeltest.Text(t, m))
		}
	}
}

func TestRangesCountWhatIsNotFiniteApart(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	samples := live.SamplesOf(feed(2), feed(nan, -4, inf, inf, -inf), feed(nan), feed())
	got, err := open(t).MeasureRanges(t.Context(), modeltest.Parse(t, negatedRelu), samples, live.RangeOptions{Values: []string{"inner"}})
	want := infer.Range{Min: -2, Max: 4, Typical: 3, Faintest: 2, Finite: 2, NaNs: 2, PlusInfs: 1, MinusInfs: 2}
	if err != nil || len(got) != 1 || got["inner"] != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestRangesOfAMaskWhoseSumOverflows(t *testing.T) {
	samples := live.SamplesOf(feed(-math.MaxFloat32, -math.MaxFloat32, 0, 0))
	got, err := open(t).MeasureRanges(t.Context(), modeltest.Parse(t, negatedRelu), samples, live.RangeOptions{})
	if x := got["x"]; err != nil || x.Min != -math.MaxFloat32 || x.Typical != math.MaxFloat32/2 || x.NonFinite() != 0 {
		t.Errorf("got %+v, %v", x, err)
	}
}

func TestASampleThatGivesOnlyNaNIsRefused(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n] x) => (float[n] y) { y = Sqrt(x) }`)
	for want, samples := range map[bool]live.Samples{true: live.SamplesOf(feed(1), feed(-1, -2)), false: live.SamplesOf(feed(1, -1))} {
		if _, err := open(t).MeasureRanges(t.Context(), m, samples, live.RangeOptions{}); (err != nil && strings.Contains(err.Error(), "only NaN")) != want {
			t.Errorf("got %v", err)
		}
	}
}

func TestRangesOfAnUnknownValueAreRefused(t *testing.T) {
	_, err := open(t).MeasureRanges(t.Context(), modeltest.Parse(t, negatedRelu), live.SamplesOf(feed(1)), live.RangeOptions{Values: []string{"iner"}})
	if err == nil || !strings.Contains(err.Error(), `"inner"`) {
		t.Errorf("got %v", err)
	}
}

func TestRangesOfScalarsEmptyMatricesAndOtherShapes(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n] x) => (float[?,?] y, float top) <int64[1] zero = {0}, int64[1] one = {1}> {
		column = Unsqueeze(x, one)  row = Transpose(column)  y = Slice(row, zero, zero)  top = ReduceMax<keepdims = 0>(row) }`)
	got, err := open(t).MeasureRanges(t.Context(), m, live.SamplesOf(feed(-3, -1)), live.RangeOptions{})
	top := infer.Range{Min: -1, Max: -1, Typical: 1, Faintest: 1, Finite: 1}
	if err != nil || len(got) != 5 || got["row"] != got["x"] || got["row"].Min != -3 || got["y"] != (infer.Range{}) || got["top"] != top {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRangesOfFixedSizesKeepTheirValuesApart(t *testing.T) {
	m := modeltest.Parse(t, `g (float[2] x) => (float[4] y) { inner = Neg(x) y = Concat<axis=0>(inner, inner) }`)
	inf := float32(math.Inf(1))
	for last, want := range map[float32]infer.Range{
		6:   {Min: -6, Max: 3, Typical: 3, Faintest: 2, Finite: 8},
		inf: {Min: -2, Max: 3, Typical: 2, Faintest: 2, Finite: 6, MinusInfs: 2},
	} {
		got, err := open(t).MeasureRanges(t.Context(), m, live.SamplesOf(feed(1, -3), feed(2, last)), live.RangeOptions{})
		if err != nil || got["y"] != want || got["x"].Min != -3 || got["inner"].Finite != want.Finite/2 {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}
