package ort

import (
	"cmp"
	"fmt"
	"io"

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
			w.SetData(v.Tensor.Bytes())
		}
		return w, err
	}
	w.Items, err = convertAll(v.Items, Value.wire)
	return w, err
}

// A reply is a worker's answer, with the elements that followed it.
type reply struct {
	native.Reply
	values []Value
	unread error // why some of them are missing
}

// receive reads the next reply. After an error the pipe is of no more use.
func receive(pipe *native.Pipe) (r reply, err error) {
	if err := pipe.Receive(&r.Reply); err != nil {
		return r, err
	}
	r.values, err = r.readAll(pipe, r.Values)
	return r, err
}

func (r *reply) readAll(pipe io.Reader, list []native.Value) ([]Value, error) {
	return convertAll(list, func(w native.Value) (v Value, err error) {
		v.Kind = w.Kind
		elements := &io.LimitedReader{R: pipe, N: int64(w.Size)}
		switch {
		case w.Kind != Tensor:
			v.Items, err = r.readAll(pipe, w.Items)
			return v, err
		case tensorvalue.Type(w.Type) == tensorvalue.String:
			v.Tensor, err = tensorvalue.New(w.Shape, w.Strings)
		default:
			v.Tensor, err = tensorvalue.Read(tensorvalue.Type(w.Type), w.Shape, elements)
		}
		if err == nil && elements.N > 0 {
			err = fmt.Errorf("%w: the runtime gave %d bytes for %v", tensorvalue.ErrSize, w.Size, w.Shape)
		}
		r.unread = cmp.Or(r.unread, err)
		if elements.N > 0 {
			_, err = io.CopyN(io.Discard, pipe, elements.N)
			return v, err
		}
		return v, nil
	})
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
