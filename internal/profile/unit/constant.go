package unit

import "github.com/onnxtool/onnxtool/graph"

// Symmetric reports whether a quantized operand's zero points all lie at the middle of its type's range.
// Zero points that cannot be read count as symmetric.
func (g *Graph) Symmetric(o Operand) bool {
	if o.Quantizer == nil {
		return true
	}
	var middle int64
	if !o.Elem.IsSigned() && o.Elem.Bits() > 0 {
		middle = 1 << (o.Elem.Bits() - 1)
	}
	if o.Quantizer.Input(2) == nil {
		return middle == 0
	}
	points, _ := g.Integral(o.Quantizer.Input(2))
	for _, point := range points {
		if point != middle {
			return false
		}
	}
	return true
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
func (g *Graph) Numbers(v *graph.Value) []float64 {
	if v == nil {
		return nil
	}
	value := g.Facts.Constant(v)
	if value == nil {
		return nil
	}
	numbers, err := value.Float64s()
	if err != nil {
		return nil
	}
	return numbers
}
