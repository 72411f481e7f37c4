package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A weight is a constant that a node reads directly, or through a DequantizeLinear of its own.
type weight struct {
	value *graph.Value
	dq    *graph.Node // may be nil
}

// weightOf returns the constant behind v, if there is one.
func (o *optimizer) weightOf(v *graph.Value) (weight, bool) {
	if v.Constant() != nil {
		return weight{value: v}, true
	}
	dq := o.plainDQ(v)
	if dq == nil || dq.Input(0).Constant() == nil || o.pinned(dq.Input(0)) || o.soleReader(v) == nil {
		return weight{}, false
	}
	return weight{dq.Input(0), dq}, true
}

// editableWeight is weightOf for a constant that may be changed in place.
func (o *optimizer) editableWeight(v *graph.Value) (weight, bool) {
	w, ok := o.weightOf(v)
	return w, ok && w.value.Graph() == o.graph && !o.pinned(w.value)
}

// rewrite gives the weight that reader reads new elements. Any other reader gets
// the former ones from the node that undo creates.
func (o *optimizer) rewrite(w weight, reader graph.Use, t *graph.Tensor, undo func() *graph.Node) {
	if w.dq != nil {
		reader = graph.Use{Node: w.dq}
	}
	if len(w.value.Uses()) > 1 {
		o.redirect(w.value, undo().Output(0))
		reader.Node.SetInput(reader.Index, w.value)
	}
	w.value.SetInitializer(t)
}

func transposedTensor(t *graph.Tensor, p perm) *graph.Tensor {
	return graph.DeferredTensor(t.Type(), lists.Pick(t.Shape(), p), func() (*tensorvalue.Value, error) {
		return evaluate("Transpose", t, nil, graph.IntsAttr("perm", p...))
	})
}

// pickedTensor returns the elements of a vector at the indices.
func pickedTensor(t *graph.Tensor, indices []int64) *graph.Tensor {
	return graph.DeferredTensor(t.Type(), []int64{int64(len(indices))}, func() (*tensorvalue.Value, error) {
		return evaluate("Gather", t, tensorvalue.Vector(indices...))
	})
}

func reshapedTensor(t *graph.Tensor, dims []int64) *graph.Tensor {
	return graph.DeferredTensor(t.Type(), dims, func() (*tensorvalue.Value, error) {
		value, err := t.Value()
		if err != nil {
			return nil, err
		}
		return value.Reshape(dims)
	})
}

// evaluate applies an operator to t, and to a second operand unless that is nil.
func evaluate(op string, t *graph.Tensor, operand *tensorvalue.Value, attrs ...*graph.Attribute) (*tensorvalue.Value, error) {
	value, err := t.Value()
	if err != nil {
		return nil, err
	}
	const opset = 21
	g := graph.New(op, opset).Graph()
	inputs, values := []*graph.Value{g.AddInput("data", graph.Type{})}, []*tensorvalue.Value{value}
	if operand != nil {
		inputs, values = append(inputs, g.AddInput("operand", graph.Type{})), append(values, operand)
	}
	results, err := eval.Run(g.AddNode(graph.NodeSpec{Op: op, Inputs: inputs, Attrs: attrs}), values)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// foldConstant folds a Transpose or a Squeeze of a constant. Those that undo the
// change to a shared weight would otherwise stand between it and its DequantizeLinear.
func (o *optimizer) foldConstant(n *graph.Node) {
	if !n.Is("Transpose", "Squeeze") || n.Input(0).Constant() == nil || n.Input(0).Graph() != o.graph {
		return
	}
	reader, _ := o.readers(n.Output(0))
	if folded := o.folded(n, n.Input(0).Constant()); folded != nil && reader != nil {
		o.redirect(n.Output(0), o.At(n).Tensor(folded))
		removeIfUnused(n)
	}
}

func (o *optimizer) folded(n *graph.Node, t *graph.Tensor) *graph.Tensor {
	dims := t.Shape()
	if p, ok := permOf(n); ok && len(p) == len(dims) {
		return transposedTensor(t, p)
	}
	if !n.Is("Squeeze") {
		return nil
	}
	written, _ := o.list(n, "axes")
	axes, ok := fromFront(written, len(dims))
	if written == nil || !ok {
		return nil
	}
	kept := slices.DeleteFunc(firstAxes(len(dims)), func(axis int64) bool {
		return dims[axis] == 1 && (len(axes) == 0 || slices.Contains(axes, axis))
	})
	return reshapedTensor(t, lists.Pick(dims, kept))
}
