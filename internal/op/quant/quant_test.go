package quant_test

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func node(t *testing.T, call string) *graph.Node {
	t.Helper()
	m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> g (x, s, z) => (y) { y = `+call+` }`)
	return m.Graph().Outputs()[0].Producer()
}

func TestEachElementGetsItsScale(t *testing.T) {
	for _, c := range []struct {
		call   string
		scale  []int64
		layout quant.Layout
		want   []float32 // the number of the scale of each element of a 2x3 tensor
	}{
		{"DequantizeLinear<axis = 7>(x, s)", nil, quant.PerTensor, []float32{0, 0, 0, 0, 0, 0}},
		{"DequantizeLinear(x, s)", []int64{3}, quant.PerChannel, []float32{0, 1, 2, 0, 1, 2}},
		{"com.microsoft.DequantizeLinear(x, s)", []int64{3}, quant.PerChannel, []float32{0, 1, 2, 0, 1, 2}},
		{"QuantizeLinear<axis = -2>(x, s)", []int64{2}, quant.PerChannel, []float32{0, 0, 0, 1, 1, 1}},
		{"DequantizeLinear<block_size = 2>(x, s)", []int64{2, 2}, quant.PerBlock, []float32{0, 0, 1, 2, 2, 3}},
		{"DequantizeLinear<axis = 0, block_size = 4>(x, s)", []int64{1, 3}, quant.PerBlock, []float32{0, 1, 2, 0, 1, 2}},
	} {
		n := node(t, c.call)
		spread, err := quant.SpreadOf(n, []int64{2, 3}, int(ops.Product(c.scale)))
		if layout := quant.LayoutOf(n, c.scale); err != nil || layout != c.layout || !slices.Equal(spread.ScaleShape, c.scale) {
			t.Fatalf("%s: layout %d, scale of shape %v, error %v", c.call, layout, spread.ScaleShape, err)
		}
		got, numbered := make([]float32, 6), []float32{0, 1, 2, 3}
		spread.Map(got, got, numbered, numbered, func(_, scale, _ float32) float32 { return scale })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.call, got, c.want)
		}
	}
	for _, call := range []string{"QuantizeLinear<axis = 2>(x, s)", "QuantizeLinear<block_size = -1>(x, s)"} {
		if _, err := quant.SpreadOf(node(t, call), []int64{2, 3}, 3); err == nil {
			t.Errorf("%s is accepted", call)
		}
	}
}

func TestTypesAndTheirDefaults(t *testing.T) {
	plain, stating := node(t, "QuantizeLinear(x, s)"), node(t, "QuantizeLinear<output_dtype = 5>(x, s)")
	got := []tensorvalue.Type{
		quant.QuantizedType(plain, tensorvalue.Undefined), quant.QuantizedType(plain, tensorvalue.Int4), quant.QuantizedType(stating, tensorvalue.Undefined),
		quant.DequantizedType(node(t, "DequantizeLinear(x, s)"), tensorvalue.Float16),
	}
	if want := []tensorvalue.Type{tensorvalue.Uint8, tensorvalue.Int4, tensorvalue.Int16, tensorvalue.Float16}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGridNeedsSingleKnownNumbers(t *testing.T) {
	half, three := tensorvalue.Scalar[float32](0.5), tensorvalue.Vector[uint8](3)
	grid := func(call string, scale, zero *tensorvalue.Value) (quant.Grid, bool) {
		n := node(t, call)
		return quant.Of(n).Grid(ops.Given(n, []*tensorvalue.Value{nil, scale, zero}))
	}
	if g, known := grid("QuantizeLinear(x, s, z)", half, three); !known || g.Real(7) != 2 || g.Steps(2) != 7 {
		t.Errorf("got %v, %v", g, known)
	}
	if g, known := grid("QuantizeLinear(x, s)", half, nil); !known || g != (quant.Grid{Scale: 0.5}) {
		t.Errorf("without a zero point: got %v, %v", g, known)
	}
	if _, known := grid("QuantizeLinear(x, s, z)", half, nil); known {
		t.Error("a computed zero point gives a grid")
	}
	if _, known := grid("QuantizeLinear(x, s)", tensorvalue.Vector[float32](1, 2), nil); known {
		t.Error("two scales give a grid")
	}
}

func TestCoveringSpansTheRange(t *testing.T) {
	for elem, zero := range map[tensorvalue.Type]float64{tensorvalue.Uint8: 55, tensorvalue.Int8: -73} {
		g := quant.Covering(elem, -27.5, 100)
		if low, high := g.Span(elem); g.Zero != zero || low != -27.5 || high != 100 {
			t.Errorf("%v: %v spans %v to %v", elem, g, low, high)
		}
	}
	if g := quant.Covering(tensorvalue.Uint8, 0, 0); g != (quant.Grid{Scale: 1}) {
		t.Errorf("an empty range gives %v", g)
	}
}
