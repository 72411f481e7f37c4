package transform

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/query"
	"github.com/onnxtool/onnxtool/internal/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Weight reads an initializer or the result of a Constant node, in any graph of the model.
func Weight(m *graph.Model, name string) (*tensorvalue.Value, error) {
	v, err := findValue(m, name)
	if err != nil {
		return nil, err
	} else if query.Stored(v) == nil {
		return nil, badName("%q is no weight: it is fed or computed", name)
	}
	return query.Stored(v).Value()
}

// SetWeight replaces the elements of a weight, or gives an input a default. The
// shape must fit. Floats are rounded to the weight's own type; any other
// conversion must be exact. The value must not change afterwards.
func SetWeight(m *graph.Model, name string, value *tensorvalue.Value) error {
	v, err := findValue(m, name)
	if err != nil {
		return err
	}
	want := v.Type()
	if t := query.Stored(v); t != nil {
		want = tensors.TypeOf(t)
	} else if !v.IsInput() || v.Graph() != m.Graph() || want.Kind != graph.TensorKind {
		return badName("%q is neither a weight nor a tensor that the model is fed", name)
	}
	if given := graph.TensorType(want.Elem, graph.Dims(value.Shape()...)...); conflicts(want, given) {
		return fmt.Errorf("%q is %s, but the new value has the shape %v", name, want, value.Shape())
	}
	if value, err = convertWeight(value, want.Elem); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	if n := v.Producer(); n != nil {
		n.RemoveAttr(n.Attrs()[0].Name())
		n.SetAttr(graph.TensorAttr("value", graph.NewTensor(value)))
	} else {
		v.SetInitializer(graph.NewTensor(value))
	}
	return nil
}

func convertWeight(value *tensorvalue.Value, elem tensorvalue.Type) (*tensorvalue.Value, error) {
	if value.Type() == elem {
		return value, nil
	}
	converted, err := value.Convert(elem)
	if err != nil || elem.IsFloat() && value.Type().IsFloat() {
		return converted, err
	}
	if back, err := converted.Convert(value.Type()); err != nil || !back.Equal(value) {
		return nil, fmt.Errorf("%w: %s cannot hold these %s elements", tensorvalue.ErrType, elem, value.Type())
	}
	return converted, nil
}
