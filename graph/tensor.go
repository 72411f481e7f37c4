package graph

import (
	"bytes"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Tensor is a constant whose elements may still be on disk, or not yet
// computed. It never changes, so values and models may share one.
type Tensor struct {
	elem     tensorvalue.Type
	present  fieldSet
	shape    []int64
	name     string
	payload  []chunk
	kept     wire.Fields
	source   *source // nil unless it came from a file
	external bool
	value    *tensorvalue.Value
	compute  func() (*tensorvalue.Value, error)
}

// A chunk is the content of one data field: in memory, or else a range of the model's file.
type chunk struct {
	field        int
	data         []byte
	offset, size int64
}

// NewTensor returns a tensor with the elements of value, which must not change afterwards.
func NewTensor(value *tensorvalue.Value) *Tensor {
	return &Tensor{elem: value.Type(), shape: value.Shape(), value: value}
}

// DeferredTensor returns a tensor whose elements are computed whenever they
// are read, and never kept. Compute must return a fresh value each time.
func DeferredTensor(elem tensorvalue.Type, shape []int64, compute func() (*tensorvalue.Value, error)) *Tensor {
	if compute == nil {
		compute = func() (*tensorvalue.Value, error) { return nil, nil }
	}
	return &Tensor{elem: elem, shape: slices.Clone(shape), compute: compute}
}

// Type returns the element type, which in a broken model may not be valid.
func (t *Tensor) Type() tensorvalue.Type { return t.elem }

// Shape returns the dims.
func (t *Tensor) Shape() []int64 { return t.shape }

// Len returns the number of elements, or 0 if the shape is not valid.
func (t *Tensor) Len() int64 {
	count, _ := tensorvalue.Count(t.shape)
	return count
}

// ByteSize returns the size of the elements when packed, or 0 if type or shape is not valid.
func (t *Tensor) ByteSize() int64 {
	if t.elem != tensorvalue.String {
		size, _ := tensorvalue.ByteSize(t.elem, t.shape)
		return size
	}
	var size int64
	for _, c := range t.payload {
		size += c.size
	}
	for i := 0; t.value != nil && i < t.value.Len(); i++ {
		text, _ := t.value.At(i).(string)
		size += int64(len(text))
	}
	return size
}

func (t *Tensor) valueType() Type { return TensorType(t.elem, Dims(t.shape...)...) }

// Value reads the elements into a fresh value, which belongs to the caller and
// outlives the model. Its errors match tensorvalue.ErrType, tensorvalue.ErrSize,
// ErrDataMissing or ErrDataRefused.
func (t *Tensor) Value() (*tensorvalue.Value, error) {
	switch {
	case t.value != nil:
		return t.value.Clone(), nil
	case t.compute != nil:
		value, err := t.compute()
		if err == nil && value == nil {
			return nil, fmt.Errorf("%w: computed no value for a tensor of %s%v", tensorvalue.ErrSize, t.elem, t.shape)
		}
		if err == nil && (value.Type() != t.elem || !slices.Equal(value.Shape(), t.shape)) {
			return nil, fmt.Errorf("%w: computed %s%v for a tensor of %s%v", tensorvalue.ErrSize, value.Type(), value.Shape(), t.elem, t.shape)
		}
		return value, err
	case !t.isPacked():
		return t.typedValue()
	case !t.external && t.payload[0].data != nil:
		return tensorvalue.FromBytes(t.elem, t.shape, t.payload[0].data)
	}
	reader, err := t.packedReader()
	if err != nil {
		return nil, err
	}
	return tensorvalue.Read(t.elem, t.shape, reader)
}

// isPacked reports whether the stored bytes have the layout of raw_data.
func (t *Tensor) isPacked() bool {
	if t.external || len(t.payload) != 1 {
		return t.external
	}
	field := t.payload[0].field
	return field == tensorRaw || field == tensorFloats && t.elem == tensorvalue.Float32
}

// loaded returns the packed elements if they are in memory and of the right size, or else nil.
func (t *Tensor) loaded() []byte {
	if t.external || !t.isPacked() {
		return nil
	}
	if size, err := tensorvalue.ByteSize(t.elem, t.shape); err != nil || size != t.payload[0].size {
		return nil
	}
	return t.payload[0].data
}

func (t *Tensor) packedReader() (*io.SectionReader, error) {
	want, err := tensorvalue.ByteSize(t.elem, t.shape)
	if err != nil {
		return nil, err
	}
	var reader *io.SectionReader
	if t.external {
		reader, err = t.externalReader()
	} else {
		reader = t.chunkReader(t.payload[0])
	}
	if err == nil && reader.Size() != want {
		err = fmt.Errorf("%w: have %d bytes, %s%v needs %d", tensorvalue.ErrSize, reader.Size(), t.elem, t.shape, want)
	}
	return reader, err
}

func (t *Tensor) chunkReader(c chunk) *io.SectionReader {
	if c.data != nil {
		return io.NewSectionReader(bytes.NewReader(c.data), 0, c.size)
	}
	return io.NewSectionReader(t.source.model, c.offset, c.size)
}

func (t *Tensor) typedValue() (*tensorvalue.Value, error) {
	w := wire.NewWriter(nil)
	t.writeInline(w, "")
	var encoded bytes.Buffer
	if _, err := w.WriteTo(&encoded); err != nil {
		return nil, err
	}
	message := &onnxpb.TensorProto{}
	if err := proto.Unmarshal(encoded.Bytes(), message); err != nil {
		return nil, fmt.Errorf("%w: %w", tensorvalue.ErrSize, err)
	}
	return tensorvalue.FromProto(message)
}

// WriteTo writes the elements in the layout of raw_data, in chunks if they are on disk.
func (t *Tensor) WriteTo(w io.Writer) (int64, error) {
	if data := t.loaded(); data != nil {
		size, err := w.Write(data)
		return int64(size), err
	}
	if t.isPacked() {
		reader, err := t.packedReader()
		if err != nil {
			return 0, err
		}
		return reader.Size(), copyAll(w, reader)
	}
	if t.elem == tensorvalue.String {
		return 0, fmt.Errorf("%w: strings have no packed form", tensorvalue.ErrType)
	}
	value := t.value
	if value == nil {
		var err error
		if value, err = t.Value(); err != nil {
			return 0, err
		}
	}
	size, err := w.Write(value.Bytes())
	return int64(size), err
}

func copyAll(w io.Writer, reader *io.SectionReader) error {
	const chunk = 32 << 10
	var buffer []byte
	if _, hasOwn := w.(io.ReaderFrom); !hasOwn {
		buffer = make([]byte, min(reader.Size()+1, chunk))
	}
	copied, err := io.CopyBuffer(w, reader, buffer)
	if err == nil && copied != reader.Size() {
		err = fmt.Errorf("a file has shrunk since the model was opened: %w", io.ErrUnexpectedEOF)
	}
	return err
}

// Check reports a faulty payload, with the errors of Value, without reading packed elements or computing deferred ones.
func (t *Tensor) Check() error {
	var err error
	switch {
	case t.value != nil || t.compute != nil || t.loaded() != nil:
	case t.external && t.filledFields() > 0:
		err = fmt.Errorf("%w: the tensor is external, yet also holds data", tensorvalue.ErrSize)
	case t.filledFields() > 1:
		err = fmt.Errorf("%w: the tensor has data in more than one field", tensorvalue.ErrSize)
	case t.isPacked():
		_, err = t.packedReader()
	default:
		_, err = t.typedValue()
	}
	return err
}

func (t *Tensor) filledFields() int {
	var filled fieldSet
	for _, c := range t.payload {
		if c.size > 0 {
			filled.add(c.field)
		}
	}
	return bits.OnesCount32(uint32(filled))
}
