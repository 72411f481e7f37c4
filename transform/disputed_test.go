package transform_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/transform"
)

// ONNX infers a side of 4 for this pool, and ONNX Runtime computes 3.
func TestDisputedSizesAreNotStored(t *testing.T) {
	for name, change := range map[string]func(m *graph.Model) (*graph.Model, error){
		"store": func(m *graph.Model) (*graph.Model, error) {
			_, err := transform.StoreShapes(m)
			return m, err
		},
		"fix": func(m *graph.Model) (*graph.Model, error) {
			return m, transform.FixShapes(m, transform.ShapeOptions{Dims: map[string]int64{"n": 2}})
		},
		"free": func(m *graph.Model) (*graph.Model, error) {
			_, err := transform.MakeDynamic(m, []transform.DynamicAxis{{Name: "b"}})
			return m, err
		},
		"add output": func(m *graph.Model) (*graph.Model, error) { return m, transform.AddOutput(m, "p", graph.Type{}) },
		"extract": func(m *graph.Model) (*graph.Model, error) {
			return transform.Extract(m, transform.ExtractOptions{Outputs: []string{"p"}})
		},
	} {
		m, err := change(modeltest.Parse(t, `<ir_version: 8, opset_import: ["": 17]> g (float[n,1,5,5] x) => (float[?,?,?,?] y) {
			p = AveragePool<ceil_mode = 1, kernel_shape = [2,2], strides = [2,2], pads = [1,1,1,1]>(x)  y = Relu(p) }`))
		if err != nil {
			t.Fatal(name, err)
		}
		for v := range m.Graph().Values() {
			if shape := v.Type().Shape; v.Producer() != nil && len(shape) == 4 && shape[3] != (graph.Dim{}) {
				t.Errorf("%s: %s is declared as %s", name, v.Name(), v.Type())
			}
		}
	}
}
