package rewrite_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/rewrite"
)

func parse(text string) *graph.Model {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]>`+text), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	return m
}

func run(m *graph.Model, rule *rewrite.Rule) {
	report, err := rewrite.Run(m, []*rewrite.Rule{rule}, rewrite.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for n := range m.Graph().Nodes() {
		fmt.Println(n.Output(0).Name(), "=", n.Op())
	}
	for _, declined := range report.Declined {
		fmt.Println(declined)
	}
}

// A rule fuses x / (|x| + 1), whichever way round the Add is written.
func Example() {
	x := rewrite.Any()
	softsign := &rewrite.Rule{
		Name:    "softsign",
		Pattern: rewrite.Op("Div", x, rewrite.Op("Add", rewrite.Op("Abs", x), rewrite.Scalar(1))),
		Replace: func(r *rewrite.Rewriter) *graph.Value { return r.Op("Softsign", r.Value(x)) },
	}

	run(parse(`g (float[n] x) => (float[n] y, float[n] z) <float one = {1}> {
		a = Abs(x)
		s = Add(one, a)
		y = Div(x, s)
		z = Div(one, x)
	}`), softsign)
	// Output:
	// y = Softsign
	// z = Div
	// softsign at #1 (Div): input 1 of Div is not the first output of Add
}

// A rule with a condition lowers an operator that a backend lacks. The axes
// become an attribute or an input, as the model's opset wants.
func ExampleRule_condition() {
	x := rewrite.Any()
	lower := &rewrite.Rule{
		Name:    "global-pool",
		Pattern: rewrite.Op("GlobalAveragePool", x),
		When: func(m *rewrite.Match) error {
			if t := m.Type(m.Value(x)); len(t.Shape) != 4 {
				return fmt.Errorf("%s is no image", t)
			}
			return nil
		},
		Replace: func(r *rewrite.Rewriter) *graph.Value {
			return r.With(graph.IntsAttr("axes", 2, 3)).Op("ReduceMean", r.Value(x))
		},
	}

	run(parse(`g (float[n,3,8,8] image, float[n,3,8] sound) => (float[n,3,1,1] y, float[n,3,1] z) {
		y = GlobalAveragePool(image)
		z = GlobalAveragePool(sound)
	}`), lower)
	// Output:
	// y = ReduceMean
	// z = GlobalAveragePool
	// global-pool at #1 (GlobalAveragePool): float32[n,3,8] is no image
}

// A rule reads an attribute, and makes a constant of the input's own type.
func ExampleRewriter_Scalar() {
	x := rewrite.Any()
	lower := &rewrite.Rule{
		Name:    "leaky-relu",
		Pattern: rewrite.Op("LeakyRelu", x),
		Replace: func(r *rewrite.Rewriter) *graph.Value {
			alpha, err := attr.Float(r.Root(), "alpha")
			if err != nil {
				return r.Decline(err)
			}
			return r.Op("PRelu", r.Value(x), r.Scalar(r.Value(x), float64(alpha)))
		},
	}

	run(parse(`g (float16[4] x) => (float16[4] y) { y = LeakyRelu(x) }`), lower)
	// Output: y = PRelu
}

// A condition reads an attribute of an inner node of the pattern.
func ExampleMatch_Node() {
	a, b := rewrite.Any(), rewrite.Any()
	transpose := rewrite.Op("Transpose", b)
	fuse := &rewrite.Rule{
		Name:    "transposed-product",
		Pattern: rewrite.Op("MatMul", a, transpose),
		When: func(m *rewrite.Match) error {
			if perm, _ := attr.Ints(m.Node(transpose), "perm"); !slices.Equal(perm, []int64{1, 0}) {
				return fmt.Errorf("perm is %v", perm)
			}
			return nil
		},
		Replace: func(r *rewrite.Rewriter) *graph.Value {
			return r.With(graph.IntAttr("transB", 1)).Op("Gemm", r.Value(a), r.Value(b))
		},
	}

	run(parse(`g (float[2,3] x, float[4,3] w) => (float[2,4] y) { t = Transpose<perm = [1, 0]>(w) y = MatMul(x, t) }`), fuse)
	// Output: y = Gemm
}
