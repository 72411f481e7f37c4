package onnxpb

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/scan"
)

// tensorData reads {elements}, or the ["key": "value"] entries of external
// data, for a tensor whose type and name have been read.
func (p *parser) tensorData(typ *TypeProto, name string) *TensorProto {
	declared := typ.GetTensorType()
	t := &TensorProto{Name: nonEmpty(name), DataType: new(declared.GetElemType()), Dims: p.fixedDims(declared.GetShape())}
	switch {
	case p.Is("["):
		t.DataLocation = TensorProto_EXTERNAL.Enum()
		t.ExternalData = p.entries()
	case p.Is("."):
		p.Failf(`the program that wrote this text put "..." in place of the tensor's values; convert the binary model instead`)
	default:
		p.list("{", "}", func() { p.element(t) })
	}
	return t
}

// sparseData reads {values, indices}, which are both tensors.
func (p *parser) sparseData(typ *TypeProto, name string) *SparseTensorProto {
	s := &SparseTensorProto{Dims: p.fixedDims(typ.GetSparseTensorType().GetShape())}
	p.Expect("{")
	s.Values = p.tensorData(p.typeAndEquals(), name)
	p.Expect(",")
	s.Indices = p.tensorData(p.typeAndEquals(), "")
	p.Expect("}")
	return s
}

func (p *parser) typeAndEquals() *TypeProto {
	t := p.valueType()
	p.Accept("=")
	return t
}

func (p *parser) fixedDims(shape *TensorShapeProto) (dims []int64) {
	if shape == nil {
		p.Failf("data needs a tensor type with a shape, such as float[2,3], or float for a scalar")
	}
	for _, d := range shape.GetDim() {
		if _, fixed := d.GetValue().(*TensorShapeProto_Dimension_DimValue); !fixed {
			p.Failf("every dim of a tensor with data must be a number")
		}
		dims = append(dims, d.GetDimValue())
	}
	return dims
}

// element appends one entry to the typed field that t's element type uses.
func (p *parser) element(t *TensorProto) {
	switch typ := TensorProto_DataType(t.GetDataType()); typ {
	case TensorProto_FLOAT, TensorProto_COMPLEX64:
		t.FloatData = append(t.FloatData, float32(p.float(32)))
	case TensorProto_DOUBLE, TensorProto_COMPLEX128:
		t.DoubleData = append(t.DoubleData, p.float(64))
	case TensorProto_INT64:
		t.Int64Data = append(t.Int64Data, p.integer(64))
	case TensorProto_UINT32, TensorProto_UINT64:
		t.Uint64Data = append(t.Uint64Data, p.unsigned())
	case TensorProto_STRING:
		t.StringData = append(t.StringData, []byte(p.quoted()))
	default:
		if p.Kind == scan.Float && strings.Contains(typ.String(), "FLOAT") {
			p.Failf("%s values are written as bit patterns (a float16 1.0 is 15360), found %v",
				strings.ToLower(typ.String()), p.Token)
		}
		t.Int32Data = append(t.Int32Data, int32(p.integer(32)))
	}
}

func (p *parser) integer(bits int) int64 {
	n, err := strconv.ParseInt(p.Text, 10, bits)
	p.endNumber("an integer", err)
	return n
}

func (p *parser) unsigned() uint64 {
	n, err := strconv.ParseUint(p.Text, 10, 64)
	p.endNumber("an integer without a sign", err)
	return n
}

func (p *parser) float(bits int) float64 {
	digits, negative := strings.CutPrefix(p.Text, "-") // ParseFloat refuses -nan
	x, err := strconv.ParseFloat(digits, bits)
	p.endNumber("a number", err)
	if math.IsNaN(x) {
		x = math.Float64frombits(0x7ff8 << 48) // the quiet NaN of other languages; Go's has a payload
	}
	if negative {
		return -x
	}
	return x
}

// endNumber consumes a token whose conversion to a number gave err.
func (p *parser) endNumber(what string, err error) {
	switch {
	case errors.Is(err, strconv.ErrRange):
		p.Failf("%v is out of range for its type", p.Token)
	case err != nil, p.Kind == scan.String:
		p.Expected(what)
	}
	p.Next()
}

// isFloatWord reports whether word is a number.
func isFloatWord(word string) bool {
	return strings.EqualFold(word, "nan") || strings.EqualFold(word, "inf") || strings.EqualFold(word, "infinity")
}
