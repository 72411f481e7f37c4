package probe

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A number is the way in which one tensor of a case holds its elements.
type number struct {
	elem       tensorvalue.Type
	quantized  bool
	asymmetric bool   // the zero point is off the middle of the range
	layout     string // "", "channel" or "block"
}

// A dtype gives the numbers of a case's activations, weights and results. It is written as "float16",
// "quint16:qint8/channel" (weights of their own) or "quint8>quint16" (results with their own scale).
type dtype struct {
	data, weight, result number
	rescaled             bool
}

func parseDType(name string) (dtype, error) {
	rest, result, rescaled := strings.Cut(name, ">")
	data, weight, mixed := strings.Cut(rest, ":")
	if !mixed {
		weight = data
	}
	if !rescaled {
		result = data
	}
	var numbers [3]number
	for i, text := range []string{data, weight, result} {
		n, err := parseNumber(text)
		if err != nil {
			return dtype{}, fmt.Errorf("dtype %q: %w", name, err)
		}
		numbers[i] = n
	}
	return dtype{numbers[0], numbers[1], numbers[2], rescaled}, nil
}

func parseNumber(text string) (n number, err error) {
	text, n.asymmetric = strings.CutSuffix(text, "/asymmetric")
	text, n.layout, _ = strings.Cut(text, "/")
	text, n.quantized = strings.CutPrefix(text, "q")
	n.elem, err = tensorvalue.ParseType(text)
	return n, err
}

// zeroPoint is the stored value that stands for zero.
func (n number) zeroPoint() float64 {
	var point float64
	if !n.elem.IsSigned() {
		point = float64(int64(1) << (n.elem.Bits() - 1))
	}
	if n.asymmetric {
		point += 3
	}
	return point
}

// The dtypes that the templates go through.
var (
	// commonDTypes are those of nearly all real models.
	commonDTypes = []string{"float32", "float16", "int32", "int64", "bool", "quint8", "quint16"}
	rareDTypes   = []string{
		"float64", "bfloat16", "int8", "uint8", "int16", "uint16", "uint32", "uint64",
		"qint8", "qint16", "quint8/asymmetric", "qint8/asymmetric", "qint16/asymmetric", "quint16/asymmetric", "quint4",
		"quint8>float32", "quint16>float32", "quint8>quint8", "quint16>quint16", "quint8>quint16", "quint16>quint8",
	}
	weightDTypes = []string{
		"quint8>float32", "quint8/asymmetric", "quint16:quint8/asymmetric", "quint8:qint8", "quint8:qint8/asymmetric", "quint8:quint16", "quint8:qint16", "quint8:qint4", "qint8:quint8",
		"quint16:quint8", "quint16:qint8", "quint16:qint16", "quint16:qint4", "quint16:quint4",
		"quint16:qint16/asymmetric", "qint16:quint8", "qint16:qint8", "qint16:quint16",
		"quint8:qint8/channel", "quint8:quint8/channel", "quint8:quint8/channel/asymmetric", "quint8:qint4/channel",
		"qint8:qint8/channel", "quint16:qint8/channel", "quint16:quint8/channel", "quint16:qint4/channel",
		"quint16:qint16/channel", "quint16:quint16/channel", "qint16:qint8/channel", "qint16:qint16/channel",
		"quint8:qint4/block", "quint16:qint4/block", "quint16:qint8/block",
		"float32:qint8", "float32:qint8/channel", "float32:qint4/channel", "float32:qint4/block",
	}
)
