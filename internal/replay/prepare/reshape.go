package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func (r *replay) fuseReshape(n *graph.Node) {
	if r.knows(n, "Reshape", 14) && n.Attr("allowzero").Int() == 0 && !r.foldTargetShape(n) {
		r.fuseReshapeRun(n)
	}
}

// foldTargetShape replaces a Concat of dims by a constant, with 0 for each dim
// that is copied from the input and -1 for at most one other that is not known.
func (r *replay) foldTargetShape(reshape *graph.Node) bool {
	concat := parent(reshape, 1)
	if !concat.Is("Concat") || child(concat) == nil {
		return false
	}
	var target []int64
	for i, v := range concat.Inputs() {
		switch dims, known := r.localInts(concat, v); {
		case known:
			target = append(target, dims...)
		case r.copiesDim(reshape, parent(concat, i), len(target)):
			target = append(target, 0)
		case r.hasOneElement(v) || r.unsqueezesOneDim(reshape, parent(concat, i)):
			target = append(target, -1)
		default:
			return false
		}
	}
	if first := slices.Index(target, -1); slices.Contains(target[first+1:], -1) {
		return false
	}
	for i := range concat.Inputs() {
		if p := parent(concat, i); p != nil && edgeCount(p) == 1 {
			r.cut(concat, i)
		}
	}
	r.becomeConstants(concat, graph.NewTensor(tensorvalue.Vector(target...)))
	return true
}

func edgeCount(n *graph.Node) int {
	count := 0
	for _, v := range n.Outputs() {
		count += len(v.Uses())
	}
	return count
}

// localInts is ints for a constant of n's own graph. This fusion sees no outer one.
func (r *replay) localInts(n *graph.Node, v *graph.Value) ([]int64, bool) {
	if v == nil || v.Graph() != n.Graph() {
		return nil, false
	}
	return r.ints(v)
}

func (r *replay) hasOneElement(v *graph.Value) bool {
	shape, static := r.Facts.Of(v).Static()
	return static && ops.AllAre(shape, 1)
}

func (r *replay) unsqueezesFront(n *graph.Node) bool {
	if !n.Is("Unsqueeze") {
		return false
	}
	axes := n.Attr("axes").Ints()
	if n.Input(1) != nil {
		axes, _ = r.localInts(n, n.Input(1))
	}
	return slices.Equal(axes, []int64{0})
}

// gatheredShape returns the Gather and Shape before an Unsqueeze of one dim, or nil.
func (r *replay) gatheredShape(unsqueeze *graph.Node) (gather, shape *graph.Node) {
	gather = parent(unsqueeze, 0)
	shape = parent(gather, 0)
	if !r.unsqueezesFront(unsqueeze) || !gather.Is("Gather") || !shape.Is("Shape") ||
		shape.Attr("start").Int() != 0 || ops.Has(shape, "end") && ops.Int(shape, "end") != math.MaxInt64 {
		return nil, nil
	}
	if !r.release.Has(release.ReadsNewShapes) && (ops.Has(shape, "end") || ops.Version(shape) > 19) {
		return nil, nil
	}
	return gather, shape
}

// copiesDim reports whether unsqueeze gives that dim of the Reshape's own input.
func (r *replay) copiesDim(reshape, unsqueeze *graph.Node, axis int) bool {
	gather, shape := r.gatheredShape(unsqueeze)
	if gather == nil || !r.isScalar(gather.Input(1)) {
		return false
	}
	if index, _ := r.localInts(gather, gather.Input(1)); !slices.Equal(index, []int64{int64(axis)}) {
		return false
	}
	data, source := reshape.Input(0), shape.Input(0)
	if data == source {
		return true
	}
	dims, sourceDims := r.Dims(data), r.Dims(source)
	if r.release.Has(release.ComparesDimNames) {
		pool := parent(reshape, 0)
		return axis < len(dims) && axis < len(sourceDims) && edit.SameDim(dims[axis], sourceDims[axis]) ||
			axis == 0 && pool.Is("GlobalAveragePool") && pool.Input(0) == source ||
			r.isSquareProjection(reshape, parent(shape, 0))
	}
	if r.Rank(data) >= 0 && r.Rank(source) >= 0 {
		_, static := r.Facts.Of(data).Static()
		return static && len(dims) > 0 && edit.SameDims(dims, sourceDims)
	}
	return r.isSquareProjection(reshape, parent(shape, 0))
}

// isSquareProjection reports whether the Reshape's input is the result of
// source, times a square matrix, plus a bias. That keeps the shape.
func (r *replay) isSquareProjection(reshape, source *graph.Node) bool {
	add := parent(reshape, 0)
	matmul := parent(add, 0)
	if source == nil || !r.knows(add, "Add", 7) || !r.knows(matmul, "MatMul", 9) {
		return false
	}
	bias := add.Input(1).Initializer()
	if before := parent(matmul, 0); before != nil && before != source || bias == nil || len(bias.Shape()) != 1 {
		return false
	}
	matrix, _ := r.Facts.Of(matmul.Input(1)).Static()
	return slices.Equal(matrix, []int64{bias.Len(), bias.Len()})
}

// unsqueezesOneDim reports whether the runtime takes an Unsqueeze to give one
// element although inference does not say so.
func (r *replay) unsqueezesOneDim(reshape, unsqueeze *graph.Node) bool {
	if gather, _ := r.gatheredShape(unsqueeze); gather != nil && r.hasOneElement(gather.Input(1)) {
		return true
	}
	if !r.unsqueezesFront(unsqueeze) {
		return false
	}
	n := unsqueeze
	if p := parent(n, 0); p.Is("Div", "Mul") { // of which only the first operand is looked at
		n = p
	}
	return r.hasOneElement(n.Input(0)) || slicesOneDim(parent(n, 0), reshape.Input(0))
}

// slicesOneDim matches a Squeeze of one dim of data, sliced in the form that has attributes.
func slicesOneDim(squeeze *graph.Node, data *graph.Value) bool {
	slice := parent(squeeze, 0)
	shape := parent(slice, 0)
	if !squeeze.Is("Squeeze") || !slice.Is("Slice") || !shape.Is("Shape") || shape.Input(0) != data {
		return false
	}
	starts, ends := slice.Attr("starts").Ints(), slice.Attr("ends").Ints()
	return len(starts) == 1 && len(ends) == 1 &&
		(starts[0] == -1 && ends[0] >= math.MaxInt32 || ends[0]-starts[0] == 1 || starts[0]-ends[0] == 1)
}

// fuseReshapeRun replaces a Reshape, and those after it whose results are static, by one.
func (r *replay) fuseReshapeRun(first *graph.Node) {
	run := []*graph.Node{first}
	var target []int64
	for {
		result := run[len(run)-1].Output(0)
		next := pattern.Reader(result)
		if !next.Is("Reshape", "Squeeze", "Unsqueeze") || next.Input(0) != result || r.release.Has(release.GuardsEmpty) && next.Attr("allowzero").Int() != 0 {
			break
		}
		shape, static := r.Facts.Of(next.Output(0)).Static()
		if !static {
			break
		}
		run, target = append(run, next), shape
	}
	if len(run) == 1 || r.release.Has(release.GuardsEmpty) && slices.Contains(target, 0) {
		return
	}
	if parent(first, 1) != nil && !r.release.Has(release.MergesComputedShape) {
		r.breaks(first, "ONNX Runtime %s fails as it merges a Reshape whose shape is computed with the static one after it", r.release)
	}
	inputs := []*graph.Value{first.Input(0), r.At(first).Ints(target...)}
	fused := r.recreate(first, "_new_reshape", graph.NodeSpec{Op: "Reshape", Inputs: inputs})
	r.takeOutput(fused, 0, run[len(run)-1].Output(0))
	r.cut(first, 1)
	r.remove(run...)
}
