package epcompat

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// rootCause traces a value without a static shape to where the shape was lost. The function is nil if it cannot.
func (l *causeList) rootCause(v *graph.Value) (causeKey, func() Cause) {
	origin := l.originOf(v)
	root, known := l.roots[origin]
	if !known {
		root.key, root.explain = l.causeAt(origin)
		l.roots[origin] = root
	}
	return root.key, root.explain
}

type root struct {
	key     causeKey
	explain func() Cause
}

func (l *causeList) causeAt(origin facts.Origin) (causeKey, func() Cause) {
	if origin.Kind == facts.InputDim {
		return causeKey{code: reason.DynamicShape}, l.openInputs
	}
	if origin.Node == nil {
		return causeKey{}, nil
	}
	var root *graph.Node
	op := origin.Node.Op()
	if nodes := l.fileNodes(origin.Node); len(nodes) > 0 {
		root, op = nodes[0], nodes[0].Op()
	}
	cause := Cause{Op: op, Origin: root}
	switch origin.Kind {
	case facts.DataDependent:
		cause.Code, cause.Message = reason.DataDependent, fmt.Sprintf("the shape that %s gives depends on the data", op)
		cause.Advice.ByHand = "give it a fixed size: mask instead of selecting, or cap the length"
	case facts.RuntimeGap:
		cause.Code = reason.InferenceGap
		cause.Message = fmt.Sprintf("%s at opset %d gets no shape from ONNX Runtime's own inference, although the shape is fixed", op, origin.Node.Opset())
		cause.Advice.ByHand = "declare its shapes in the model's value_info"
	case facts.UnknownOp:
		cause.Code, cause.Message = reason.UnknownShape, fmt.Sprintf("nothing tells the shape that %s gives", op)
		cause.Advice.ByHand = "declare the shapes of its outputs in the model's value_info"
	default:
		cause.Code, cause.Message = reason.UnknownShape, fmt.Sprintf("an invalid %s node gives no shape", op)
		cause.Advice.ByHand = "run `onnxtool check` on the model to see the fault"
	}
	return causeKey{code: cause.Code, message: cause.Message}, func() Cause {
		cause.Advice = l.withCure(cause.Advice, cause.Code, origin.Node)
		return cause
	}
}

// originOf looks behind a gap in the runtime's inference. The runtime folds shape arithmetic only if every dim of the
// measured tensor is fixed, so an open batch also hides the length of a Range over another axis.
func (l *causeList) originOf(v *graph.Value) facts.Origin {
	origin := l.Facts.Origin(v)
	if origin.Kind != facts.RuntimeGap || origin.Node == nil {
		return origin
	}
	for _, input := range origin.Node.Inputs() {
		if behind := l.Facts.Origin(l.measuredBy(input)); behind.Kind == facts.InputDim {
			return behind
		}
	}
	return origin
}

// maxShapeArithmetic bounds the search behind one value; real chains have a few dozen nodes.
const maxShapeArithmetic = 256

// measuredBy returns a tensor whose shape is not static, if v is computed from
// constants and such shapes alone, so that it would be constant if they were. Otherwise it returns nil.
func (l *causeList) measuredBy(v *graph.Value) *graph.Value {
	var measured *graph.Value
	start, seen := v.Producer(), map[*graph.Node]bool{}
	for stack := []*graph.Value{v}; len(stack) > 0; {
		v, stack = stack[len(stack)-1], stack[:len(stack)-1]
		switch n := v.Producer(); {
		case v == nil || l.Facts.Of(v).IsConstant() || seen[n]:
		case n == nil || l.unmeasured[n] || len(seen) == maxShapeArithmetic || len(n.Subgraphs()) > 0 || ops.IsRandom(n):
			l.unmeasured[start] = true
			return nil
		case n.Is("Shape", "Size"):
			// Fixing the inputs must not be promised to cure what depends on data too.
			if measured == nil || l.Facts.Origin(measured).Kind <= facts.InputDim && !l.Facts.Of(n.Input(0)).IsStatic() {
				measured = n.Input(0)
			}
		default:
			seen[n], stack = true, append(stack, n.Inputs()...)
		}
	}
	return measured
}
