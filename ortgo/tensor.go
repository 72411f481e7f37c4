package ortgo

import (
	"errors"
	"fmt"
	"slices"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ToORT returns a copy of v for a session. The caller must destroy it.
func ToORT(v *tensorvalue.Value) (ort.Value, error) {
	switch v.Type() {
	case tensorvalue.Float32:
		return toTensor[float32](v)
	case tensorvalue.Float64:
		return toTensor[float64](v)
	case tensorvalue.Int8:
		return toTensor[int8](v)
	case tensorvalue.Int16:
		return toTensor[int16](v)
	case tensorvalue.Int32:
		return toTensor[int32](v)
	case tensorvalue.Int64:
		return toTensor[int64](v)
	case tensorvalue.Uint8:
		return toTensor[uint8](v)
	case tensorvalue.Uint16:
		return toTensor[uint16](v)
	case tensorvalue.Uint32:
		return toTensor[uint32](v)
	case tensorvalue.Uint64:
		return toTensor[uint64](v)
	case tensorvalue.Bool:
		return toTensor[bool](v)
	case tensorvalue.String:
		return toStrings(v)
	}
	if v.Type() > lastSharedType {
		return nil, fmt.Errorf("%w: the binding has no %s", tensorvalue.ErrType, v.Type())
	}
	return ort.NewCustomDataTensor(ort.NewShape(v.Shape()...), slices.Clone(v.Bytes()), ort.TensorElementDataType(v.Type()))
}

// lastSharedType ends the range in which ONNX and the runtime number element types alike.
const lastSharedType = tensorvalue.Float4E2M1

type element interface {
	ort.TensorData
	tensorvalue.Element
}

func toTensor[T element](v *tensorvalue.Value) (ort.Value, error) {
	data, err := tensorvalue.Data[T](v)
	if err != nil {
		return nil, err
	}
	if v.Rank() == 0 {
		return ort.NewScalar(data[0])
	}
	return ort.NewTensor(ort.NewShape(v.Shape()...), slices.Clone(data))
}

func toStrings(v *tensorvalue.Value) (ort.Value, error) {
	texts, err := tensorvalue.Data[string](v)
	if err != nil {
		return nil, err
	}
	tensor, err := ort.NewStringTensor(ort.NewShape(v.Shape()...))
	if err != nil {
		return nil, err
	}
	if err := tensor.SetContents(texts); err != nil {
		return nil, errors.Join(err, tensor.Destroy())
	}
	return tensor, nil
}

// FromORT returns a copy of a tensor or scalar, which outlives it.
func FromORT(v ort.Value) (*tensorvalue.Value, error) {
	switch v := v.(type) {
	case nil:
		return nil, errors.New("the value is nil; run the session first")
	case *ort.CustomDataTensor:
		value, err := tensorvalue.FromBytes(tensorvalue.Type(v.DataType()), v.GetShape(), v.GetData())
		if errors.Is(err, tensorvalue.ErrSize) {
			err = fmt.Errorf("%w; the binding cuts short an output of this type that it allocates, so pass Run one made by ToORT", err)
		}
		return value, err
	case *ort.StringTensor:
		texts, err := v.GetContents()
		if err != nil {
			return nil, err
		}
		return tensorvalue.New(v.GetShape(), texts)
	}
	for _, from := range []func(ort.Value) (*tensorvalue.Value, error){
		fromTensor[float32], fromTensor[float64], fromTensor[int8], fromTensor[int16], fromTensor[int32], fromTensor[int64],
		fromTensor[uint8], fromTensor[uint16], fromTensor[uint32], fromTensor[uint64], fromTensor[bool],
	} {
		if value, err := from(v); value != nil || err != nil {
			return value, err
		}
	}
	return nil, fmt.Errorf("%w: %T is no tensor; convert the items of a sequence or map one by one", tensorvalue.ErrType, v)
}

// fromTensor returns neither a value nor an error if v holds another type.
func fromTensor[T element](v ort.Value) (*tensorvalue.Value, error) {
	switch v := v.(type) {
	case *ort.Scalar[T]:
		return tensorvalue.Scalar(v.GetData()), nil
	case *ort.Tensor[T]:
		return tensorvalue.New(v.GetShape(), v.GetData())
	}
	return nil, nil
}
