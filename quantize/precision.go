package quantize

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
)

// A Precision names the bits of weights and of activations. On a target that has no 16-bit arithmetic,
// activations of 16 bits stay floats.
type Precision string

// The precisions. The last two are for single nodes only.
const (
	W8A16  Precision = "w8a16"
	W8A8   Precision = "w8a8"
	W4A16  Precision = "w4a16"
	W16A16 Precision = "w16a16"
	Float  Precision = "float"
)

func widths() map[Precision]qdq.Precision {
	return map[Precision]qdq.Precision{
		W8A8: {Weights: 8, Activations: 8}, W8A16: {Weights: 8, Activations: 16}, W4A16: {Weights: 4, Activations: 16},
		W16A16: {Weights: 16, Activations: 16}, Float: {Weights: qdq.Float, Activations: qdq.Float},
	}
}

// ParsePrecision reads a precision's name, in any letter case.
func ParsePrecision(name string) (Precision, error) {
	p := Precision(strings.ToLower(strings.TrimSpace(name)))
	if _, known := widths()[p]; known {
		return p, nil
	}
	var names []string
	for _, known := range slices.Sorted(maps.Keys(widths())) {
		names = append(names, string(known))
	}
	return "", fmt.Errorf("%s", suggest.Unknown("precision", name, names))
}

func precisionOf(p qdq.Precision) Precision {
	for name, known := range widths() {
		if known == p {
			return name
		}
	}
	return Float
}
