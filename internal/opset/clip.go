package opset

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// bound gives the Max or Min of x and limit. Wide integers, which no float holds, are compared.
func (s *site) bound(op string, x, limit *graph.Value) *graph.Value {
	switch {
	case limit == nil:
		return x
	case !s.elem().IsInteger():
		return s.Op(op, x, limit)
	case op == "Max":
		return s.Op("Where", s.Op("Less", x, limit), limit, x)
	}
	return s.Op("Where", s.Op("Greater", x, limit), limit, x)
}

// A side is the lower or the upper bound of a Clip.
type side struct {
	name  string
	input int
	sign  float64
}

var sides = [...]side{{"min", 1, -1}, {"max", 2, 1}}

// omittedBound returns the magnitude at which a Clip of floats cuts where it is given no bound.
func (s *site) omittedBound() float64 {
	if s.from < 11 || s.from < 12 && s.elem().Bits() == 16 { // ONNX Runtime has no kernel for halves there
		return math.MaxFloat32
	}
	return ops.Largest(s.elem())
}

// limit gives a bound of a Clip as Max and Min need it: they pass on a NaN, which Clip ignores.
func (s *site) limit(at side) *graph.Value {
	x, given := s.in(0), s.in(at.input)
	value, known := s.scalar(given)
	switch {
	case !s.elem().IsFloat():
		return given
	case ops.Has(s.n, at.name):
		return s.number(x, float64(ops.Float(s.n, at.name)))
	case given == nil:
		return s.number(x, at.sign*s.omittedBound())
	case known && math.IsNaN(value):
		return nil
	case known:
		return given
	}
	return s.Op("Where", s.Op("Equal", given, given), given, s.number(x, math.Inf(int(at.sign))))
}

func (s *site) clipByBounds() error {
	if err := s.needElem(); err != nil {
		return err
	}
	return s.replace(s.bound("Min", s.bound("Max", s.in(0), s.limit(sides[0])), s.limit(sides[1])))
}

func integerBounds(s *site) error {
	y := s.in(0)
	switch {
	case s.n.Is("Clip") && s.elem() == tensorvalue.Float16:
		return clipWithBothBounds(s)
	case !s.elem().IsInteger() || s.elem().Bits() < 32:
		return nil
	case s.n.Is("Clip"):
		return s.clipByBounds()
	case s.n.Is("Relu"):
		return s.replace(s.bound("Max", y, s.number(y, 0)))
	}
	for _, v := range s.n.Inputs()[1:] {
		y = s.bound(s.n.Op(), y, v)
	}
	return s.replace(y)
}

// clipWithBothBounds states the omitted bounds, where the next opset takes others for them.
func clipWithBothBounds(s *site) error {
	for _, at := range sides {
		switch {
		case s.to == 11 && !s.down() && s.elem() == tensorvalue.Float64:
			s.set(graph.FloatAttr(at.name, ops.Float(s.n, at.name)))
		case s.from >= 11 && s.elem() == tensorvalue.Float16 && s.in(at.input) == nil:
			s.e.SetInput(s.n, at.input, s.limit(at))
		}
	}
	return nil
}

// clipWithAttributes leaves the relabel what attributes can say: two float32 numbers in order.
func clipWithAttributes(s *site) error {
	low, high := s.limit(sides[0]), s.limit(sides[1])
	least, lowKnown := s.scalar(low)
	most, highKnown := s.scalar(high)
	if _, err := s.inputsAsAttributes(); err == nil && !s.elem().Valid() {
		return nil
	} else if err != nil || !lowKnown || !highKnown || least > most || s.elem() == tensorvalue.Float64 && (s.in(1) == nil || s.in(2) == nil) {
		return s.clipByBounds()
	}
	return nil
}
