package tensorvalue

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/onnxpb"
)

// FromProto returns a copy of the tensor that p holds, in raw_data or in the
// typed field for its type. Package graph reads tensors whose data is external.
func FromProto(p *onnxpb.TensorProto) (*Value, error) {
	t, shape := Type(p.GetDataType()), p.GetDims()
	switch {
	case !t.Valid():
		return nil, fmt.Errorf("%w: %v", ErrType, t)
	case p.GetDataLocation() == onnxpb.TensorProto_EXTERNAL:
		return nil, errors.New("the tensor's data is in an external file: open its model with graph.Open")
	case t == String:
		texts := make([]string, len(p.GetStringData()))
		for i, b := range p.GetStringData() {
			texts[i] = string(b)
		}
		return New(shape, texts)
	case len(p.GetRawData()) > 0:
		return FromBytes(t, shape, p.GetRawData())
	}
	switch t {
	case Float32, Complex64:
		return fromField(t, shape, "float_data", p.GetFloatData(), func(v *Value) { copy(view[float32](v), p.GetFloatData()) })
	case Float64, Complex128:
		return fromField(t, shape, "double_data", p.GetDoubleData(), func(v *Value) { copy(view[float64](v), p.GetDoubleData()) })
	case Int64:
		return fromIntegers(t, shape, "int64_data", p.GetInt64Data())
	case Uint32, Uint64:
		return fromIntegers(t, shape, "uint64_data", p.GetUint64Data())
	default:
		return fromIntegers(t, shape, "int32_data", p.GetInt32Data())
	}
}

func fromIntegers[T int32 | int64 | uint64](t Type, shape []int64, field string, entries []T) (*Value, error) {
	return fromField(t, shape, field, entries, func(v *Value) {
		var run [256]int64
		for start := 0; start < len(entries); start += len(run) {
			n := min(len(run), len(entries)-start)
			cast(run[:n], entries[start:])
			v.writeInts(run[:n], start)
		}
	})
}

// fromField checks the length of a typed field, and has store put its entries
// in a view of the result that has one element for each.
func fromField[T number](t Type, shape []int64, field string, entries []T, store func(*Value)) (*Value, error) {
	size, err := ByteSize(t, shape)
	if err != nil {
		return nil, err
	}
	entry := t
	want, _ := Count(shape) // ByteSize has checked it
	switch {
	case t.IsComplex():
		want *= 2
	case t.Bits() == 2 || t.Bits() == 4: // an entry is a packed byte
		entry, want = Uint8, size
	}
	if int64(len(entries)) != want {
		return nil, fmt.Errorf("%w: %s has %d entries, %v of shape %v needs %d", ErrSize, field, len(entries), t, shape, want)
	}
	v, err := Zeros(t, shape)
	if err != nil {
		return nil, err
	}
	store(&Value{typ: entry, count: len(entries), raw: v.raw})
	v.normalize()
	return v, nil
}

// Proto returns a message that holds a copy of v, in raw_data unless v holds
// strings. An empty name is left unset.
func (v *Value) Proto(name string) *onnxpb.TensorProto {
	p := &onnxpb.TensorProto{DataType: new(int32(v.typ)), Dims: slices.Clone(v.shape)}
	if name != "" {
		p.Name = &name
	}
	if v.typ != String {
		p.RawData = append([]byte{}, v.raw...)
	}
	for _, s := range v.strings {
		p.StringData = append(p.StringData, []byte(s))
	}
	return p
}
