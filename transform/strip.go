package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// What is no larger is taken for a shape, a scale or a setting.
const (
	maxKept       = 16
	maxKeptInt64s = 64
	maxKeptText   = 256
)

// fillValue is not 0, since a scale or variance of 0 would give NaN.
const fillValue = 1.0 / 64

// StripWeights removes what a model has learned, so that it can be sent with a
// bug report, and returns the number of tensors and attributes stripped.
//
// A tensor of more than 16 elements (64 if int64, as shapes are), or a smaller
// one that is a layer's parameter, becomes a ConstantOfShape, so the model is
// small and still runs. Where that cannot be, and in attributes, it is
// overwritten instead. An input whose default is stripped is an input no
// longer. An EPContext node loses its compiled part, and so no longer runs.
func StripWeights(m *graph.Model) (int, error) {
	e, err := newEditor(m)
	if err != nil {
		return 0, err
	}
	s, graphs := &stripper{Editor: e}, slices.Collect(m.Graphs())
	// Training updates initializers, so they must stay such.
	s.inPlace = slices.ContainsFunc(graphs[1:], func(g *graph.Graph) bool { return g.Owner() == nil && g.Function() == nil })
	for _, g := range graphs {
		if err := s.stripGraph(g); err != nil {
			return 0, err
		}
	}
	for _, g := range graphs {
		if g.Owner() == nil {
			err = cmp.Or(err, g.Sort())
		}
	}
	s.inPlace = true // the editor does not know the graphs in defaults
	for _, f := range m.Functions() {
		err = cmp.Or(err, s.stripDefaults(f))
	}
	return s.count, err
}

type stripper struct {
	*edit.Editor
	inPlace bool
	count   int
}

func (s *stripper) stripGraph(g *graph.Graph) error {
	for n := range g.Nodes() {
		if query.Stored(n.Output(0)) == nil || !n.Is("Constant") {
			if err := s.stripAttributes(n); err != nil {
				return err
			}
		}
	}
	for _, v := range slices.Collect(g.Values()) {
		if t := query.Stored(v); t != nil && (isLarge(t) || t.Len() > 1 && t.Type().IsFloat() && isParameter(v)) {
			if err := s.stripWeight(v); err != nil {
				return fmt.Errorf("weight %q: %w", v.Name(), err)
			}
			s.count++
		}
	}
	return nil
}

func (s *stripper) stripDefaults(f *graph.Function) error {
	for _, a := range f.Defaults() {
		if err := s.stripAttribute(a, unknownRole, f.SetDefault); err != nil {
			return attributeFailure("function "+f.String(), a, err)
		}
		pending := append([]*graph.Graph{a.Graph()}, a.Graphs()...)
		for ; len(pending) > 0; pending = pending[1:] {
			if pending[0] == nil {
				continue
			} else if err := s.stripGraph(pending[0]); err != nil {
				return err
			}
			for n := range pending[0].Nodes() {
				pending = append(pending, n.Subgraphs()...)
			}
		}
	}
	return nil
}

func attributeFailure(owner string, a *graph.Attribute, err error) error {
	return fmt.Errorf("attribute %q of %s: %w", a.Name(), owner, err)
}

func isLarge(t *graph.Tensor) bool {
	switch t.Type() {
	case tensorvalue.Int64:
		return t.Len() > maxKeptInt64s
	case tensorvalue.String:
		return t.Len() > maxKept || t.ByteSize() > maxKeptText
	}
	return t.Len() > maxKept
}

// isParameter reports whether a layer takes the constant as its weight, bias or statistics, or adds it to a product.
func isParameter(v *graph.Value) bool {
	return slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		switch use.Node.Op() {
		case "Conv", "ConvTranspose", "DeformConv", "Gemm", "MatMul", "Einsum", "PRelu", "RNN", "GRU", "LSTM",
			"BatchNormalization", "InstanceNormalization", "LayerNormalization", "GroupNormalization", "RMSNormalization":
			return true
		case "Add":
			return slices.ContainsFunc(use.Node.Inputs(), func(other *graph.Value) bool { return other.Producer().Is("MatMul") })
		}
		return false
	})
}

func blankTensor(t *graph.Tensor) (*graph.Tensor, error) {
	if !t.Type().Valid() {
		return nil, fmt.Errorf("%w: the element type %d is unknown, so it cannot be stripped", tensorvalue.ErrType, int(t.Type()))
	}
	return graph.DeferredTensor(t.Type(), t.Shape(), func() (*tensorvalue.Value, error) { return filler(t.Type(), t.Shape()) }), nil
}

func (s *stripper) stripWeight(v *graph.Value) error {
	g, t, old := v.Graph(), query.Stored(v), v.Producer()
	op := schema.Lookup("", "ConstantOfShape", g.Opset(""))
	if s.inPlace || op == nil || !t.Type().Valid() || !op.Output(0).Types.Tensor.Has(t.Type()) || v.IsInput() && g != s.Model.Graph() {
		blank, err := blankTensor(t)
		if err != nil {
			return err
		}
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
	b := s.In(g)
	n := b.With(graph.TensorAttr("value", graph.NewTensor(element))).Op("ConstantOfShape", b.Ints(t.Shape()...)).Producer()
	g.RemoveInitializer(v)
	g.RemoveInput(v)
	n.SetOutput(0, v)
	if old != nil {
		old.Remove()
	}
	return nil
}

// filler returns zeros, or for floats a small number.
func filler(elem tensorvalue.Type, shape []int64) (*tensorvalue.Value, error) {
	zeros, err := tensorvalue.Zeros(elem, shape)
	if err != nil || !elem.IsFloat() || elem.Bits()%8 != 0 {
		return zeros, err
	}
	small, err := tensorvalue.Scalar(fillValue).Convert(elem)
	if err != nil {
		return nil, err
	}
	return tensorvalue.FromBytes(elem, shape, slices.Repeat(small.Bytes(), zeros.Len()))
}
