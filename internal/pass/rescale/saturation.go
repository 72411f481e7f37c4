package rescale

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A side is one of the two of zero.
type side int

const (
	below side = iota
	above
)

func (d side) other() side { return 1 - d }

const (
	// flatFrom is where Sigmoid, Exp and their kin stop changing, in float32 too.
	flatFrom = 128
	// maskFrom is the least magnitude that exporters use in place of infinity.
	maskFrom = 1e4
)

var unlimited = math.Inf(1)

// extreme returns how far the finite elements go on one side.
func (e *extent) extreme(d side) float64 {
	if d == below {
		return max(-e.Min, 0)
	}
	return max(e.Max, 0)
}

// reach returns how far the elements must be told apart on one side.
func (e *extent) reach(d side) float64 {
	if e.isInfinite(d) && e.enough[d] < unlimited {
		return e.enough[d]
	}
	return min(e.extreme(d), e.enough[d])
}

func (e *extent) isInfinite(d side) bool {
	return d == below && e.MinusInfs > 0 || d == above && e.PlusInfs > 0
}
func (e *extent) isHuge(d side) bool { return e.extreme(d) >= maskFrom || e.isInfinite(d) }

// findMask needs the answer for what v is computed from.
func (s *Survey) findMask(v *graph.Value) bool {
	e, n := s.of(v), v.Producer()
	masks := func(in *graph.Value) bool { return s.of(in).mask }
	switch {
	case !e.isHuge(below) && !e.isHuge(above):
		return false
	case n == nil, n.Is("Constant", "ConstantOfShape"):
		return e.isHuge(below) != e.isHuge(above)
	case n.Is("Log"):
		return e.isInfinite(below)
	case n.Is("Mul"): // by zeros and ones
		return masks(n.Input(0)) && s.isSwitch(n.Input(1)) || masks(n.Input(1)) && s.isSwitch(n.Input(0))
	case n.Is("Div"):
		return masks(n.Input(0)) && n.Input(1).Constant() != nil
	}
	return (passesOn(n) || n.Is("Add", "Sum", "Sub", "Neg", "LogSoftmax")) && slices.ContainsFunc(n.Inputs(), masks)
}

func (s *Survey) isSwitch(v *graph.Value) bool {
	e := s.of(v)
	return (e.Min == 0 || e.Min == e.Max) && e.Max <= 1 && e.Max == math.Trunc(e.Max) || e.Min == -1 && e.Max == 0
}

// passesOn reports whether each element of a node's result is one of an input's, or a bound.
func passesOn(n *graph.Node) bool {
	return ops.Selects(n) || ops.Moves(n) || ops.IsCast(n) || n.Is("Relu", "Dropout", "GlobalMaxPool")
}

// findEnough needs the answer for all that is computed from v.
func (s *Survey) findEnough(v *graph.Value) {
	e := s.of(v)
	for d := below; d <= above; d++ {
		if v.IsOutput() {
			e.enough[d] = unlimited
		}
		for _, use := range v.Uses() {
			e.enough[d] = max(e.enough[d], s.enoughFor(use, d))
		}
	}
}

// enoughFor returns the magnitude beyond which one reader's part in the outputs no longer changes.
func (s *Survey) enoughFor(use graph.Use, d side) float64 {
	n := use.Node
	v, result := n.Input(use.Index), s.of(n.Output(0))
	switch masked := d == below && s.of(v).mask; {
	case n.Graph() != v.Graph():
	case readsNoElement(use):
		return 0
	case ops.Saturates(n), d == below && ops.IsFlatBelow(n), masked && n.Is("Softmax", "Hardmax", "ArgMax"):
		return flatFrom
	case masked && n.Is("Attention") && use.Index == 3:
		return maskFrom
	case masked && n.Is("LogSoftmax"):
		return result.enough[d] + flatFrom
	case ops.IsInequality(n), n.Is("Equal"):
		if other := s.of(n.Input(1 - use.Index)); !other.mask || !s.of(v).mask {
			return 2*other.Peak() + 1
		}
		return 0
	case passesOn(n):
		return s.enoughForChoice(n, d)
	case !s.isFloat(n.Output(0)):
	case n.Is("Neg"):
		return result.enough[d.other()]
	case n.Is("Add", "Sum", "Sub"):
		return s.enoughForSum(use, d)
	case n.Is("Mul"), n.Is("Div") && use.Index == 0:
		return s.enoughForProduct(use, d)
	}
	return unlimited
}

func readsNoElement(use graph.Use) bool {
	return use.Node.Is("Shape", "Size") || use.Node.Is("CastLike") && use.Index == 1
}

func (s *Survey) enoughForChoice(n *graph.Node, d side) (enough float64) {
	for _, v := range n.Outputs() {
		switch result := s.of(v); {
		case !v.IsUsed():
		case !s.isFloat(v):
			return unlimited
		case result.Finite > 0 && !result.isHuge(d): // what lies further out is clipped, or not chosen
			enough = max(enough, min(result.enough[d], result.extreme(d)+1))
		default:
			enough = max(enough, result.enough[d])
		}
	}
	return enough
}

func (s *Survey) enoughForSum(use graph.Use, d side) float64 {
	n := use.Node
	signed := func(input int, d side) side {
		if n.Is("Sub") && input == 1 {
			return d.other()
		}
		return d
	}
	d = signed(use.Index, d)
	enough := s.of(n.Output(0)).enough[d]
	for i, term := range n.Inputs() {
		if i != use.Index {
			enough += s.of(term).extreme(signed(i, d.other()))
		}
	}
	return enough
}

func (s *Survey) enoughForProduct(use graph.Use, d side) float64 {
	n := use.Node
	by := n.Input(1 - use.Index)
	other := s.of(by)
	if other.Min < 0 {
		d = d.other()
	}
	masks := n.Is("Mul") && s.of(n.Input(use.Index)).mask && s.isSwitch(by)
	switch enough := s.of(n.Output(0)).enough[d]; {
	case masks && other.Peak() == 0: // no sample is padded
		return 0
	case masks:
		return enough
	case other.Min <= 0 && other.Max >= 0:
		return unlimited
	case n.Is("Div"):
		return enough * other.Peak()
	default:
		return enough / min(math.Abs(other.Min), math.Abs(other.Max))
	}
}
