package graph

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxDenseElements bounds what a few bytes of sparse tensor can make us allocate.
const maxDenseElements = 1 << 26

// A SparseTensor lists the elements that are not zero. It never changes.
type SparseTensor struct {
	values, indices *Tensor
	shape           []int64
	kept            wire.Fields
}

// NewSparseTensor returns a tensor of that shape. Its int64 indices are
// ascending, and either linear or one row of coordinates for each value.
func NewSparseTensor(shape []int64, values, indices *Tensor) *SparseTensor {
	return &SparseTensor{values: values, indices: indices, shape: slices.Clone(shape)}
}

// Shape returns the dense shape.
func (s *SparseTensor) Shape() []int64 { return s.shape }

// Values returns the listed elements, or nil in a broken model.
func (s *SparseTensor) Values() *Tensor { return s.values }

// Indices returns the places of the listed elements, or nil if the file has none.
func (s *SparseTensor) Indices() *Tensor { return s.indices }

// Dense returns the tensor with its zeros, which are filled in when it is read.
// Reading one of more than 2^26 elements gives an error.
func (s *SparseTensor) Dense() *Tensor {
	elem := tensorvalue.Undefined
	if s.values != nil {
		elem = s.values.elem
	}
	return DeferredTensor(elem, s.shape, s.densify)
}

// Check reports values or indices that do not fit each other or the shape.
func (s *SparseTensor) Check() error {
	_, _, err := s.entries()
	return err
}

func (s *SparseTensor) entries() (values *tensorvalue.Value, places []int64, err error) {
	if s.values == nil || len(s.values.shape) != 1 {
		return nil, nil, fmt.Errorf("%w: a sparse tensor's values must be a vector", tensorvalue.ErrSize)
	}
	if values, err = s.values.Value(); err != nil || values.Len() == 0 {
		return values, nil, err
	}
	if s.indices == nil || s.indices.elem != tensorvalue.Int64 {
		return nil, nil, fmt.Errorf("%w: a sparse tensor needs int64 indices", tensorvalue.ErrType)
	}
	places, err = s.linearIndices(int64(values.Len()))
	return values, places, err
}

func (s *SparseTensor) linearIndices(listed int64) ([]int64, error) {
	count, err := tensorvalue.Count(s.shape)
	if err != nil {
		return nil, err
	}
	axes := s.shape
	if slices.Equal(s.indices.shape, []int64{listed}) {
		axes = []int64{count}
	} else if !slices.Equal(s.indices.shape, []int64{listed, int64(len(axes))}) {
		return nil, fmt.Errorf("%w: indices of shape %v for %d sparse values", tensorvalue.ErrSize, s.indices.shape, listed)
	}
	indices, err := s.indices.Value()
	if err != nil {
		return nil, err
	}
	coordinates, err := indices.Int64s()
	if err != nil {
		return nil, err
	}
	places := make([]int64, listed)
	for i := range places {
		for axis, size := range axes {
			coordinate := coordinates[i*len(axes)+axis]
			if coordinate < 0 || coordinate >= size {
				return nil, fmt.Errorf("%w: sparse index %d lies outside the shape %v", tensorvalue.ErrSize, i, s.shape)
			}
			places[i] = places[i]*size + coordinate
		}
		if i > 0 && places[i] <= places[i-1] {
			return nil, fmt.Errorf("%w: sparse index %d is not above the one before", tensorvalue.ErrSize, i)
		}
	}
	return places, nil
}

func (s *SparseTensor) densify() (*tensorvalue.Value, error) {
	values, places, err := s.entries()
	if err != nil {
		return nil, err
	}
	count, err := tensorvalue.Count(s.shape)
	if err != nil || count > maxDenseElements {
		return nil, fmt.Errorf("%w: a sparse tensor of shape %v is too large to make dense", tensorvalue.ErrSize, s.shape)
	}
	if values.Type() == tensorvalue.String {
		texts := make([]string, count)
		for i, place := range places {
			texts[place], _ = values.At(i).(string)
		}
		return tensorvalue.New(s.shape, texts)
	}
	dense, err := tensorvalue.Zeros(values.Type(), s.shape)
	if err != nil {
		return nil, err
	}
	from, to, bits := values.Bytes(), dense.Bytes(), int64(values.Type().Bits())
	for i, place := range places {
		source, target := int64(i)*bits, place*bits
		if bits%8 == 0 {
			copy(to[target/8:], from[source/8:(source+bits)/8])
			continue
		}
		for bit := range bits {
			to[(target+bit)/8] |= from[(source+bit)/8] >> ((source + bit) % 8) & 1 << ((target + bit) % 8)
		}
	}
	return dense, nil
}
