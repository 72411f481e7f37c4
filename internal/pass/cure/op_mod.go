package cure

import (
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

func modCures() []*Cure {
	return operator("expand-mod", "write a Mod as divisions and subtractions", "Mod", exactMod, lacking(reason.Attribute)...).
		orElse(modAtOnce, "a remainder of floats moves by a rounding of the dividend, which may carry it across a multiple of the divisor; an infinite divisor or quotient gives no number")
}

// remainder is exact if the type holds each multiple of b up to the first beyond a.
func (s site) remainder(a, b *graph.Value) *graph.Value {
	return s.Op("Sub", a, s.Op("Mul", s.Op("Floor", s.Op("Div", a, b)), b))
}

func modAtOnce(s site) error {
	switch {
	case !s.Elem().IsFloat():
		return opset.IntegerMod(s.Site)
	case s.Int("fmod") == 0:
		return s.Replace(s.remainder(s.In(0), s.In(1)))
	}
	return s.Replace(s.Op("Mul", s.Op("Sign", s.In(0)), s.remainder(s.Op("Abs", s.In(0)), s.Op("Abs", s.In(1)))))
}

// exactMod is a long division: it takes off large multiples of the divisor first, so that no quotient is too long.
func exactMod(s site) error {
	largest, counts := ops.Largest(s.Elem()), ops.WholeUpTo(s.Elem())
	dividend := s.boundsOf(s.In(0))
	if !s.Elem().IsFloat() || dividend.wholeWithin(counts/2) && s.boundsOf(s.In(1)).wholeWithin(counts/2) {
		return modAtOnce(s)
	}
	given := knownNumbers(s.Editor, s.In(1))
	if len(given) != 1 || s.Int("fmod") == 0 || !s.Editor.SameShape(s.In(0), s.Node.Output(0)) {
		return errors.New("its divisor is not one constant, and its operands are not known to be small whole numbers")
	}
	multiples := divisorsOfSteps(math.Abs(given[0]), min(dividend.reach(), largest), counts)
	if multiples == nil {
		return errors.New("its divisor has too many digits for the range of its dividend")
	}
	rest := s.Op("Abs", s.In(0))
	for i := len(multiples) - 1; i > 0; i-- { // the Where hides a multiple that is infinite in an accelerator's 16 bits
		rest = s.Op("Where", s.By("Greater", rest, multiples[i]/2), s.remainder(rest, s.Number(rest, multiples[i])), rest)
	}
	return s.Replace(s.Op("Mul", s.Op("Sign", s.In(0)), s.remainder(rest, s.Number(rest, multiples[0]))))
}

// divisorsOfSteps lists the divisor and its multiples by powers of two, up to a reach, or is nil if that takes too many.
// Each is as many times the one before as the type has digits to spare.
func divisorsOfSteps(divisor, reach, counts float64) (multiples []float64) {
	const maxSteps = 24
	if !(divisor > 0) || math.IsInf(divisor, 0) {
		return nil
	}
	fraction, _ := math.Frexp(divisor)
	spare := counts
	for ; fraction != math.Trunc(fraction); fraction *= 2 {
		spare /= 2
	}
	for multiple := divisor; multiples == nil || multiple <= reach; multiple *= max(spare, 2) {
		if multiples = append(multiples, multiple); len(multiples) > maxSteps {
			return nil
		}
	}
	return multiples
}
