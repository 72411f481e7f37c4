package session_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

func open(t *testing.T, providers ...string) session.Runtime {
	t.Helper()
	return session.Runtime{Runtime: orttest.Runtime(t, providers...)}
}

// describe lists a placement as "provider op origin".
func describe(p *session.Placement) string {
	var lines []string
	for _, g := range p.Groups {
		for _, n := range g.Nodes {
			origin := "new"
			if n.Origin != nil {
				origin = n.Origin.Path()
			}
			if n.Copy {
				origin += " copy"
			}
			lines = append(lines, g.Provider+" "+n.Op+" "+origin)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestPlace(t *testing.T) {
	const dynamic = `g (float[n,8] x) => (float[n,8] y) { e = Erf(x) y = Relu(e) }`
	qnn := []ort.Provider{{Name: "qnn"}}
	r := open(t, "qnn")
	for _, c := range []struct {
		name, text string
		options    session.PlaceOptions
		want       string
	}{
		{"dynamic", dynamic, session.PlaceOptions{Providers: qnn}, "cpu Erf #0; cpu Relu #1"},
		{"dim", dynamic, session.PlaceOptions{Providers: qnn, Dims: map[string]int64{"n": 1}}, "cpu Erf #0; qnn Relu #1"},
		{"shape", dynamic, session.PlaceOptions{Providers: qnn, Shapes: map[string][]int64{"x": {1, 8}}}, "cpu Erf #0; qnn Relu #1"},
		{"fused", `g (float[1,1] x) => (float[1,2] y) <float[1,2] w = {1, 2}, float[2] b = {3, 4}> { m = MatMul(x, w) y = Add(m, b) }`,
			session.PlaceOptions{}, "cpu Gemm #0"},
		{"new layout", `g (float[1,2,4,4] x) => (float[1,2,3,3] y) { y = MaxPool<kernel_shape = [2, 2]>(x) }`,
			session.PlaceOptions{Providers: qnn}, "qnn MaxPool #0; qnn Transpose new; qnn Transpose new"},
		{"copied", `g (uint8[2] x) => (float[2] y, float[2] z) <float s = {1}> { d = DequantizeLinear(x, s) y = Erf(d) z = Neg(d) }`,
			session.PlaceOptions{}, "cpu DequantizeLinear #0; cpu DequantizeLinear #0 copy; cpu Erf #1; cpu Neg #2"},
		{"branch", `g (float[2] x, bool c) => (float[2] y) {
			y = If(c) <then_branch = t () => (float[2] a) { a = Neg(x) }, else_branch = e () => (float[2] b) { b = Abs(x) }>
		}`, session.PlaceOptions{}, "cpu Abs #0/else_branch/#0; cpu If #0; cpu Neg #0/then_branch/#0"},
		{"function", `<ir_version: 10, opset_import: ["": 21, "local": 1]> g (float[2] x) => (float[2] y) { y = local.F(x) }
			<domain: "local", opset_import: ["": 21]> F (a) => (b) { b = Neg(a) }`, session.PlaceOptions{}, "cpu Neg local::F/#0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.options.SkipCompile = true
			p, err := r.Place(t.Context(), modeltest.Parse(t, c.text), c.options)
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(p); got != c.want {
				t.Errorf("got %q %s\nwant %q", got, p.Failure, c.want)
			}
		})
	}
}

func TestPlaceFailure(t *testing.T) {
	r := open(t)
	for text, want := range map[string]string{
		`g (float[2] x) => (float[2] y) { [twin] a = Neg(x) [twin] y = Neg(a) }`:        "(twin)",
		`g (float[2] x, float[3] z) => (float[2] y) { n = Neg(x) [sum] y = Add(n, z) }`: "(sum)",
	} {
		p, err := r.Place(t.Context(), modeltest.Parse(t, text), session.PlaceOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(p.Failure, want) || len(p.Blamed) != 1 {
			t.Errorf("got %q, blaming %v; want %q", p.Failure, p.Blamed, want)
		}
	}
}

func TestPlaceCompiledModel(t *testing.T) {
	compiled := filepath.Join(t.TempDir(), "compiled.onnx")
	source := modeltest.File(t, modeltest.Parse(t, `g (float[1,8] x) => (float[1,8] y) { y = Relu(x) }`))
	if _, err := orttest.Runtime(t, "qnn").Place(t.Context(), ort.Model{Path: source}, ort.Options{
		Providers: []ort.Provider{{Name: "qnn"}},
		Config:    map[string]string{"ep.context_enable": "1", "ep.context_embed_mode": "0", "ep.context_file_path": compiled},
	}); err != nil {
		t.Fatal(err)
	}
	p, err := open(t).Place(t.Context(), modeltest.Open(t, compiled), session.PlaceOptions{Providers: []ort.Provider{{Name: "qnn"}}})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := describe(p), "qnn EPContext #0"; got != want {
		t.Errorf("got %q %s, want %q", got, p.Failure, want)
	}
}

func TestProvidersGetOnlyTheirOwnOptions(t *testing.T) {
	for ep, option := range map[string]string{"nnapi": "use_nchw", "xnnpack": "fp16"} {
		providers, err := session.ProvidersOf(epcompat.Target{EP: ep, Options: map[string]string{option: "1", "threads": "2"}})
		if err != nil {
			t.Fatal(err)
		}
		if got := providers[0].Options; got[option] != "" || got["api_level"] != "" || got["threads"] != "2" {
			t.Errorf("%s: got %v", ep, got)
		}
	}
}
