package transform_test

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

func TestSimplifyKeepsResultsAtTheEndsOfTheRange(t *testing.T) {
	const conv, gemm = "r = Unsqueeze(x, lead)  c = Conv(r, w%s)  m = Mul(c, s)  y = Flatten(m)", "c = Gemm%s  y = Mul(c, s)"
	for name, c := range map[string]struct{ constants, nodes string }{
		"conv overflows":       {"float[1,1,1] w = {1e35}, float s = {1e6}", fmt.Sprintf(conv, "")},
		"conv underflows":      {"float[1,1,1] w = {1e-35}, float s = {1e-6}", fmt.Sprintf(conv, "")},
		"bias overflows":       {"float[1,1,1] w = {-1e30}, float[1] b = {1e35}, float s = {1e6}", fmt.Sprintf(conv, ", b")},
		"infinite weight":      {"float[1,1,1] w = {inf}, float s = {0}", fmt.Sprintf(conv, "")},
		"terms overflow":       {"float[2,2] w = {1e10,0,-1e10,1}, float s = {1e18}", fmt.Sprintf(gemm, "(x, w)")},
		"one column overflows": {"float[2,2] w = {1,1,1e35,1e35}, float[2] s = {1,1e6}", fmt.Sprintf(gemm, "<transB = 1>(x, w)")},
		"beta overflows":       {"float[2,2] w = {1,0,0,1}, float[2] b = {1e30,1}, float s = {1e-5}", fmt.Sprintf(gemm, "<beta = 1e10>(x, w, b)")},
		"matmul by a quotient": {"float[2,2] w = {1e35,0,0,1}, float s = {1e-6}", "c = MatMul(x, w)  y = Div(c, s)"},
		"batchnorm":            {"float[2] g = {1e30,1}, float[2] z = {0,0}, float s = {1e7}", "c = BatchNormalization(x, g, z, z, z)  y = Mul(c, s)"},
		"factors that cancel": {fmt.Sprintf("float big = {%v}, float small = {%v}", 0x1p100, 0x1p-100),
			"g = HardSigmoid<alpha = 0.16666667>(x)  a = Mul(x, big)  b = Mul(g, small)  y = Mul(a, b)"},
		"sign of zero": {"float zero = {0}", "a = Add(x, zero)  n = Neg(a)  y = Reciprocal(n)"},
	} {
		t.Run(name, func(t *testing.T) {
			before := modeltest.Parse(t, fmt.Sprintf("g (float[1,2] x) => (float[1,2] y) <int64[1] lead = {0}, %s> { %s }", c.constants, c.nodes))
			after, _ := simplified(t, before, transform.SimplifyOptions{})
			for _, op := range []string{"Mul", "Div", "Add"} {
				if strings.Contains(modeltest.Ops(before), op) != strings.Contains(modeltest.Ops(after), op) {
					t.Errorf("%s is gone:\n%s", op, modeltest.Text(t, after))
				}
			}
			for _, pair := range [][]float32{{1e-30, 0}, {1e12, 1e12}, {1e5, float32(math.Copysign(0, -1))}, {float32(math.Inf(1)), 1}} {
				x, _ := tensorvalue.New([]int64{1, 2}, pair)
				ruletest.SameResultsOn(t, before, after, map[string]*tensorvalue.Value{"x": x})
			}
		})
	}
}

func TestSimplifyKeepsShapesBesideAnEmptyInput(t *testing.T) {
	for name, nodes := range map[string]string{
		"0 broadcast with 1":       "s = Add(x, z)  got = Shape(s)  a = Shape(x)  b = Shape(z)  most = Max(a, b)  y = Concat<axis = 0>(got, most)",
		"a computed 0 that copies": "a = Shape(x)  r = Reshape(z, a)  got = Shape(r)  y = Concat<axis = 0>(got, a)",
	} {
		t.Run(name, func(t *testing.T) {
			before := modeltest.Parse(t, "g (float[m] x, float[n] z) => (int64[2] y) {"+nodes+"}")
			after, _ := simplified(t, before, transform.SimplifyOptions{})
			ruletest.SameResultsOn(t, before, after, map[string]*tensorvalue.Value{"x": tensorvalue.Vector[float32](), "z": tensorvalue.Vector[float32](1)})
		})
	}
}

func TestSimplifyIsLinearOnGrowingChains(t *testing.T) {
	for name, c := range map[string]struct{ first, link, last, want string }{
		"insert":          {"SequenceEmpty()", "SequenceInsert(v%d, x)", "ConcatFromSequence<axis = 0>", "Concat"},
		"insert in front": {"SequenceEmpty()", "SequenceInsert(v%d, x, zero)", "ConcatFromSequence<axis = 0>", "Concat"},
		"insert, erase":   {"SequenceConstruct(x, x)", "SequenceErase(w%[1]d)  w%[1]d = SequenceInsert(v%[1]d, x, zero)", "ConcatFromSequence<axis = 0>", "Concat"},
		"read each":       {"SequenceConstruct(x)", "SequenceInsert(v%[1]d, w%[1]d)  w%[1]d = SequenceAt(v%[1]d, zero)", "ConcatFromSequence<axis = 0>", ""},
		"shapes":          {"Shape(x)", "Concat<axis = 0>(v%d, v0)", "Max", ""},
	} {
		t.Run(name, func(t *testing.T) {
			allocated := func(length int) float64 {
				var text strings.Builder
				for i := range length {
					fmt.Fprintf(&text, "v%d = %s\n", i+1, fmt.Sprintf(c.link, i))
				}
				m := modeltest.Parse(t, fmt.Sprintf("g (int64[2] x) => (int64[?] y) <int64 zero = {0}> { v0 = %s %s y = %s(v%d) }", c.first, &text, c.last, length))
				var start, end runtime.MemStats
				runtime.ReadMemStats(&start)
				m, _ = simplified(t, m, transform.SimplifyOptions{})
				if runtime.ReadMemStats(&end); c.want != "" && modeltest.Ops(m) != c.want {
					t.Errorf("left with %.80s", modeltest.Ops(m))
				}
				return float64(end.TotalAlloc - start.TotalAlloc)
			}
			if growth := allocated(4000) / allocated(1000); growth > 6 {
				t.Errorf("four times the nodes take %.1f times the memory", growth)
			}
		})
	}
}
