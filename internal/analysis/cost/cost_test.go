package cost_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

func tableOf(t testing.TB, text string) *facts.Table {
	t.Helper()
	table, err := facts.Infer(modeltest.Parse(t, text), facts.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestMACs(t *testing.T) {
	for _, c := range [][3]string{
		{"float[n,4,8,8] x, float[6,2,3,3] w", "y = Conv<group=2>(x, w)", "3888 * n"},
		{"float[1,4,5,5] x, float[4,3,2,2] w", "y = ConvTranspose<strides=[2,2]>(x, w)", "1200"},
		{"float[b,s,8] x, float[8,3] w", "y = MatMul(x, w)", "24 * b * s"},
		{"float[8,n] x, float[3,8] w", "y = Gemm<transA=1, transB=1>(x, w)", "24 * n"},
		{"float[2,3,4] x, float[2,4,5] w", `y = Einsum<equation="...ij,...jk->...ik">(x, w)`, "120"},
		{"float[s,1,3] x, float[1,8,3] w, float[1,8,2] r", "y = LSTM<hidden_size=2>(x, w, r)", "40 * s"},
		{"float[1,s,8] x", "y = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x)", "16 * s * s"},
		{"float[1,s,4] x, float[4,12] w", "y = com.microsoft.Attention<num_heads=2>(x, w)", "8 * s * s + 48 * s"},
		{"float[n,32] x, uint8[8,1,16] w, float[8] s", "y = com.microsoft.MatMulNBits<K=32, N=8, block_size=32>(x, w, s)", "256 * n"},
		{"float[n,4] x, float[n,3] p, float[3,8,4] a, float[3,4,8] b", "y = com.microsoft.MoE<k=2>(x, p, a, , b)", "128 * n"},
		{"float[n] x", "y = Relu(x)", "0"},
		{"float[2,2] x, bool c", "y = If(c) <then_branch = a () => (p) { p = MatMul(x, x) }, else_branch = b () => (q) { q = Neg(x) }>", "8"},
		{"float[2,2] x", `n = Constant<value_int=5>() y = Loop(n, , x) <body = b (int64 i, bool c, a) => (c, z) { z = MatMul(a, x) }>`, "40"},
	} {
		table := tableOf(t, "g ("+c[0]+") => (y) { "+c[1]+" }")
		if got := cost.Total(table).MACs.String(); got != c[2] {
			t.Errorf("%s takes %s MACs, want %s", c[1], got, c[2])
		}
	}
}

func TestEachCallHasItsOwnCost(t *testing.T) {
	table := tableOf(t, `<ir_version: 10, opset_import: ["": 21, "local": 1]>
	g (float[2,2] small, float[3,3] large) => (y) { y = local.Twice(small) z = local.Twice(large) }
	<domain: "local", opset_import: ["": 21, "local": 1]>
	Twice (a) => (c) { b = local.Square(a) c = local.Square(b) }
	<domain: "local", opset_import: ["": 21]>
	Square (a) => (c) { k = Constant<value_float=2.0>() b = MatMul(a, a) c = Mul(b, k) }`)
	want := []int64{16, 54}
	for n := range table.Model().Graph().Nodes() {
		if got := cost.Of(n, table).MACs; !got.Is(want[n.Position()]) || got != cost.MACs(n, table) {
			t.Errorf("%s takes %s MACs, want %d", n.Path(), got, want[n.Position()])
		}
	}
}

func TestParametersAndMemory(t *testing.T) {
	table := tableOf(t, `g (float[n,2] x) => (y) <float[2,3] w = {1,2,3,4,5,6}, int64[1] flat = {-1}> {
		a = MatMul(x, w)
		b = MatMul(x, w)
		c = Add(a, b)
		y = Reshape(c, flat)
	}`)
	first, _ := table.Model().FindNode("#0")
	for _, c := range [][3]string{
		{"parameters of a node", cost.Of(first, table).Parameters.String(), "6"},
		{"bytes of a node", cost.Of(first, table).Bytes.String(), "20 * n + 24"},
		{"shared parameters", cost.Total(table).Parameters.String(), "6"},
		{"peak", cost.PeakMemory(table).String(), "36 * n"},
	} {
		if c[1] != c[2] {
			t.Errorf("%s: got %s, want %s", c[0], c[1], c[2])
		}
	}
}

func BenchmarkTotalAndPeak(b *testing.B) {
	table, err := facts.Infer(modeltest.Open(b, testenv.Shared(b, "corpus", "models", "piper-ljspeech.onnx")), facts.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		cost.Total(table)
		cost.PeakMemory(table)
	}
}
