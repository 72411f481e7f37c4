package prepare

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// fuseGemmSum makes the other term of a Sum the bias of a Gemm that has none.
func (r *replay) fuseGemmSum(gemm *graph.Node) {
	sum := pattern.Next(gemm, "Sum")
	if sum == nil || len(gemm.Inputs()) != 2 || len(sum.Inputs()) != 2 || r.Rank(gemm.Output(0)) != 2 {
		return
	}
	bias, dims := pattern.Other(sum, gemm.Output(0)), r.Dims(gemm.Output(0))
	if !isGemmBias(r.Dims(bias), dims[0], dims[1]) {
		return
	}
	attrs := gemmAttrs(ops.Int(gemm, "transA") != 0, ops.Int(gemm, "transB") != 0, ops.Float(gemm, "alpha"), 1)
	fused := r.recreate(gemm, "/GemmSumFusion/", graph.NodeSpec{Op: "Gemm", Inputs: []*graph.Value{gemm.Input(0), gemm.Input(1), bias}, Attrs: attrs})
	r.fuseReader(fused, sum)
	r.remove(gemm)
}

// recreate adds a node that the runtime names after old, and that therefore stands for it.
func (r *replay) recreate(old *graph.Node, suffix string, spec graph.NodeSpec) *graph.Node {
	spec.Name = old.Name() + suffix
	n := r.add(old, spec)
	r.StandFor(n, old)
	return n
}

func isGemmBias(bias []sym.Expr, rows, columns sym.Expr) bool {
	switch len(bias) {
	case 1:
		return edit.SameDim(bias[0], columns)
	case 2:
		return bias[0].Is(1) && edit.SameDim(bias[1], columns) ||
			edit.SameDim(bias[0], rows) && (bias[1].Is(1) || edit.SameDim(bias[1], columns))
	}
	return false
}

func gemmAttrs(transA, transB bool, alpha, beta float32) []*graph.Attribute {
	flag := func(name string, set bool) *graph.Attribute {
		if set {
			return graph.IntAttr(name, 1)
		}
		return graph.IntAttr(name, 0)
	}
	return []*graph.Attribute{flag("transA", transA), flag("transB", transB), graph.FloatAttr("alpha", alpha), graph.FloatAttr("beta", beta)}
}

// fuseGemmTranspose takes the Transposes around a Gemm into its attributes.
func (r *replay) fuseGemmTranspose(gemm *graph.Node) {
	if gemm.Removed() || len(gemm.Output(0).Uses()) > 1 {
		return
	}
	after := child(gemm)
	if len(gemm.Inputs()) > 2 || !r.isMatrixTranspose(after) {
		after = nil
	}
	before := []*graph.Node{r.transposeForGemms(gemm, 0), r.transposeForGemms(gemm, 1)}
	if after == nil && before[0] == nil && before[1] == nil {
		return
	}
	inputs := slices.Clone(gemm.Inputs())
	transposed := []bool{ops.Int(gemm, "transA") != 0, ops.Int(gemm, "transB") != 0}
	for i, transpose := range before {
		if transpose != nil {
			inputs[i], transposed[i] = transpose.Input(0), !transposed[i]
		}
	}
	if after != nil { // the transpose of AB is B'A'
		slices.Reverse(inputs)
		transposed = []bool{!transposed[1], !transposed[0]}
	}
	attrs := gemmAttrs(transposed[0], transposed[1], ops.Float(gemm, "alpha"), ops.Float(gemm, "beta"))
	fused := r.recreate(gemm, "/GemmTransposeFusion/", graph.NodeSpec{Op: "Gemm", Inputs: inputs, Attrs: attrs})
	if after != nil {
		r.fuseReader(fused, after)
	} else {
		r.takeOutput(fused, 0, gemm.Output(0))
	}
	r.remove(gemm)
	for _, transpose := range before {
		if transpose != nil && !edit.Needed(transpose) {
			r.fuse(fused, transpose)
		}
	}
}

// transposeForGemms returns the Transpose before input i, if only Gemms read it.
func (r *replay) transposeForGemms(gemm *graph.Node, i int) *graph.Node {
	if n := parent(gemm, i); r.isMatrixTranspose(n) && !isGraphOutput(n) && readOnlyBy(n.Output(0), "Gemm") {
		return n
	}
	return nil
}

func (r *replay) isMatrixTranspose(n *graph.Node) bool {
	return r.knows(n, "Transpose", 13) && (!r.release.Has(release.ChecksGemmPerm) || !slices.Equal(ops.Ints(n, "perm"), []int64{0, 1}))
}

// fuseMatMulAdds turns each MatMul by a matrix, and the Add of a bias, into a Gemm.
func (r *replay) fuseMatMulAdds() {
	attention := map[*graph.Node]bool{}
	r.visitNodes(r.Model.Graph(), func(r *replay, n *graph.Node) {
		if !n.Is("MatMul") {
			return
		}
		add := pattern.Next(n, "Add")
		elem := r.Elem(n.Input(0))
		if add == nil || r.Rank(n.Input(0)) < 1 || r.Rank(n.Input(1)) != 2 ||
			elem != tensorvalue.Float32 && elem != tensorvalue.Float16 && elem != tensorvalue.BFloat16 {
			return
		}
		if r.Rank(n.Input(0)) == 2 {
			r.fuseMatrixProduct(n, add)
		} else if !inAttention(n, add, attention) {
			r.fuseBatchedProduct(n, add)
		}
	})
}

func (r *replay) fuseMatrixProduct(matmul, add *graph.Node) {
	a, b, bias := matmul.Input(0), matmul.Input(1), pattern.Other(add, matmul.Output(0))
	if isGemmBias(r.Dims(bias), r.Dims(a)[0], r.Dims(b)[1]) {
		gemm := r.recreate(matmul, "/MatMulAddFusion", graph.NodeSpec{Op: "Gemm", Inputs: []*graph.Value{a, b, bias}})
		r.fuseReader(gemm, add)
		r.remove(matmul)
	}
}

// fuseBatchedProduct flattens a static input for the Gemm, and restores its dims afterwards.
func (r *replay) fuseBatchedProduct(matmul, add *graph.Node) {
	a, b, bias := matmul.Input(0), matmul.Input(1), pattern.Other(add, matmul.Output(0))
	shape, static := r.Facts.Of(a).Static()
	matrix, staticMatrix := r.Facts.Of(b).Static()
	if !static || !staticMatrix || r.Rank(bias) != 1 || !r.Dims(bias)[0].Is(matrix[1]) || r.release.Has(release.GuardsFusions) && slices.Contains(shape, 0) {
		return
	}
	batch := slices.Clip(shape[:len(shape)-1])
	rows, err := tensorvalue.Count(batch)
	if err != nil {
		return
	}
	at := r.At(matmul)
	flatten := r.add(matmul, graph.NodeSpec{Op: "Reshape", Name: "gemm_input_reshape", Inputs: []*graph.Value{a, at.Ints(rows, matrix[0])}})
	// The runtime creates this one before the Gemm that feeds it.
	restore := r.add(matmul, graph.NodeSpec{Op: "Reshape", Name: "gemm_output_reshape", Inputs: []*graph.Value{matmul.Output(0), at.Ints(append(batch, matrix[1])...)}})
	gemm := r.recreate(matmul, "/MatMulAddFusion", graph.NodeSpec{Op: "Gemm", Inputs: []*graph.Value{flatten.Output(0), b, bias}})
	r.setInput(restore, 0, gemm.Output(0))
	r.takeOutput(restore, 0, add.Output(0))
	r.fuse(gemm, add, matmul)
}

// inAttention reports whether a product is one of the four that a later level
// fuses into Attention. It notes the LayerNormalization before the first three,
// and the Add that ends the fourth, in seen.
func inAttention(matmul, add *graph.Node, seen map[*graph.Node]bool) bool {
	norm := parent(matmul, 0)
	if seen[add] || norm.Is("LayerNormalization") && seen[norm] {
		return true
	}
	if !norm.Is("LayerNormalization") {
		return false
	}
	var residual *graph.Node
	products := 0
	for _, use := range norm.Output(0).Uses() {
		switch n := use.Node; {
		case n.Graph() != norm.Graph():
			return false
		case n.Is("MatMul"):
			products++
		case n.Is("Add") && residual == nil:
			residual = n
		case !n.Is("Shape"):
			return false
		}
	}
	if products != 3 || residual == nil {
		return false
	}
	last := producer(residual, pattern.Other(residual, norm.Output(0)))
	if last.Is("Add") {
		seen[norm], seen[last] = true, true
	}
	return last.Is("Add")
}
