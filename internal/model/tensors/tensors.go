// Package tensors makes, reads and converts a model's tensors in one step.
package tensors

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Shaped is a tensor in memory or on disk.
type Shaped interface {
	Type() tensorvalue.Type
	Shape() []int64
}

// TypeOf returns the element type and the shape as one type.
func TypeOf(t Shaped) graph.Type { return graph.TensorType(t.Type(), graph.Dims(t.Shape()...)...) }

// New returns a tensor of type elem that holds the numbers, converted as by Cast.
func New[T tensorvalue.Element](elem tensorvalue.Type, shape []int64, numbers []T) (*tensorvalue.Value, error) {
	value, err := tensorvalue.New(shape, numbers)
	if err != nil || value.Type() == elem {
		return value, err
	}
	return value.Convert(elem)
}

// Numbers reads the elements of t into a new slice.
func Numbers(t *graph.Tensor) ([]float64, error) {
	value, err := t.Value()
	if err != nil {
		return nil, err
	}
	return value.Float64s()
}

// ReadAll reads each tensor. Nil gives nil.
func ReadAll(list []*graph.Tensor) (values []*tensorvalue.Value, err error) {
	values = make([]*tensorvalue.Value, len(list))
	for i, t := range list {
		if t == nil {
			continue
		}
		if values[i], err = t.Value(); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Converted returns t in another element type. It is computed when it is read.
func Converted(t *graph.Tensor, to tensorvalue.Type) *graph.Tensor {
	return graph.DeferredTensor(to, t.Shape(), func() (*tensorvalue.Value, error) {
		value, err := t.Value()
		if err != nil {
			return nil, err
		}
		return value.Convert(to)
	})
}
