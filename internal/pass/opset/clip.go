package opset

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// bound gives the Max or Min of x and limit. Wide integers, which no float holds, are compared.
func (s *site) bound(op string, x, limit *graph.Value) *graph.Value {
	switch {
	case limit == nil:
		return x
	case !s.Elem().IsInteger():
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
	if s.from < 11 || s.from < 12 && s.Elem().Bits() == 16 { // ONNX Runtime has no kernel for halves there
		return math.MaxFloat32
	}
	return ops.Largest(s.Elem())
}

// limit gives a bound of a Clip as Max and Min need it: they pass on a NaN, which Clip ignores.
func (s *site) limit(at side) *graph.Value {
	x, given := s.In(0), s.In(at.input)
	value, known := s.scalar(given)
	switch {
	case !s.Elem().IsFloat():
		return given
	case ops.Has(s.Node, at.name):
		return s.Number(x, float64(ops.Float(s.Node, at.name)))
	case given == nil:
		return s.Number(x, at.sign*s.omittedBound())
	case known && math.IsNaN(value):
		return nil
	case known:
		return given
	}
	return s.Op("Where", s.Op("Equal", given, given), given, s.Number(x, math.Inf(int(at.sign))))
}

func (s *site) clipByBounds() error {
	if err := s.needElem(); err != nil {
		return err
	}
	return s.replace(s.bound("Min", s.bound("Max", s.In(0), s.limit(sides[0])), s.limit(sides[1])))
}

func integerBounds(s *site) error {
	y := s.In(0)
	switch {
	case s.Node.Is("Clip") && s.Elem() == tensorvalue.Float16:
		return clipWithBothBounds(s)
	case !s.Elem().IsInteger() || s.Elem().Bits() < 32:
		return nil
	case s.Node.Is("Clip"):
		return s.clipByBounds()
	case s.Node.Is("Relu"):
		return s.replace(s.bound("Max", y, s.Number(y, 0)))
	}
	for _, v := range s.Node.Inputs()[1:] {
		y = s.bound(s.Node.Op(), y, v)
	}
	return s.replace(y)
}

// clipWithBothBounds states the omitted bounds, where the next opset takes others for them.
func clipWithBothBounds(s *site) error {
	for _, at := range sides {
		switch {
		case s.to == 11 && !s.down() && s.Elem() == tensorvalue.Float64:
			s.SetAttrs(graph.FloatAttr(at.name, ops.Float(s.Node, at.name)))
		case s.from >= 11 && s.Elem() == tensorvalue.Float16 && s.In(at.input) == nil:
			s.Editor.SetInput(s.Node, at.input, s.limit(at))
		}
	}
	return nil
}

// clipWithAttributes leaves the relabel what attributes can say: two float32 numbers in order.
func clipWithAttributes(s *site) error {
	low, high := s.limit(sides[0]), s.limit(sides[1])
	least, lowKnown := s.scalar(low)
	most, highKnown := s.scalar(high)
	if _, err := s.inputsAsAttributes(); err == nil && !s.Elem().Valid() {
		return nil
	} else if err != nil || !lowKnown || !highKnown || least > most || s.Elem() == tensorvalue.Float64 && (s.In(1) == nil || s.In(2) == nil) {
		return s.clipByBounds()
	}
	return nil
}
