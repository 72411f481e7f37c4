package cure

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func angleCures() []*Cure {
	return []*Cure{
		operator("angles-by-table", "look up the sine and cosine of a position times a constant", "Sin Cos", anglesByTable, "large-angle"),
	}
}

// A turn is an angle, as its sine and cosine.
type turn struct{ sin, cos *graph.Value }

// maxDetour is how many nodes that only move elements may lie between a position and its sine.
const maxDetour = 6

func anglesByTable(s site) error {
	t, ok := s.turnOf(s.In(0), maxDetour)
	if !ok {
		return errors.New("its angle is not an integer times a constant")
	}
	// Each needs the tables of both, so the other is done at once.
	for _, use := range slices.Clone(s.In(0).Uses()) {
		if n := use.Node; n.Graph() == s.Node.Graph() && n.Is("Sin") {
			s.Editor.Replace(n.Output(0), t.sin)
		} else if n.Graph() == s.Node.Graph() && n.Is("Cos") {
			s.Editor.Replace(n.Output(0), t.cos)
		}
	}
	return nil
}

// turnOf repeats on the sine and cosine the moves that lead from a product to v.
func (s site) turnOf(v *graph.Value, steps int) (turn, bool) {
	n := v.Producer()
	switch {
	case n == nil || steps == 0:
		return turn{}, false
	case n.Is("Mul") || n.Is("MatMul") && s.isOuterProduct(n):
		for i := range 2 {
			if positions := s.integersOf(n.Input(i), maxDetour); positions != nil && s.Fact(n.Input(1-i)).IsConstant() {
				return s.tabulated(positions, n.Input(1-i), v)
			}
		}
	case n.Is("Cast") && s.Editor.Elem(v) == s.Editor.Elem(n.Input(0)):
		return s.turnOf(n.Input(0), steps-1)
	case isPlainMover(n):
		sines, cosines, seen := slices.Clone(n.Inputs()), slices.Clone(n.Inputs()), map[*graph.Value]turn{}
		for _, i := range dataInputs(n) {
			t, ok := seen[n.Input(i)]
			if !ok {
				if t, ok = s.turnOf(n.Input(i), steps-1); !ok {
					return t, false
				}
			}
			seen[n.Input(i)], sines[i], cosines[i] = t, t.sin, t.cos
		}
		b := s.With(n.Attrs()...)
		return turn{b.Op(n.Op(), sines...), b.Op(n.Op(), cosines...)}, true
	}
	return turn{}, false
}

func isPlainMover(n *graph.Node) bool {
	return n.Is("Concat", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Expand", "Slice", "Identity")
}

func (s site) isOuterProduct(n *graph.Node) bool {
	rank := s.Editor.Rank(n.Input(0))
	return rank >= 2 && s.Editor.Rank(n.Input(1)) >= 2 && s.Editor.Dims(n.Input(0))[rank-1].Is(1)
}

// integersOf returns the integers that the floats of v were cast from, or nil.
func (s site) integersOf(v *graph.Value, steps int) *graph.Value {
	n := v.Producer()
	switch {
	case s.Editor.Elem(v) == tensorvalue.Uint64:
		return nil
	case s.Editor.Elem(v).IsInteger():
		return s.converted(v, tensorvalue.Int64)
	case n == nil || steps == 0 || s.Editor.Elem(v).Bits() < 32:
		return nil
	case n.Is("Cast"):
		return s.integersOf(n.Input(0), steps-1)
	case isPlainMover(n) && len(dataInputs(n)) == 1:
		if source := s.integersOf(n.Input(0), steps-1); source != nil {
			return s.With(n.Attrs()...).Op(n.Op(), append([]*graph.Value{source}, n.Inputs()[1:]...)...)
		}
	}
	return nil
}

// A position is looked up by three signed digits, which reach as far as float32 counts.
const (
	digitBase, positionDigits = 256, 3
	maxPosition               = 1<<24 - 1
)

// tabulated adds up the turns of the digits, and then the rest of the angle: what the model's product has gained
// by rounding, or all of it for a position beyond the tables.
func (s site) tabulated(positions, frequencies, angle *graph.Value) (total turn, ok bool) {
	const fastest = 64 // beyond it the rest is no longer small
	rates, dims := knownNumbers(s.Editor, frequencies), s.Editor.Facts.Constant(frequencies).Shape()
	count := int64(len(rates))
	if count == 0 || count > maxTable/(2*digitBase) || !s.boundsOf(frequencies).within(fastest) {
		return total, false
	}
	near := s.Clip(positions, -maxPosition, maxPosition)
	isNear := s.Op("Equal", near, positions)
	digits := s.digitsOf(s.Op("Where", isNear, near, s.Number(near, 0)))
	axis := s.axisOfRates(positions, dims)
	for place, digit := range digits {
		table, entries := []int64{2 * digitBase, count}, digit
		if axis < 0 {
			which := s.Table(tensorvalue.Int64, dims, func(i int64) float64 { return float64(i) })
			table, entries = []int64{2 * digitBase * count}, s.Op("Add", s.By("Mul", digit, float64(count)), which)
		}
		lookUp := func(f func(float64) float64) *graph.Value {
			return s.Op("Gather", s.Table(s.Elem(), table, func(i int64) float64 {
				return f(signedRow(i/count, 2*digitBase) * math.Pow(digitBase, float64(place)) * rates[i%count])
			}), entries)
		}
		total = s.sumOfTurns(total, turn{lookUp(math.Sin), lookUp(math.Cos)})
	}
	if axis >= 0 {
		last := s.Editor.Rank(positions)
		total = turn{s.Squeeze(s.Swap(total.sin, axis, last), last), s.Squeeze(s.Swap(total.cos, axis, last), last)}
	}
	rest := s.Op("Where", isNear, s.roundingOf(angle, digits, rates, dims), angle)
	return s.sumOfTurns(total, s.turnByTangent(rest)), true
}

// axisOfRates returns the axis of the positions along which only the rates vary, if they vary along no other; or else -1.
// A digit then picks a whole row of its table, which spares an accelerator some slow arithmetic on integers.
func (s site) axisOfRates(positions *graph.Value, rates []int64) int {
	const highest = 3 // the rows add an axis
	rank := s.Editor.Rank(positions)
	own := slices.Index(rates, ops.Product(rates))
	if axis := rank - len(rates) + own; own >= 0 && rank >= len(rates) && rank <= highest && s.Editor.Dims(positions)[axis].Is(1) {
		return axis
	}
	return -1
}

// turnByTangent needs neither of the operators that the target gets wrong.
func (s site) turnByTangent(angle *graph.Value) turn {
	tangent := s.Op("Tan", s.By("Mul", angle, 0.5))
	share := s.Op("Div", s.Number(angle, 2), s.By("Add", s.Op("Mul", tangent, tangent), 1))
	return turn{s.Op("Mul", tangent, share), s.By("Sub", share, 1)}
}

// digitsOf lists the lowest digit first.
func (s site) digitsOf(positions *graph.Value) (digits []*graph.Value) {
	for range positionDigits - 1 {
		higher := s.By("Div", positions, digitBase)
		digits, positions = append(digits, s.Op("Sub", positions, s.By("Mul", higher, digitBase))), higher
	}
	return append(digits, positions)
}

// roundingOf takes from an angle its true value, as products of a digit and a part of the rate that are too short to be rounded.
// An accelerator that computes in 16 bits finds more than a rounding that way, and is given 0.
func (s site) roundingOf(angle *graph.Value, digits []*graph.Value, rates []float64, dims []int64) *graph.Value {
	rest := angle
	take := func(place int, part func(rate float64) float64) {
		factors := s.Table(s.Elem(), dims, func(i int64) float64 { return part(rates[i]) * math.Pow(digitBase, float64(place)) })
		rest = s.Op("Sub", rest, s.Op("Mul", s.Cast(digits[place], s.Elem()), factors))
	}
	head := func(rate float64) float64 {
		fraction, exponent := math.Frexp(rate)
		return math.Ldexp(math.Trunc(fraction*(1<<16)), exponent-16)
	}
	tail := func(rate float64) float64 { return rate - head(rate) }
	for place := positionDigits - 1; place >= 0; place-- { // the largest first, so that no difference is rounded either
		if take(place, head); place < positionDigits-1 {
			take(place+1, tail)
		}
	}
	take(0, tail)
	return s.Op("Where", s.Op("Less", s.Op("Abs", rest), s.By("Mul", s.Op("Abs", angle), 0x1p-23)), rest, s.Number(rest, 0))
}

// signedRow returns the index that reaches a row of a table whose second half serves the negative ones.
func signedRow(row, rows int64) float64 {
	if 2*row >= rows {
		row -= rows
	}
	return float64(row)
}

func (s site) sumOfTurns(a, b turn) turn {
	if a.sin == nil {
		return b
	}
	return turn{
		s.Op("Add", s.Op("Mul", a.sin, b.cos), s.Op("Mul", a.cos, b.sin)),
		s.Op("Sub", s.Op("Mul", a.cos, b.cos), s.Op("Mul", a.sin, b.sin)),
	}
}
