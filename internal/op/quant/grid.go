package quant

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Grid is one scale and one zero point. Equal grids give the same integers the same meaning.
type Grid struct{ Scale, Zero float64 }

// Grid returns the numbers of p, if each is a single known one.
func (p Params) Grid(c ops.Constants) (g Grid, known bool) {
	if g.Scale, known = single(c, p.Scale); known && p.Zero != nil {
		g.Zero, known = single(c, p.Zero)
	}
	return g, known
}

func single(c ops.Constants, v *graph.Value) (float64, bool) {
	if t := v.Constant(); t != nil && t.Len() != 1 { // spares reading it
		return 0, false
	}
	if numbers := ops.Numbers(c, v); len(numbers) == 1 {
		return numbers[0], true
	}
	return 0, false
}

// Real returns the number that an integer stands for, computed in float32 as runtimes do.
func (g Grid) Real(integer float64) float32 { return float32(integer-g.Zero) * float32(g.Scale) }

// Steps returns where a number lies among the integers, before it is rounded and saturated.
func (g Grid) Steps(number float64) float64 { return number/g.Scale + g.Zero }

// Span returns the least and the greatest number that an integer type holds on a grid with a positive scale.
func (g Grid) Span(elem tensorvalue.Type) (low, high float32) {
	least, most := ops.IntegerRange(elem)
	return g.Real(least), g.Real(most)
}

// Covering returns the grid that spreads an integer type from low to high, between which 0 must lie.
// If they are equal, its scale is 1.
func Covering(elem tensorvalue.Type, low, high float32) Grid {
	least, most := ops.IntegerRange(elem)
	scale := (high - low) / float32(most-least)
	if low == high {
		scale = 1
	}
	return Grid{float64(scale), math.RoundToEven(min(float64(float32(least)-low/scale), most))}
}

// Middle returns the zero point of a symmetric grid.
func Middle(elem tensorvalue.Type) float64 {
	if elem.IsSigned() || elem.Bits() == 0 {
		return 0
	}
	return math.Ldexp(1, elem.Bits()-1)
}
