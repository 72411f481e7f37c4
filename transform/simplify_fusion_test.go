package transform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/transform"
)

// encoderLayer is a BERT layer as it is exported before training: its scales are
// ones and its biases zeros, and its mask passes through two Unsqueezes.
func encoderLayer(opset int, dims string) string {
	var weights, nodes strings.Builder
	line := func(format, name string, args ...any) {
		fmt.Fprintf(&nodes, strings.ReplaceAll(format, "$", name)+"\n", args...)
	}
	linear := func(name, x string) {
		fmt.Fprintf(&weights, ", float[4,4] %sw = {%d%s}", name, weights.Len(), strings.Repeat(", 1", 15))
		line("$p = MatMul(%s, $w)  $ = Add($p, zeros)", name, x)
	}
	norm := func(name, x string) {
		line(`$m = ReduceMean<axes = [-1]>(%[1]s)  $d = Sub(%[1]s, $m)  $p = Pow($d, two)  $v = ReduceMean<axes = [-1]>($p)
			$e = Add($v, eps)  $r = Sqrt($e)  $n = Div($d, $r)  $s = Mul($n, ones)  $ = Add($s, zeros)`, name, x)
	}
	if opset < 13 {
		line("ma = Unsqueeze<axes = [1]>(mask)  $ = Unsqueeze<axes = [2]>(ma)", "mb")
	} else {
		line("ma = Unsqueeze(mask, i1)  $ = Unsqueeze(ma, i2)", "mb")
	}
	line("mc = Cast<to = 1>(mb)  md = Sub(one, mc)  $ = Mul(md, low)", "bias")
	norm("h", "x")
	for _, head := range [][2]string{{"q", "1, 3"}, {"k", "3, 1"}, {"v", "1, 3"}} {
		linear(head[0], "h")
		line("$r = Reshape($, heads)  $t = Transpose<perm = [0, 2, %s]>($r)", head[0], head[1])
	}
	line(`qk = MatMul(qt, kt)  scores = Div(qk, root)  masked = Add(scores, bias)  p = Softmax<axis = 3>(masked)
		pv = MatMul(p, vt)  pt = Transpose<perm = [0, 2, 1, 3]>(pv)  $ = Reshape(pt, flat)`, "context")
	linear("o", "context")
	line("$ = Add(o, h)", "skip")
	norm("a", "skip")
	linear("f", "a")
	line("gd = Div(f, root)  ge = Erf(gd)  ga = Add(ge, one)  gm = Mul(f, ga)  gelu = Mul(gm, half)  $ = Sin(gelu)", "y")
	return fmt.Sprintf(`<ir_version: 10, opset_import: ["" : %d]> g (float[%[2]s,4] x, int64[%[2]s] mask) => (float[%[2]s,4] y)
		<float[4] zeros = {0, 0, 0, 0}, float[4] ones = {1, 1, 1, 1}, float one = {1}, float two = {2}, float half = {0.5}, float eps = {1e-12},
		float low = {-10000}, float root = {1.4142135}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64[4] heads = {0, 0, 2, 2}, int64[3] flat = {0, 0, 4}%s>
		{%s}`, opset, dims, &weights, &nodes)
}

func runtimeFusions(t *testing.T, m *graph.Model) map[string]int {
	t.Helper()
	model := ort.Model{Bytes: modeltest.Marshal(t, m, onnxpb.Binary)}
	session, err := orttest.Runtime(t).Load(t.Context(), model, ort.Options{Optimized: true})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	optimized, err := graph.Unmarshal(session.Optimized, onnxpb.Binary)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for n := range optimized.Graph().Nodes() {
		if n.Domain() != "" || n.Is("LayerNormalization") {
			counts[n.Op()]++
		}
	}
	return counts
}

func TestSimplifyLeavesTheRuntimeItsFusions(t *testing.T) {
	for _, opset := range []int{11, 17} {
		for _, dims := range []string{"batch,sequence", "1,8"} {
			before := modeltest.Parse(t, encoderLayer(opset, dims))
			after, _ := simplified(t, before, transform.SimplifyOptions{})
			want, got := runtimeFusions(t, before), runtimeFusions(t, after)
			if len(want) == 0 || opset == 11 && dims != "1,8" && want["Attention"] == 0 { // the one form in which it finds attention
				t.Errorf("opset %d: the runtime finds only %v in the original", opset, want)
			}
			for op, count := range want {
				if got[op] < count {
					t.Errorf("opset %d, dims %s: the runtime finds %v, and before found %v", opset, dims, got, want)
				}
			}
		}
	}
}
