package transform_test

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/transform"
)

func TestEachHalfKeepsTheCompiledPart(t *testing.T) {
	const main, other = `com.microsoft.EPContext<source = "QNN", ep_cache_context = "compiled">`, `com.microsoft.EPContext<source = "QNN", main_context = 0>`
	split := func(nodes string) (first, second *graph.Model, err error) {
		return transform.Split(modeltest.Parse(t, `g (float[1] x) => (float[1] y) <float[1] h> { `+nodes+` }`), transform.SplitOptions{At: []string{"h"}})
	}
	first, second, err := split(`h = ` + main + `(x) i = ` + other + `(h) y = ` + other + `(i)`)
	if err != nil {
		t.Fatal(err)
	}
	for _, half := range []*graph.Model{first, second} {
		if text := modeltest.Text(t, half); strings.Count(text, `"compiled"`) != 1 {
			t.Errorf("got %s", text)
		}
	}
	if _, _, err := split(`h = ` + main + `(x) i = ` + main + `(h) y = ` + other + `(i)`); err == nil || !strings.Contains(err.Error(), "2 compiled parts") {
		t.Errorf("got %v", err)
	}
}

func TestMergeDoesNotEquatePlaceholderDims(t *testing.T) {
	m, _, err := transform.Merge(
		modeltest.Parse(t, `a (float[None,None] x) => (float[2,None] y) { y = Relu(x) }`),
		modeltest.Parse(t, `b (float[None,None] y) => (float[None,None] z) { z = Relu(y) }`), transform.MergeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if _, fixed := m.Graph().Value("z").Type().Shape[1].Size(); fixed {
		t.Errorf("z is %s", m.Graph().Value("z").Type())
	}
}
