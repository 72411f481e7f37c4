package pattern_test

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// first returns the node that computes "a" in a graph with this body.
func first(t *testing.T, body string) *graph.Node {
	t.Helper()
	return modeltest.Parse(t, "g (float x, float z, float k) => (float y) {"+body+"}").Graph().Value("a").Producer()
}

func results(nodes []*graph.Node, matched bool) string {
	var names []string
	for _, n := range nodes {
		if matched {
			names = append(names, n.Output(0).Name())
		}
	}
	return strings.Join(names, " ")
}

func TestMatchGelu(t *testing.T) {
	const start = "a = Div(x, k) e = Erf(a) o = Add(k, e) "
	for body, want := range map[string]string{
		start + "m = Mul(x, o) y = Mul(m, k)":            "a e o m y",
		start + "h = Mul(k, x) y = Mul(o, h)":            "a e o h y",
		start + "m = Mul(z, o) y = Mul(m, k)":            "",
		start + "h = Mul(k, z) y = Mul(o, h)":            "",
		start + "m = Mul(x, o) y = Mul(m, k) d = Neg(e)": "",
		start + "y = Mul(x, o)":                          "",
	} {
		g, ok := pattern.MatchGelu(first(t, body))
		if got := results(g.Nodes, ok); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestMatchLayerNorm(t *testing.T) {
	const start, spread = "a = ReduceMean(x) d = Sub(x, a) ", " v = ReduceMean(p) e = Add(v, k) r = Sqrt(e) "
	for body, want := range map[string]string{
		start + "p = Pow(d, k)" + spread + "n = Div(d, r) s = Mul(n, k) y = Add(s, k)":     "a d p v e r n s y",
		start + "p = Pow(d, k)" + spread + "y = Div(d, r)":                                 "a d p v e r y",
		start + "t = Sub(x, a) p = Pow(d, k)" + spread + "y = Div(t, r)":                   "a d t p v e r y",
		start + "c = Cast<to=1>(d) p = Pow(c, k)" + spread + "y = Div(d, r)":               "a d c p v e r y",
		start + "p = Pow(d, k)" + spread + "n = Div(d, r) c = Cast<to=1>(n) y = Mul(c, k)": "a d c p v e r n y",
		start + "t = Sub(z, a) p = Pow(d, k)" + spread + "y = Div(t, r)":                   "",
		start + "p = Pow(d, k)" + spread + "y = Div(d, r) u = Neg(r)":                      "",
	} {
		l, ok := pattern.MatchLayerNorm(first(t, body))
		if got := results(l.Nodes(), ok); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}
