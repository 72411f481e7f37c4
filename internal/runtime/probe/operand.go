package probe

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// openDim is the dim that a form writes as N.
const openDim = -1

// An operand is a graph input or a constant of a form, such as T[2,4] or int64{1,2}.
type operand struct {
	role     string // T, U, C, W, B, F or an element type
	shape    []int64
	values   []float64 // repeated to fill the shape
	constant bool
}

func parseOperand(word string) (o operand, err error) {
	text, runTime := strings.CutPrefix(word, "~")
	text, values, hasValues := strings.Cut(strings.TrimSuffix(text, "}"), "{")
	role, dims, hasShape := strings.Cut(strings.TrimSuffix(text, "]"), "[")
	if !hasValues && !hasShape || strings.ContainsAny(word, "=>") {
		return o, fmt.Errorf("%q is no operand", word)
	}
	o.role = role
	o.constant = !runTime && (hasValues || len(role) == 1 && strings.Contains("CWBF", role))
	if o.values, err = parseList(values, parseFloat); err != nil {
		return o, err
	}
	if !hasShape {
		dims = strconv.Itoa(len(o.values))
	}
	o.shape, err = parseList(strings.ReplaceAll(dims, "N", strconv.Itoa(openDim)), parseInt)
	return o, err
}

func parseFloat(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
func parseInt(s string) (int64, error)     { return strconv.ParseInt(s, 10, 64) }

func parseList[T any](text string, parse func(string) (T, error)) ([]T, error) {
	var list []T
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		v, err := parse(item)
		if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, nil
}

// filled returns a tensor in which the values repeat.
func filled(elem tensorvalue.Type, shape []int64, values ...float64) (*tensorvalue.Value, error) {
	count, err := tensorvalue.Count(shape)
	if err != nil {
		return nil, err
	}
	data := make([]float64, count)
	for i := range data {
		data[i] = values[i%len(values)]
	}
	return tensors.New(elem, shape, data)
}

// parseAttribute reads name=value. The spelling of the value gives its kind: 1, 1.0, word, or a list of them.
func parseAttribute(word string) *onnxpb.AttributeProto {
	name, text, _ := strings.Cut(word, "=")
	a := &onnxpb.AttributeProto{Name: &name}
	items, isList := strings.CutPrefix(strings.TrimSuffix(text, "]"), "[")
	ints, notInts := parseList(items, parseInt)
	floats, notFloats := parseList(items, parseFloat)
	switch {
	case isList && notInts == nil:
		a.Type, a.Ints = onnxpb.AttributeProto_INTS.Enum(), ints
	case isList && notFloats == nil:
		a.Type = onnxpb.AttributeProto_FLOATS.Enum()
		for _, f := range floats {
			a.Floats = append(a.Floats, float32(f))
		}
	case isList:
		a.Type = onnxpb.AttributeProto_STRINGS.Enum()
		for item := range strings.SplitSeq(items, ",") {
			a.Strings = append(a.Strings, []byte(item))
		}
	case len(ints) == 1:
		a.Type, a.I = onnxpb.AttributeProto_INT.Enum(), &ints[0]
	case len(floats) == 1:
		a.Type, a.F = onnxpb.AttributeProto_FLOAT.Enum(), new(float32(floats[0]))
	default:
		a.Type, a.S = onnxpb.AttributeProto_STRING.Enum(), []byte(text)
	}
	return a
}
