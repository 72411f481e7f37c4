package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// fuseGemm leaves higher ranks alone: they would need two Reshapes, and hide the pair from runtimes.
var fuseGemm = &edit.Rule{
	Name: "fuse-gemm",
	Doc:  "turn a MatMul of matrices and the Add after it into Gemm",
	Ops:  []string{"Add"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		var reason error
		for _, pair := range eitherWay(n) {
			product, c := pair[0], pair[1]
			p := edit.Producer(product, "MatMul", "Gemm")
			switch {
			case !isMatrixProduct(e, p) || p.Input(2) != nil || !absorbs(e, product, c):
			case ops.IsDequantized(c) || slices.ContainsFunc(p.Inputs(), ops.IsDequantized):
				reason = errQuantized
			case edit.Sole(product, p.Op()) == nil:
				reason = errSecondReader
			default:
				return s.Replace(s.With(withoutBeta(p)...).Op("Gemm", p.Input(0), p.Input(1), c))
			}
		}
		return reason
	},
}

// isMatrixProduct reports whether n, which may be nil, multiplies matrices of a type that runtimes have a Gemm for.
func isMatrixProduct(e *edit.Editor, n *graph.Node) bool {
	if !n.Is("MatMul", "Gemm") || n.Opset() < 7 || e.Rank(n.Input(0)) != 2 || e.Rank(n.Input(1)) != 2 {
		return false
	}
	elem := e.Elem(n.Output(0))
	return elem == tensorvalue.Float32 || elem == tensorvalue.Float64 || elem == tensorvalue.Float16
}

func withoutBeta(gemm *graph.Node) []*graph.Attribute {
	return slices.DeleteFunc(slices.Clone(gemm.Attrs()), func(a *graph.Attribute) bool { return a.Name() == "beta" })
}

// fuseIntoGemm returns a rule that changes results by rounding only.
func fuseIntoGemm(budget *Budget) *edit.Rule {
	f := newFuser(budget)
	return &edit.Rule{
		Name: "fuse-into-gemm",
		Doc:  "fold BatchNormalization, or a per-column Add or Mul, into the Gemm or MatMul of matrices before it",
		Ops:  affineOps,
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			if !slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return isMatrixProduct(e, v.Producer()) }) {
				return nil
			}
			gemm, a, err := affineAfter(e, n, "Gemm", "MatMul")
			if !isMatrixProduct(e, gemm) || gemm.Is("MatMul") && n.Is("Add") {
				return err
			}
			bias, err := gemmBias(gemm, len(a.scale))
			if err != nil {
				return reportable(err)
			}
			run := 1
			if inner, static := e.Dims(gemm.Input(1))[1].Int(); static && ops.Int(gemm, "transB") != 0 {
				run = int(inner)
			}
			fuse, err := f.plan(e, gemm, a, bias, run, func(run int) int { return run % len(a.scale) })
			if err != nil {
				return reportable(err)
			}
			w, c := fuse(s.Builder)
			if c == nil {
				return s.Replace(s.Like(gemm, gemm.Input(0), w))
			}
			return s.Replace(s.With(withoutBeta(gemm)...).Op("Gemm", gemm.Input(0), w, c))
		},
	}
}

// gemmBias returns what a Gemm adds to each column, beta included.
func gemmBias(gemm *graph.Node, columns int) ([]float64, error) {
	c := gemm.Input(2)
	if _, err := weights(c); err != nil || c == nil {
		return nil, err
	}
	bias, err := perChannel(c, 2, columns)
	for i := range bias {
		bias[i] *= float64(ops.Float(gemm, "beta"))
	}
	return bias, err
}

// fuseGemmTranspose leaves the Transpose to any other readers that it has.
var fuseGemmTranspose = &edit.Rule{
	Name: "fuse-gemm-transpose",
	Doc:  "fold a Transpose into the Gemm, or MatMul of matrices, after it",
	Ops:  []string{"Gemm", "MatMul"},
	Rewrite: func(s edit.Site) error {
		n := s.Node
		if !isMatrixProduct(s.Editor, n) || n.Is("MatMul") && n.Opset() < 11 { // until then, Gemm needs a bias
			return nil
		}
		for i, flag := range [...]string{"transA", "transB"} {
			transpose := edit.Producer(n.Input(i), "Transpose")
			if transpose == nil || ops.IsDequantized(transpose.Input(0)) {
				continue
			}
			if perm, err := ops.Perm(transpose, 2); err != nil || isIota(perm) {
				continue
			}
			inputs := slices.Clone(n.Inputs())
			inputs[i] = transpose.Input(0)
			flipped := graph.IntAttr(flag, 1)
			if ops.Int(n, flag) != 0 {
				flipped = graph.IntAttr(flag, 0)
			}
			return s.Replace(s.With(n.Attrs()...).With(flipped).Op("Gemm", inputs...))
		}
		return nil
	},
}
