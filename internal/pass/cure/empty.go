package cure

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// DropEmpty works on the whole model, since a target that refuses one node with an empty tensor often fails on the next.
var DropEmpty = &Cure{
	Rule: edit.Rule{
		Name:  "drop-empty",
		Doc:   "remove the nodes that give empty tensors, and do without those where they are read",
		Cures: []string{reason.Shape, "lost-input"},
	},
	Whole: func(e *edit.Editor, _ Case) (o Outcome, err error) {
		for count := -1; count != 0 && err == nil; o.Count += count {
			nodes := slices.DeleteFunc(slices.Collect(e.Model.Graph().AllNodes()), func(n *graph.Node) bool { return !touchesEmpty(e, n) })
			slices.Reverse(nodes) // a reader that lets go of an empty value takes its producers along
			count, err = rewriteEach(e, nodes, dropEmpty)
			e.Settle()
		}
		return o, err
	},
}

func isEmpty(e *edit.Editor, v *graph.Value) bool {
	return e.Facts.Of(v).Kind == graph.TensorKind && slices.Contains(e.Dims(v), sym.Int(0))
}

func touchesEmpty(e *edit.Editor, n *graph.Node) bool {
	empty := func(v *graph.Value) bool { return isEmpty(e, v) }
	return !n.Is("Constant") && (slices.ContainsFunc(n.Inputs(), empty) || slices.ContainsFunc(n.Outputs(), empty))
}

func dropEmpty(s site) error {
	empty := func(v *graph.Value) bool { return isEmpty(s.Editor, v) }
	switch y := s.Node.Output(0); {
	case s.storeEmptyResults() || !edit.Needed(s.Node):
	case s.Node.Is("Split"):
		s.splitWithoutEmpty()
	case empty(y):
	case s.Node.Is("Concat"):
		if parts := slices.DeleteFunc(slices.Clone(s.Node.Inputs()), empty); len(parts) == 1 {
			return s.Replace(parts[0])
		} else if len(parts) > 1 {
			s.Editor.SetInputs(s.Node, parts...)
		}
	case ops.IsScatter(s.Node) && empty(s.In(2)), s.Node.Is("TensorScatter") && empty(s.In(1)):
		return s.Replace(s.In(0))
	case s.Node.Is("Shape", "Size") && s.Editor.Facts.Constant(y) != nil:
		return s.Replace(s.Const(s.Editor.Facts.Constant(y)))
	default:
		dims, fixed := s.Fact(y).Static()
		if fill := s.resultOfNothing(); fixed && fill != nil {
			return s.Replace(s.Op("Expand", fill, s.Ints(dims...)))
		}
	}
	return nil
}

// storeEmptyResults makes a constant of each empty output of fixed shape, and reports whether there was one.
func (s site) storeEmptyResults() (stored bool) {
	for _, v := range slices.Clone(s.Node.Outputs()) {
		dims, fixed := s.Fact(v).Static()
		if !v.IsUsed() || !fixed || !isEmpty(s.Editor, v) || s.Node.Is("Identity") && s.In(0).Constant() != nil && v.IsOutput() {
			continue
		}
		if value, err := tensorvalue.Zeros(s.Editor.Elem(v), dims); err == nil {
			s.Editor.SetConstant(v, graph.NewTensor(value))
			stored = true
		}
	}
	return stored
}

// splitWithoutEmpty leaves out the parts of length 0, if nothing reads them.
func (s site) splitWithoutEmpty() {
	axis, err := s.Axis()
	var kept []*graph.Value
	var sizes []int64
	for _, v := range s.Node.Outputs() {
		size, fixed := s.Fact(v).Dim(axis).Int()
		if err != nil || !fixed || size == 0 && v.IsUsed() {
			return
		}
		if size > 0 {
			kept, sizes = append(kept, v), append(sizes, size)
		}
	}
	if len(kept) == 1 {
		s.Editor.Replace(kept[0], s.In(0))
	} else if len(kept) > 1 && len(kept) < len(s.Node.Outputs()) {
		for i, part := range s.Split(s.In(0), axis, sizes...) {
			s.Editor.Replace(kept[i], part)
		}
	}
}

// resultOfNothing returns what fills the result of a node that has no elements to work on, or nil.
func (s site) resultOfNothing() *graph.Value {
	y := s.Node.Output(0)
	if !isEmpty(s.Editor, s.In(0)) && !s.Node.Is("Einsum") {
		return nil
	}
	switch query.OpName(s.Node) {
	case "MatMul", "MatMulInteger", "com.microsoft::FusedMatMul", "Einsum", "ReduceSum", "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceMean":
		return s.Number(y, 0) // ONNX leaves the mean open, and ONNX Runtime gives 0
	case "Gemm":
		if s.In(2) == nil || s.Float("beta") == 0 {
			return s.Number(y, 0)
		}
		return s.In(2) // which ONNX Runtime does not scale then
	case "Conv", "ConvTranspose":
		if s.In(2) == nil {
			return s.Number(y, 0)
		}
		return s.Reshape(s.In(2), column(-1, s.Rank()-2)...)
	case "Pad":
		return cmp.Or(s.In(2), s.Number(y, s.Float("value")))
	case "ReduceProd":
		return s.Number(y, 1)
	case "ReduceMin":
		return s.endOfRange(1)
	case "ReduceMax", "ReduceLogSum", "ReduceLogSumExp":
		return s.endOfRange(-1)
	}
	return nil
}

// endOfRange gives the greatest value of the node's type for a positive sign, and else the least.
func (s site) endOfRange(sign int) *graph.Value {
	elem, bounds := s.Elem(), intervalOfType(s.Elem())
	switch {
	case sign < 0:
		return s.Scalar(elem, bounds.low)
	case elem == tensorvalue.Int64: // whose end no float64 holds
		return s.Const(tensorvalue.Scalar(int64(math.MaxInt64)))
	case elem == tensorvalue.Uint64:
		return s.Const(tensorvalue.Scalar(uint64(math.MaxUint64)))
	}
	return s.Scalar(elem, bounds.high)
}
