package cure

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// wideIntegerCures are for integers that a target holds in fewer bits than the model does.
func wideIntegerCures() []*Cure {
	saturate := operator("saturate-constants", "bring int64 constants into the range of int32, where they only stand for a limit",
		"Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Where", saturateConstants, "int64-truncated")
	stay := operator("stay-in-integers", "compute in integers what is cast to floats and back", "Cast", stayInIntegers(true), "integer-through-float")
	return slices.Concat(
		saturate.provided(isUnmovedBySaturation, "the same while the other operand fits in 32 bits; a result beyond them becomes the nearest that fits"),
		stay.orElse(stayInIntegers(false), "the same while every integer on the way fits both the float type and 32 bits"),
	)
}

// isWide reports whether v is an int64 constant with an element that int32 does not hold.
func (s site) isWide(v *graph.Value) bool {
	return s.Editor.Elem(v) == tensorvalue.Int64 && s.Fact(v).IsConstant() && !intervalOfNumbers(knownNumbers(s.Editor, v)).fitsInt32()
}

// isUnmovedBySaturation needs the other operands strictly within int32, so that none equals the new constant, and the result too.
func isUnmovedBySaturation(s site) error {
	r := newRanges(s.Editor)
	for _, i := range dataInputs(s.Node) {
		if v := s.In(i); !s.isWide(v) && !r.of(v).within(math.MaxInt32-1) {
			return errors.New("its other operand is not known to fit in 32 bits")
		}
	}
	if s.Node.Is("Div", "Mod") { // of a negative number, the remainder is near the divisor
		return unless(!s.isWide(s.In(0)) && (s.Node.Is("Div") || r.of(s.In(0)).low >= 0 && r.of(s.In(1)).low > 0), "its result depends on the constant")
	}
	return unless(r.of(s.Node.Output(0)).fitsInt32(), "its result may be the constant")
}

func saturateConstants(s site) error {
	if s.Node.Is("Div", "Mod") && s.isWide(s.In(0)) {
		return nil
	}
	for _, i := range dataInputs(s.Node) {
		if dims, _ := s.Fact(s.In(i)).Static(); s.isWide(s.In(i)) {
			numbers := knownNumbers(s.Editor, s.In(i))
			s.Editor.SetInput(s.Node, i, s.Table(tensorvalue.Int64, dims, func(j int64) float64 { return min(max(numbers[j], math.MinInt32), math.MaxInt32) }))
		}
	}
	return nil
}

// An integerForm rebuilds, in one integer type, float values that are always whole.
type integerForm struct {
	site
	elem   tensorvalue.Type
	ranges *ranges // nil if nothing needs a proof
	built  map[*graph.Value]*graph.Value
}

// stayInIntegers starts at the Cast to floats, and replaces the Cast that ends the run of nodes after it.
func stayInIntegers(proved bool) rewrite {
	return func(s site) error {
		if !s.Elem().IsInteger() || !s.Editor.Elem(s.Node.Output(0)).IsFloat() {
			return nil
		}
		back := s.Node
		for steps := 0; back == s.Node || !back.Is("Cast"); steps++ {
			if steps == maxProof || len(back.Output(0).Uses()) != 1 {
				return nil
			}
			back = back.Output(0).Uses()[0].Node
		}
		to := s.Editor.Elem(back.Output(0))
		if !to.IsInteger() {
			return nil
		}
		f := integerForm{site: site{s.Editor.Site(back)}, elem: tensorvalue.Int64, built: map[*graph.Value]*graph.Value{}}
		if s.Elem() == tensorvalue.Int32 && to == tensorvalue.Int32 {
			f.elem = to
		}
		if proved {
			f.ranges = newRanges(s.Editor)
		}
		y, err := f.truncation(back.Input(0), maxProof)
		if err != nil {
			return err
		}
		return f.Replace(f.As(y, to))
	}
}

var errHasFractions = errors.New("its floats are not all whole numbers")

// truncation also takes a quotient, since integers are divided as a Cast rounds.
func (f integerForm) truncation(v *graph.Value, steps int) (*graph.Value, error) {
	if n := edit.Producer(v, "Div"); n != nil {
		return f.quotient(n, steps, false)
	}
	return f.of(v, steps)
}

func (f integerForm) of(v *graph.Value, steps int) (y *graph.Value, err error) {
	if f.built[v] != nil {
		return f.built[v], nil
	}
	if y, err = f.rebuilt(v, steps); err != nil {
		return nil, err
	} else if f.ranges != nil && !f.ranges.of(v).within(min(ops.WholeUpTo(f.Editor.Elem(v)), math.MaxInt32)) {
		return nil, errors.New("its integers are not known to be small enough for the float type")
	}
	f.built[v] = y
	return y, nil
}

func (f integerForm) rebuilt(v *graph.Value, steps int) (*graph.Value, error) {
	switch n := v.Producer(); {
	case f.Fact(v).IsConstant():
		if f.boundsOf(v).wholeWithin(math.MaxInt32) {
			return f.converted(v, f.elem), nil
		}
	case steps == 0:
	case n.Is("Cast") && (f.Editor.Elem(n.Input(0)).IsInteger() || f.Editor.Elem(n.Input(0)) == tensorvalue.Bool):
		return f.As(n.Input(0), f.elem), nil
	case n.Is("Floor") && edit.Producer(n.Input(0), "Div") != nil:
		return f.quotient(n.Input(0).Producer(), steps-1, true)
	case n.Is("Floor", "Ceil", "Round"):
		return f.of(n.Input(0), steps-1)
	case n.Is("Add", "Sub", "Mul", "Neg", "Abs", "Max", "Min", "Clip", "Where") || ops.IsReshape(n):
		inputs := slices.Clone(n.Inputs())
		for _, i := range dataInputs(n) {
			var err error
			if inputs[i], err = f.of(inputs[i], steps-1); err != nil {
				return nil, err
			}
		}
		return f.With(n.Attrs()...).Op(n.Op(), inputs...), nil
	}
	return nil, errHasFractions
}

// quotient divides by a positive constant. While a float type holds the dividend, its quotient never rounds up to a whole number.
func (f integerForm) quotient(div *graph.Node, steps int, floored bool) (*graph.Value, error) {
	x, err := f.of(div.Input(0), steps-1)
	divisor, errDivisor := f.of(div.Input(1), 0)
	if err = cmp.Or(err, errDivisor); err != nil {
		return nil, err
	} else if f.boundsOf(div.Input(1)).low < 1 {
		return nil, errors.New("its divisor is not positive")
	}
	y := f.Op("Div", x, divisor)
	if floored && f.boundsOf(x).low < 0 {
		y = f.Op("Sub", y, f.Cast(f.Op("Less", x, f.Op("Mul", y, divisor)), f.elem))
	}
	return y, nil
}
