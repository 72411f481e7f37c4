package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// plainProducts gives each product its weights as a constant, and leaves a Gemm no more than a bias for each column.
func plainProducts(e *edit.Editor) error {
	unusual := func(n *graph.Node) bool {
		return n.Is("Gemm") && (ops.Float(n, "alpha") != 1 || ops.Int(n, "transA") != 0 ||
			n.Input(2) != nil && (ops.Float(n, "beta") != 1 || e.Rank(n.Input(2)) != 1 || !isBias(e, n.Input(2), n.Output(0))))
	}
	for _, rule := range []string{"scale-gemm-operands", "gemm-as-matmul"} {
		if err := apply(e, rule, unusual); err != nil {
			return err
		}
	}
	return run(e, readTransposed, foldWeights, divideByMul)
}

// FuseBiases makes a Gemm of each MatMul with a constant bias, so that its sum is rounded only once.
// It returns, for each Gemm, what the two nodes were called.
func FuseBiases(e *edit.Editor) (formerly map[*graph.Node][]string, err error) {
	formerly = map[*graph.Node][]string{}
	return formerly, run(e, &edit.Rule{Name: "fuse-bias", Ops: []string{"MatMul"}, Rewrite: func(s edit.Site) error {
		if !isMatrix(s.In(1)) || s.Rank() < 1 || biasAfter(s) == nil {
			return nil
		}
		names := []string{s.Node.Output(0).Name(), biasAfter(s).Name()}
		gemm, err := asGemm(s, s.In(1), 0)
		formerly[gemm] = names
		return err
	}})
}

// SplitGemms gives all constant matrices to MatMuls of rank 2 to 4, the only products that take 4-bit blocks everywhere.
// It returns, for each new one, what it was called.
func SplitGemms(e *edit.Editor) (formerly map[*graph.Node][]string, err error) {
	const mostDims = 4
	formerly = map[*graph.Node][]string{}
	flatten := &edit.Rule{Name: "flatten-rows", Ops: []string{"MatMul"}, Rewrite: func(s edit.Site) error {
		if !isMatrix(s.In(1)) || s.Rank() != 1 && s.Rank() <= mostDims {
			return nil
		}
		names := []string{s.Node.Output(0).Name()}
		gemm, err := asGemm(s, s.In(1), 0)
		formerly[gemm] = names
		return err
	}}
	split := &edit.Rule{Name: "split-gemm", Ops: []string{"Gemm"}, Rewrite: func(s edit.Site) error {
		if !isMatrix(s.In(1)) {
			return nil
		}
		weights, name := s.In(1), s.Node.Name()
		if s.Int("transB") != 0 {
			weights = s.Transpose(weights, 1, 0)
		}
		product := s.Op("MatMul", s.In(0), weights)
		matmul := product.Producer()
		if formerly[matmul] = formerly[s.Node]; formerly[matmul] == nil {
			formerly[matmul] = []string{s.Node.Output(0).Name(), "Gemm"}
		}
		s.Node.SetName("")
		err := s.Replace(s.Chain("Add", product, s.In(2)))
		matmul.SetName(name)
		return err
	}}
	return formerly, run(e, flatten, split, foldWeights)
}

func run(e *edit.Editor, list ...*edit.Rule) error {
	g := e.Model.Graph()
	only := func(n *graph.Node) bool { return n.Graph() == g && e.Elem(n.Output(0)) == tensorvalue.Float32 }
	_, err := e.Run(list, edit.RunOptions{Only: only})
	return err
}

// isBias reports whether v is a constant with an element for each column of a product.
func isBias(e *edit.Editor, v, product *graph.Value) bool {
	t, dims := v.Constant(), e.Dims(product)
	return t != nil && len(t.Shape()) > 0 && len(t.Shape()) <= len(dims) &&
		t.Len() == t.Shape()[len(t.Shape())-1] && dims[len(dims)-1].Is(t.Len())
}

func isMatrix(v *graph.Value) bool {
	return v.Constant() != nil && len(v.Constant().Shape()) == 2 && v.Constant().Len() > 0
}

// readTransposed spares a language model's head a second copy of the embedding table.
var readTransposed = &edit.Rule{
	Name: "read-transposed",
	Ops:  []string{"MatMul"},
	Rewrite: func(s edit.Site) error {
		transpose := edit.Producer(s.In(1), "Transpose")
		if transpose == nil || !isMatrix(transpose.Input(0)) || s.Rank() < 1 {
			return nil
		}
		if perm, err := ops.Perm(transpose, 2); err != nil || perm[0] == 0 {
			return err
		}
		_, err := asGemm(s, transpose.Input(0), 1)
		return err
	},
}

// biasAfter returns the Add of a bias that alone reads the site's product, or nil.
func biasAfter(s edit.Site) *graph.Node {
	product := s.Node.Output(0)
	if add := pattern.Next(s.Node, "Add"); add != nil && isBias(s.Editor, pattern.Other(add, product), product) {
		return add
	}
	return nil
}

// asGemm replaces a MatMul, and the Add of its bias if it has one, by a Gemm on the rows of its input.
// The Gemm has the MatMul's name.
func asGemm(s edit.Site, weights *graph.Value, transposed int) (*graph.Node, error) {
	x, result, dims := s.In(0), s.Node.Output(0), weights.Constant().Shape()
	depth, columns := dims[transposed], dims[1-transposed]
	var bias *graph.Value
	if add := biasAfter(s); add != nil {
		numbers, err := pattern.Other(add, result).Constant().Value()
		if err != nil {
			return nil, err
		}
		if numbers, err = numbers.Reshape([]int64{columns}); err != nil {
			return nil, err
		}
		bias, result = s.Const(numbers), add.Output(0)
	}
	rows := x
	if s.Rank() != 2 {
		rows = s.Reshape(x, -1, depth)
	}
	y := s.With(graph.IntAttr("transB", int64(transposed))).Op("Gemm", rows, weights, bias)
	gemm, name := y.Producer(), s.Node.Name()
	if s.Rank() != 2 {
		y = s.Op("Reshape", y, s.Known(s.Concat(0, s.DimsFrom(x, 0, s.Rank()-1), s.Ints(columns))))
	}
	s.Node.SetName("")
	s.Editor.Replace(result, y)
	gemm.SetName(name)
	return gemm, nil
}

// foldWeights computes the weights that the simplifier has left to nodes because of their size.
var foldWeights = &edit.Rule{
	Name: "fold-weights",
	Ops:  []string{"Conv", "ConvTranspose", "Gemm", "MatMul"},
	Rewrite: func(s edit.Site) error {
		const deepest = 8
		for _, v := range slices.Clone(s.Node.Inputs()[1:]) {
			if isComputedConstant(v, deepest) {
				if err := fold(s.Editor, v); err != nil {
					return err
				}
			}
		}
		return nil
	},
}

func isComputedConstant(v *graph.Value, depth int) bool {
	n := v.Producer()
	if n == nil || v.Constant() != nil || depth == 0 || len(n.Outputs()) > 1 || len(n.Subgraphs()) > 0 || ops.IsRandom(n) {
		return false
	}
	return !slices.ContainsFunc(n.Inputs(), func(in *graph.Value) bool {
		return in != nil && in.Constant() == nil && !isComputedConstant(in, depth-1)
	})
}

func fold(e *edit.Editor, v *graph.Value) error {
	if v == nil || v.Constant() != nil {
		return nil
	}
	for _, in := range v.Producer().Inputs() {
		if err := fold(e, in); err != nil {
			return err
		}
	}
	t, err := rules.Defer(e, v.Producer())
	if err == nil {
		e.SetConstant(v, t)
	}
	return err
}

// divideByMul is for integer arithmetic, which has no exact division.
var divideByMul = &edit.Rule{
	Name: "divide-by-mul",
	Ops:  []string{"Div"},
	Rewrite: func(s edit.Site) error {
		t := s.In(1).Constant()
		if t == nil || t.Len() != 1 || len(t.Shape()) > s.Rank() || slices.ContainsFunc(s.Node.Output(0).Uses(), rounds) {
			return nil
		}
		divisor := ops.Numbers(s.Editor.Facts, s.In(1))
		if len(divisor) != 1 || !(math.Abs(divisor[0]) > 1e-30 && math.Abs(divisor[0]) < 1e30) {
			return nil
		}
		return s.Replace(s.By("Mul", s.In(0), 1/divisor[0]))
	},
}

// rounds tells a reader for which the last bit of a quotient can matter.
func rounds(use graph.Use) bool { return ops.IsRounding(use.Node) || ops.IsCast(use.Node) }
