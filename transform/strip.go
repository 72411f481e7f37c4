package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/query"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// StripWeights removes what a model has learned, so that it can be sent with a
// bug report, and returns the number of tensors removed. Each of more than 16
// elements (64 if int64, as shapes are) becomes a ConstantOfShape, so the model
// is small and still runs. Where the opset has none for the type, the tensor is
// filled instead. An input whose default is stripped is an input no longer.
func StripWeights(m *graph.Model) (int, error) {
	e, err := newEditor(m)
	if err != nil {
		return 0, err
	}
	var learned []*graph.Value
	for g := range m.Graphs() {
		for v := range g.Values() {
			if t := query.Stored(v); t != nil && t.Type().Valid() && t.Len() > 16 && (t.Type() != tensorvalue.Int64 || t.Len() > 64) {
				learned = append(learned, v)
			}
		}
	}
	for _, v := range learned {
		if err := stripWeight(e, v); err != nil {
			return 0, fmt.Errorf("weight %q: %w", v.Name(), err)
		}
	}
	for g := range m.Graphs() {
		if g.Owner() == nil {
			err = cmp.Or(err, g.Sort())
		}
	}
	return len(learned), err
}

func stripWeight(e *edit.Editor, v *graph.Value) error {
	g, t, old := v.Graph(), query.Stored(v), v.Producer()
	op := schema.Lookup("", "ConstantOfShape", g.Opset(""))
	if op == nil || !op.Output(0).Types.Tensor.Has(t.Type()) || v.IsInput() && g != e.Model.Graph() {
		blank := graph.DeferredTensor(t.Type(), t.Shape(), func() (*tensorvalue.Value, error) { return filler(t.Type(), t.Shape()) })
		if old != nil {
			old.RemoveAttr(old.Attrs()[0].Name())
			old.SetAttr(graph.TensorAttr("value", blank))
		} else {
			v.SetInitializer(blank)
		}
		return nil
	}
	element, err := filler(t.Type(), []int64{1})
	if err != nil {
		return err
	}
	b := e.In(g)
	n := b.With(graph.TensorAttr("value", graph.NewTensor(element))).Op("ConstantOfShape", b.Ints(t.Shape()...)).Producer()
	g.RemoveInitializer(v)
	g.RemoveInput(v)
	n.SetOutput(0, v)
	if old != nil {
		old.Remove()
	}
	return nil
}

// filler returns zeros, or for floats a small number, since a scale or variance of 0 would give NaN.
func filler(elem tensorvalue.Type, shape []int64) (*tensorvalue.Value, error) {
	zeros, err := tensorvalue.Zeros(elem, shape)
	if err != nil || !elem.IsFloat() || elem.Bits()%8 != 0 {
		return zeros, err
	}
	small, err := tensorvalue.Scalar(1.0 / 64).Convert(elem)
	if err != nil {
		return nil, err
	}
	return tensorvalue.FromBytes(elem, shape, slices.Repeat(small.Bytes(), zeros.Len()))
}
