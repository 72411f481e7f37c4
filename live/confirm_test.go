package live_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
)

// summarise gives a report's placements, causes and disagreements on one line.
func summarise(r *epcompat.Report, disagreements []live.Disagreement) string {
	words := []string{string(r.Verdict())}
	for _, n := range r.Nodes {
		words = append(words, fmt.Sprintf("%s%d", n.Placement, n.Partition))
	}
	for _, c := range r.Causes {
		words = append(words, "["+c.Code+"]")
	}
	for _, d := range disagreements {
		words = append(words, "("+d.Predicted+" > "+d.Actual+")")
	}
	return strings.Join(append(words, fmt.Sprint(len(r.Boundaries), " copies")), " ")
}

func TestConfirm(t *testing.T) {
	const (
		split = `g (float[1,8] x) => (float[1,8] y) { r = Relu(x) e = Erf(r) y = Neg(e) }`
		chain = `g (float[n,8] x) => (float[n,8] y) { r = Relu(x) y = Neg(r) }`
	)
	allTaken := func(r *epcompat.Report) {
		r.Partitions, r.Causes, r.Boundaries = 1, nil, nil
		for i, n := range r.Nodes {
			r.Nodes[i] = epcompat.Node{Node: n.Node, Placement: epcompat.OnEP, EP: "qnn", Partition: 1}
		}
	}
	r := open(t, "qnn")
	for _, c := range []struct {
		name, text string
		spoil      func(*epcompat.Report)
		dims       map[string]int64 // which the prediction does not know
		want       string
	}{
		{name: "right", text: split, want: "split ep1 cpu0 ep2 [no-builder] 2 copies"},
		{name: "too hopeful", text: split, spoil: allTaken,
			want: "split ep1 cpu0 ep2 [unforeseen] (1 partition > 2 partitions) (qnn > cpu) 2 copies"},
		{name: "too gloomy", text: chain, dims: map[string]int64{"n": 1},
			want: "whole ep1 ep1 (0 partitions > 1 partition) (cpu > qnn) (cpu > qnn) 0 copies"},
		{name: "fused", text: `g (float[1,1] x) => (float[1,2] y) <float[1,2] w = {1, 2}, float[2] b = {3, 4}> { m = MatMul(x, w) y = Add(m, b) }`,
			want: "whole ep1 ep1 0 copies"},
		{name: "only copies are left", text: `g (uint8[1,8] x) => (uint8[1,8] y) <float s = {0.1}, uint8 z = {0}> {
			d = DequantizeLinear(x, s, z) a = Add(d, d) y = QuantizeLinear(a, s, z) }`, want: "whole ep1 ep1 ep1 0 copies"},
		{name: "function", text: `<ir_version: 10, opset_import: ["": 21, "local": 1]> g (float[2] x) => (float[2] y) { y = local.F(x) }
			<domain: "local", opset_import: ["": 21]> F (a) => (b) { b = Neg(a) }`, want: "whole ep1 0 copies"},
		{name: "failure", text: `g (float[2] x) => (float[2] y) { [twin] a = Neg(x) [twin] y = Relu(a) }`,
			spoil: func(r *epcompat.Report) { allTaken(r); r.Loads = epcompat.Yes },
			want:  "will-not-load ep1 ep1 [load-failure] (loads > does not load) 0 copies"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := modeltest.Parse(t, c.text)
			predicted, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn"}, epcompat.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if c.spoil != nil {
				c.spoil(predicted)
			}
			before := summarise(predicted, nil)
			actual, err := r.Confirm(t.Context(), m, predicted, live.ConfirmOptions{Dims: c.dims, SkipCompile: true})
			if err != nil {
				t.Fatal(err)
			}
			if got := summarise(actual.Report, actual.Disagreements); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if summarise(predicted, nil) != before {
				t.Error("the prediction was changed")
			}
			if c.name == "too hopeful" && !strings.Contains(actual.Report.Nodes[1].Reason, "supported") {
				t.Errorf("the reason is not the provider's: %q", actual.Report.Nodes[1].Reason)
			}
		})
	}
}
