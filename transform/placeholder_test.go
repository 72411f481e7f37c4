package transform_test

import (
	"fmt"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

func TestPlaceholderDimsAreNotEqual(t *testing.T) {
	for _, name := range []string{"None", "-1", "?", "unk", "dynamic", "None + 1"} {
		t.Run(name, func(t *testing.T) {
			before := modeltest.Parse(t, `g (float[a,a] x) => (int64[1] h, int64[1] w, float[a,a] y) <int64[1] i = {0}, int64[1] j = {1}> {
				s = Shape(x)  h = Gather(s, i)  w = Gather(s, j)  turned = Concat<axis = 0>(w, h)  y = Reshape(x, turned) }`)
			open := graph.TensorType(tensorvalue.Float32, graph.Named(name), graph.Named(name))
			before.Graph().Value("x").SetType(open)
			before.Graph().Value("y").SetType(open)
			m := before.Clone()
			if _, err := transform.Simplify(m, transform.SimplifyOptions{}); err != nil {
				t.Fatal(err)
			}
			x, _ := tensorvalue.New([]int64{2, 3}, []float32{1, 2, 3, 4, 5, 6})
			ruletest.SameResultsOn(t, before, m, map[string]*tensorvalue.Value{"x": x})
			if !m.Graph().Value("x").Type().Equal(open) || !m.Graph().Value("y").Type().Equal(open) {
				t.Errorf("the names are lost:\n%s", modeltest.Text(t, m))
			}
		})
	}
}

func TestFixingPlaceholderDims(t *testing.T) {
	const model = `g (float[None,None] x, float[None] z) => (float[None] y, int64[1,None] found) { y = Concat<axis = 0>(z, z)  found = NonZero(z) }`
	for want, o := range map[string]transform.ShapeOptions{
		"float32[2,3] float32[None] float32[None] int64[1,None]": {Shapes: map[string][]int64{"x": {2, 3}}},
		"float32[2,2] float32[2] float32[4] int64[1,None]":       {Dims: map[string]int64{"None": 2}},
	} {
		m := modeltest.Parse(t, model)
		err := transform.FixShapes(m, o)
		in, out := m.Graph().Inputs(), m.Graph().Outputs()
		if got := fmt.Sprint(in[0].Type(), in[1].Type(), out[0].Type(), out[1].Type()); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
