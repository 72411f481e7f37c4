package transform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// wideModel has an input and an output for each node, and one Concat of them all.
func wideModel(t testing.TB, width int) *graph.Model {
	t.Helper()
	var inputs, outputs, nodes, names []string
	for i := range width {
		inputs, outputs = append(inputs, fmt.Sprint("float[1,4] x", i)), append(outputs, fmt.Sprint("float[1,4] y", i))
		nodes, names = append(nodes, fmt.Sprintf("y%d = Relu(x%[1]d)", i)), append(names, fmt.Sprint("y", i))
	}
	return modeltest.Parse(t, fmt.Sprintf("g (%s) => (float[1,?] all, %s) {%s all = Concat<axis = 1>(%s)}",
		strings.Join(inputs, ","), strings.Join(outputs, ","), strings.Join(nodes, " "), strings.Join(names, ",")))
}

func BenchmarkWideModel(b *testing.B) {
	for name, change := range map[string]func(*graph.Model) error{
		"extract": func(m *graph.Model) error {
			_, err := transform.Extract(m, transform.ExtractOptions{Outputs: []string{"y1"}})
			return err
		},
		"fp16": func(m *graph.Model) error {
			_, err := transform.ConvertPrecision(m, tensorvalue.Float16, transform.PrecisionOptions{})
			return err
		},
		"dynamic": func(m *graph.Model) error {
			_, err := transform.MakeDynamic(m, []transform.DynamicAxis{{Name: "batch"}})
			return err
		},
	} {
		for _, width := range []int{2_000, 20_000} {
			m := wideModel(b, width)
			b.Run(fmt.Sprint(name, "/", width), func(b *testing.B) {
				for b.Loop() {
					if err := change(m.Clone()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
