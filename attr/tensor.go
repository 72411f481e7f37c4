package attr

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Tensor reads a TENSOR attribute, from external data if that is where it lies.
//
// Each call gives a fresh value that the caller owns: changing it changes
// neither the model nor an earlier result, and it stays valid after the model
// is closed. Bool bytes become 0 or 1. These failures are distinct to errors.Is:
//
//   - [ErrMissing]: there is no such attribute.
//   - [ErrKind]: it is not a TENSOR.
//   - [tensorvalue.ErrType]: the element type is absent or invalid.
//   - [tensorvalue.ErrSize]: the payload disagrees with the shape.
//   - [graph.ErrDataMissing], [graph.ErrDataRefused]: external data cannot be read.
func Tensor(n *graph.Node, name string) (*tensorvalue.Value, error) {
	a, err := find(n, name, graph.AttrTensor)
	if err != nil {
		return nil, err
	}
	return read(n, name, a.Tensor())
}

// Tensors reads a TENSORS attribute, each as [Tensor] does.
func Tensors(n *graph.Node, name string) ([]*tensorvalue.Value, error) {
	a, err := find(n, name, graph.AttrTensors)
	if err != nil {
		return nil, err
	}
	return readAll(n, name, a.Tensors())
}

// SparseTensor reads a SPARSE_TENSOR attribute as a dense value, on the terms of [Tensor].
func SparseTensor(n *graph.Node, name string) (*tensorvalue.Value, error) {
	a, err := find(n, name, graph.AttrSparseTensor)
	if err != nil {
		return nil, err
	}
	return read(n, name, dense(a.SparseTensor()))
}

// SparseTensors reads a SPARSE_TENSORS attribute, each as [SparseTensor] does.
func SparseTensors(n *graph.Node, name string) ([]*tensorvalue.Value, error) {
	a, err := find(n, name, graph.AttrSparseTensors)
	if err != nil {
		return nil, err
	}
	var tensors []*graph.Tensor
	for _, sparse := range a.SparseTensors() {
		tensors = append(tensors, dense(sparse))
	}
	return readAll(n, name, tensors)
}

// SetTensor gives the node a TENSOR attribute that holds a copy of value, in place of any of that name.
func SetTensor(n *graph.Node, name string, value *tensorvalue.Value) error {
	if n == nil || value == nil {
		return failure(n, name, errors.New("setting it needs a node and a value"))
	}
	n.SetAttr(graph.TensorAttr(name, graph.NewTensor(value.Clone())))
	return nil
}

func dense(sparse *graph.SparseTensor) *graph.Tensor {
	if sparse == nil {
		return nil
	}
	return sparse.Dense()
}

func read(n *graph.Node, name string, t *graph.Tensor) (*tensorvalue.Value, error) {
	if t == nil {
		return nil, failure(n, name, fmt.Errorf("%w: the attribute holds no tensor", tensorvalue.ErrType))
	}
	value, err := t.Value()
	if err != nil {
		return nil, failure(n, name, err)
	}
	return value, nil
}

func readAll(n *graph.Node, name string, tensors []*graph.Tensor) ([]*tensorvalue.Value, error) {
	values := make([]*tensorvalue.Value, len(tensors))
	for i, t := range tensors {
		var err error
		if values[i], err = read(n, name, t); err != nil {
			return nil, err
		}
	}
	return values, nil
}
