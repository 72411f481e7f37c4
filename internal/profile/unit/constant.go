package unit

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

// Symmetric reports whether a quantized operand's zero points all lie at the middle of its type's range.
// Zero points that cannot be read count as symmetric.
func (g *Graph) Symmetric(o Operand) bool {
	if o.Quantizer == nil {
		return true
	}
	if zero := quant.Of(o.Quantizer).Zero; zero != nil {
		points, _ := g.Integral(zero)
		return ops.AllAre(points, int64(quant.Middle(o.Elem)))
	}
	return quant.Middle(o.Elem) == 0
}

// Integral returns the elements of a constant of any integer type.
func (g *Graph) Integral(v *graph.Value) ([]int64, bool) {
	if v == nil {
		return nil, false
	}
	value := g.Facts.Constant(v)
	if value == nil {
		return nil, false
	}
	ints, err := value.Int64s()
	return ints, err == nil
}

// Numbers returns the elements of a constant, or nil.
func (g *Graph) Numbers(v *graph.Value) []float64 { return ops.Numbers(g.Facts, v) }
