package onnxpb

import (
	"fmt"
	"math"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// appendText appends the fields of m in protobuf's text format.
//
// Package prototext would do, but it varies its spacing between builds on
// purpose, and its \u escapes in bytes fields are misread by Python's parser.
func appendText(b []byte, m protoreflect.Message, depth int) []byte {
	indent := strings.Repeat("  ", depth)
	eachValue(m, func(field protoreflect.FieldDescriptor, v protoreflect.Value) {
		b = append(append(b, indent...), field.Name()...)
		if field.Message() != nil {
			b = appendText(append(b, " {\n"...), v.Message(), depth+1)
			b = append(append(b, indent...), "}\n"...)
		} else {
			b = append(appendScalar(append(b, ": "...), field, v), '\n')
		}
	})
	return b
}

// eachValue visits the values in m's fields, in the schema's order.
func eachValue(m protoreflect.Message, visit func(protoreflect.FieldDescriptor, protoreflect.Value)) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case !m.Has(field):
		case field.IsList():
			list := m.Get(field).List()
			for j := range list.Len() {
				visit(field, list.Get(j))
			}
		default:
			visit(field, m.Get(field))
		}
	}
}

func appendScalar(b []byte, field protoreflect.FieldDescriptor, v protoreflect.Value) []byte {
	switch field.Kind() {
	case protoreflect.StringKind:
		return appendEscaped(b, []byte(v.String()))
	case protoreflect.BytesKind:
		return appendEscaped(b, v.Bytes())
	case protoreflect.FloatKind:
		return appendFloat(b, unsignedNaN(v.Float()), 32)
	case protoreflect.DoubleKind:
		return appendFloat(b, unsignedNaN(v.Float()), 64)
	case protoreflect.EnumKind:
		if known := field.Enum().Values().ByNumber(v.Enum()); known != nil {
			return append(b, known.Name()...)
		}
	default:
	}
	return fmt.Append(b, v.Interface())
}

// unsignedNaN drops the sign of a NaN, since the text format's parser refuses -nan.
func unsignedNaN(x float64) float64 {
	if math.IsNaN(x) {
		return math.Abs(x)
	}
	return x
}

// appendEscaped appends s in quotes, with octal escapes for all but printable ASCII.
func appendEscaped(b, s []byte) []byte {
	b = append(b, '"')
	for _, c := range s {
		switch {
		case c == '"', c == '\\':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, `\n`...)
		case c < ' ', c > '~':
			b = append(b, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}
