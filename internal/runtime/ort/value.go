package ort

import (
	"github.com/onnxtool/onnxtool/internal/runtime/ort/native"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Value is an input or an output of a model.
type Value struct {
	Kind   Kind
	Tensor *tensorvalue.Value
	Items  []Value // of a sequence; for a map, the tensor of keys and that of values
}

// Tensors makes the inputs of a model that takes only tensors.
func Tensors(tensors map[string]*tensorvalue.Value) map[string]Value {
	values := make(map[string]Value, len(tensors))
	for name, t := range tensors {
		values[name] = Value{Kind: Tensor, Tensor: t}
	}
	return values
}

func (v Value) wire() (w native.Value, err error) {
	w.Kind = v.Kind
	if v.Kind == Tensor {
		w.Type, w.Shape = native.Element(v.Tensor.Type()), v.Tensor.Shape()
		if v.Tensor.Type() == tensorvalue.String {
			w.Strings, err = tensorvalue.Data[string](v.Tensor)
		} else {
			w.Data = v.Tensor.Bytes()
		}
		return w, err
	}
	w.Items, err = convertAll(v.Items, Value.wire)
	return w, err
}

func fromWire(w native.Value) (v Value, err error) {
	v.Kind = w.Kind
	switch {
	case w.Kind != Tensor:
		v.Items, err = convertAll(w.Items, fromWire)
	case tensorvalue.Type(w.Type) == tensorvalue.String:
		v.Tensor, err = tensorvalue.New(w.Shape, w.Strings)
	default:
		v.Tensor, err = tensorvalue.FromBytes(tensorvalue.Type(w.Type), w.Shape, w.Data)
	}
	return v, err
}

func convertAll[From, To any](from []From, convert func(From) (To, error)) ([]To, error) {
	var all []To
	for _, item := range from {
		to, err := convert(item)
		if err != nil {
			return nil, err
		}
		all = append(all, to)
	}
	return all, nil
}
