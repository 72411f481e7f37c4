package onnxpb

import (
	"encoding/binary"
	"math"
	"strconv"
)

func (p *printer) initializer(t *TensorProto) {
	p.tensorType(t.GetDataType(), t.GetDims())
	p.print(" ", nameText(t.GetName()), " = ")
	p.tensorData(t)
}

// tensorValue writes a tensor that is an attribute's value.
func (p *printer) tensorValue(t *TensorProto) {
	p.tensorType(t.GetDataType(), t.GetDims())
	if t.GetName() != "" {
		p.print(" ", asWord(t.GetName()))
	}
	p.print(" = ")
	p.tensorData(t)
}

func (p *printer) sparse(s *SparseTensorProto) {
	p.print("sparse_tensor(")
	p.tensorType(s.GetValues().GetDataType(), s.GetDims())
	p.print(") ", nameText(s.GetValues().GetName()), " = ")
	printList(p, "{", []*TensorProto{s.GetValues(), s.GetIndices()}, func(t *TensorProto) {
		p.tensorType(t.GetDataType(), t.GetDims())
		p.print(" = ")
		p.tensorData(t)
	}, "}")
}

func (p *printer) tensorData(t *TensorProto) {
	switch {
	case t.GetDataLocation() == TensorProto_EXTERNAL:
		p.print(entriesText(t.GetExternalData()))
	case len(t.GetRawData()) > 0:
		p.rawData(t)
	default:
		p.typedData(t)
	}
}

func (p *printer) typedData(t *TensorProto) {
	stored := len(t.GetFloatData()) + len(t.GetDoubleData()) + len(t.GetInt64Data()) +
		len(t.GetUint64Data()) + len(t.GetStringData()) + len(t.GetInt32Data())
	var printed int
	switch TensorProto_DataType(t.GetDataType()) {
	case TensorProto_FLOAT, TensorProto_COMPLEX64:
		printed = printElements(p, t.GetFloatData(), p.float32)
	case TensorProto_DOUBLE, TensorProto_COMPLEX128:
		printed = printElements(p, t.GetDoubleData(), p.float64)
	case TensorProto_INT64:
		printed = printElements(p, t.GetInt64Data(), p.int64)
	case TensorProto_UINT32, TensorProto_UINT64:
		printed = printElements(p, t.GetUint64Data(), p.uint64)
	case TensorProto_STRING:
		printed = printElements(p, t.GetStringData(), p.bytes)
	default:
		printed = printElements(p, t.GetInt32Data(), func(n int32) { p.int64(int64(n)) })
	}
	if printed != stored {
		p.failf("tensor %q has data in a field that its element type does not use", t.GetName())
	}
}

func printElements[T any](p *printer, elements []T, element func(T)) int {
	printList(p, "{", elements, element, "}")
	return len(elements)
}

// rawData writes raw_data as the entries that the typed field would have.
func (p *printer) rawData(t *TensorProto) {
	le := binary.LittleEndian
	switch TensorProto_DataType(t.GetDataType()) {
	case TensorProto_FLOAT, TensorProto_COMPLEX64:
		p.rawEntries(t, 4, func(b []byte) { p.float32(math.Float32frombits(le.Uint32(b))) })
	case TensorProto_DOUBLE, TensorProto_COMPLEX128:
		p.rawEntries(t, 8, func(b []byte) { p.float64(math.Float64frombits(le.Uint64(b))) })
	case TensorProto_INT64:
		p.rawEntries(t, 8, func(b []byte) { p.int64(int64(le.Uint64(b))) })
	case TensorProto_UINT64:
		p.rawEntries(t, 8, func(b []byte) { p.uint64(le.Uint64(b)) })
	case TensorProto_INT32:
		p.rawEntries(t, 4, func(b []byte) { p.int64(int64(int32(le.Uint32(b)))) })
	case TensorProto_UINT32:
		p.rawEntries(t, 4, func(b []byte) { p.int64(int64(le.Uint32(b))) })
	case TensorProto_INT16:
		p.rawEntries(t, 2, func(b []byte) { p.int64(int64(int16(le.Uint16(b)))) })
	case TensorProto_UINT16, TensorProto_FLOAT16, TensorProto_BFLOAT16:
		p.rawEntries(t, 2, func(b []byte) { p.int64(int64(le.Uint16(b))) })
	case TensorProto_INT8:
		p.rawEntries(t, 1, func(b []byte) { p.int64(int64(int8(b[0]))) })
	case TensorProto_FLOAT6E2M3, TensorProto_FLOAT6E3M2:
		printElements(p, unpackSixBits(t.GetRawData(), t.GetDims()), p.int64)
	case TensorProto_STRING:
		p.failf("string tensor %q has raw_data", t.GetName())
	default: // a byte for each entry, which the 4-bit and 2-bit types share among elements
		p.rawEntries(t, 1, func(b []byte) { p.int64(int64(b[0])) })
	}
}

func (p *printer) rawEntries(t *TensorProto, size int, entry func([]byte)) {
	raw := t.GetRawData()
	if len(raw)%size != 0 {
		p.failf("tensor %q has %d bytes of raw_data, which is not a whole number of elements", t.GetName(), len(raw))
		return
	}
	p.print("{")
	for i := 0; i < len(raw); i += size {
		if i > 0 {
			p.print(", ")
		}
		entry(raw[i:])
	}
	p.print("}")
}

// unpackSixBits splits a stream of 6-bit elements, lowest bit first. Only the
// dims tell a last element from padding.
func unpackSixBits(raw []byte, dims []int64) (elements []int64) {
	count := 1.0 // exact for any tensor that fits in memory, and cannot overflow
	for _, d := range dims {
		count *= float64(d)
	}
	var pending, bits int64
	for _, b := range raw {
		pending |= int64(b) << bits
		for bits += 8; bits >= 6 && float64(len(elements)) < count; bits -= 6 {
			elements = append(elements, pending&0x3f)
			pending >>= 6
		}
	}
	return elements
}

func (p *printer) int64(n int64)     { p.Write(strconv.AppendInt(p.AvailableBuffer(), n, 10)) }
func (p *printer) uint64(n uint64)   { p.Write(strconv.AppendUint(p.AvailableBuffer(), n, 10)) }
func (p *printer) float32(x float32) { p.Write(appendFloat(p.AvailableBuffer(), float64(x), 32)) }
func (p *printer) float64(x float64) { p.Write(appendFloat(p.AvailableBuffer(), x, 64)) }
func (p *printer) bytes(s []byte)    { p.print(quote(string(s))) }

// appendFloat appends the shortest text that reads back as x.
func appendFloat(b []byte, x float64, bits int) []byte {
	if math.Signbit(x) {
		b = append(b, '-')
	}
	switch {
	case math.IsNaN(x):
		return append(b, "nan"...)
	case math.IsInf(x, 0):
		return append(b, "inf"...)
	default:
		return strconv.AppendFloat(b, math.Abs(x), 'g', -1, bits)
	}
}
