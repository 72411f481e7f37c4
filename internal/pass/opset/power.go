package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// powOfOneType gives the base and the exponent a floating-point type that holds both.
func powOfOneType(s *site) error {
	exponent := s.In(1)
	switch {
	case !s.Elem().Valid() || !s.Editor.Elem(exponent).Valid():
		return nil
	case s.Elem().IsInteger():
		return s.replace(s.integerPow())
	case s.fits(exponent, s.Elem()):
		s.Editor.SetInput(s.Node, 1, s.As(exponent, s.Elem()))
		return nil
	case s.Elem().Bits() == 16 && s.fits(exponent, tensorvalue.Float32):
		return s.replace(s.powIn(tensorvalue.Float32))
	}
	return s.replace(s.powIn(tensorvalue.Float64))
}

// fits reports whether a floating-point type holds all that v can be.
func (s *site) fits(v *graph.Value, t tensorvalue.Type) bool {
	if elem := s.Editor.Elem(v); elem == t || 2*elem.Bits() <= t.Bits() {
		return true
	}
	value := s.Editor.Facts.Constant(v)
	if value == nil {
		return false
	}
	there, err := value.Convert(t)
	if err != nil {
		return false
	}
	back, err := there.Convert(value.Type())
	return err == nil && back.Equal(value)
}

func (s *site) powIn(t tensorvalue.Type) *graph.Value {
	return s.As(s.Op("Pow", s.As(s.In(0), t), s.As(s.In(1), t)), s.Elem())
}

// integerPow follows ONNX Runtime, which computes in doubles, but multiplies
// where one exponent of 2 or 3 serves a run of bases.
func (s *site) integerPow() *graph.Value {
	x, exponent := s.In(0), s.In(1)
	y := s.powIn(tensorvalue.Float64)
	if !s.sharesExponent() {
		return y
	}
	value, known := s.scalar(exponent)
	product := x
	for _, power := range []float64{2, 3} {
		product = s.Op("Mul", product, x)
		switch {
		case known && value != power:
		case known && s.Editor.Rank(exponent) <= max(s.Rank(), 0):
			y = product
		default:
			wide := s.As(exponent, tensorvalue.Float64)
			y = s.Op("Where", s.By("Equal", wide, power), product, y)
		}
	}
	return y
}

// sharesExponent reports whether the exponent is broadcast along the last axis of the base.
func (s *site) sharesExponent() bool {
	isSingle := func(v *graph.Value) bool { return s.Editor.Rank(v) == 0 || s.Fact(v).Dim(-1).Is(1) }
	return isSingle(s.In(1)) && !isSingle(s.In(0))
}
