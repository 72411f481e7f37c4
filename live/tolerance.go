package live

import (
	"errors"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The default relative tolerances, by the coarsest arithmetic in either model.
const (
	fullPrecision = 1e-4
	halfPrecision = 1e-2
	quantized     = 5e-2 // one rounding that falls the other way is a whole step
)

type tolerance struct {
	relative float64
	absolute *float64 // nil to scale with each tensor
	steps    float64  // allowed in integers of at most 16 bits
}

func toleranceFor(a, b *graph.Model, providers []ort.Provider, o CompareOptions) (tolerance, error) {
	t := tolerance{relative: max(precisionOf(a), precisionOf(b)), absolute: o.ATol}
	if slices.ContainsFunc(providers, func(p ort.Provider) bool { return ort.ShortName(p.Name) != "cpu" }) {
		t.relative = max(t.relative, halfPrecision)
	}
	if o.RTol != nil {
		t.relative = *o.RTol
	} else if t.relative == quantized {
		t.steps = 1
	}
	if !(t.relative >= 0) || o.ATol != nil && !(*o.ATol >= 0) {
		return tolerance{}, errors.New("a tolerance must be zero or more")
	}
	return t, nil
}

func precisionOf(m *graph.Model) float64 {
	precision := fullPrecision
	for g := range m.Graphs() {
		for v := range g.Values() {
			precision = max(precision, precisionOfType(v.Type().Elem))
		}
		for n := range g.Nodes() {
			if quantizes(n.Op()) {
				return quantized
			}
			for _, a := range n.Attrs() {
				precision = max(precision, precisionOfAttribute(a))
			}
		}
	}
	for _, f := range m.Functions() {
		for _, a := range f.Defaults() {
			precision = max(precision, precisionOfAttribute(a))
		}
	}
	return precision
}

// quantizes reports whether an operator rounds computed values to integers, inside or in its result.
func quantizes(op string) bool {
	return op == "QuantizeLinear" || op == "QGemm" || op == "QEmbedLayerNormalization" ||
		strings.HasPrefix(op, "QLinear") || strings.HasPrefix(op, "DynamicQuantize") || strings.HasPrefix(op, "QOrdered") || strings.HasPrefix(op, "Quantize")
}

// precisionOfAttribute knows the attributes by which a node computes more coarsely than its inputs' type.
func precisionOfAttribute(a *graph.Attribute) float64 {
	switch a.Name() {
	case "to", "stash_type", "softmax_precision":
		if elem := tensorvalue.Type(a.Int()); elem.IsFloat() && elem.Bits() <= 8 {
			return quantized
		}
		return precisionOfType(tensorvalue.Type(a.Int()))
	case "accuracy_level": // what MatMulNBits and its kin may round their input to: 2 is float16, 3 bfloat16, 4 int8
		return map[int64]float64{2: halfPrecision, 3: halfPrecision, 4: quantized}[a.Int()]
	case "k_quant_type", "v_quant_type": // of an attention's cache
		if !strings.EqualFold(a.Text(), "NONE") {
			return quantized
		}
	}
	return fullPrecision
}

func precisionOfType(elem tensorvalue.Type) float64 {
	if elem.IsFloat() && elem.Bits() <= 16 {
		return halfPrecision
	}
	return fullPrecision
}
