// Package rescale finds the values that measurements show not to fit float16, and moves them into its range.
//
// A Survey tells which values overflow or vanish, and whether that reaches an output. Rescale then gives
// each value a power of two as a factor. That changes no digit, so float32 computes what it did.
package rescale

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// The range of float16, and the margins that are kept within it.
const (
	largest = 0x1.ffcp15
	least   = 0x1p-14 // the least normal number; below it, digits are lost one by one

	nearLargest = largest / 2 // other inputs may well double a value
	ceiling     = largest / 4 // what a value that has to move is brought under
	footing     = least * 16  // and what it is lifted above
)

// Conditions say what was measured of a model, and how it is to be computed.
type Conditions struct {
	Ranges infer.Ranges
	// InHalves reports whether a value is held in float16.
	InHalves func(*graph.Value) bool
	// SquaresInHalves reports whether a node for which ops.SumsSquares holds sums them in float16.
	SquaresInHalves func(*graph.Node) bool
}

// A Kind is a way not to fit.
type Kind uint8

// The kinds, the gravest first.
const (
	Overflow Kind = iota
	Vanishing
	NearOverflow
)

// A Finding is a value that does not fit.
type Finding struct {
	Value *graph.Value
	// Inside, if not nil, is the node in which the squares of the value do not fit.
	Inside *graph.Node
	Kind   Kind
	// Size is the extreme that overflows, or the magnitude that vanishes.
	Size float64
	// Harms says that the error reaches an output.
	Harms bool
}

// Nodes returns those that compute or read what does not fit.
func (f Finding) Nodes() (nodes []*graph.Node) {
	if f.Inside != nil {
		return []*graph.Node{f.Inside}
	}
	if n := f.Value.Producer(); n != nil && !n.Is("Constant") {
		nodes = append(nodes, n)
	}
	for _, use := range f.Value.Uses() {
		if !use.Node.Is("Shape", "Size") {
			nodes = append(nodes, use.Node)
		}
	}
	return nodes
}

// A Survey knows how much of its range each value of a main graph needs. It is valid until the model changes.
type Survey struct {
	// Findings are in the order in which the values are computed.
	Findings []Finding

	Conditions
	facts  *facts.Table
	nodes  []*graph.Node // sorted
	values []extent      // by id
}

// An extent is what is known of the magnitudes of one value.
type extent struct {
	infer.Range
	// mask says that its huge elements stand for minus infinity, and are no result of arithmetic on data.
	mask bool
	// enough is, for each side of zero, the magnitude beyond which all elements give the same outputs.
	enough [2]float64
	// needs is the magnitude down to which its elements must keep their digits, and divisor that of its least element if that matters.
	needs, divisor float64
}

// Look surveys the model of a table of facts.
func Look(table *facts.Table, c Conditions) (*Survey, error) {
	g := table.Model().Graph()
	nodes, err := g.Sorted()
	if err != nil {
		return nil, err
	}
	if c.Ranges, err = WithConstants(table.Model(), c.Ranges); err != nil {
		return nil, err
	}
	s := &Survey{Conditions: c, facts: table, nodes: nodes, values: make([]extent, table.Model().ValueIDs())}
	var order []*graph.Value
	for v := range g.Values() {
		if v.Producer() == nil {
			order = append(order, v)
		}
	}
	for _, n := range nodes {
		order = append(order, n.Outputs()...)
	}
	var floats []*graph.Value
	for _, v := range order {
		if !s.isFloat(v) || !v.IsUsed() {
			continue
		}
		floats = append(floats, v)
		s.of(v).Range = c.Ranges[v.Name()]
		s.of(v).mask = s.findMask(v)
	}
	for i := len(floats) - 1; i >= 0; i-- {
		s.findEnough(floats[i])
		s.findNeeds(floats[i])
	}
	for _, v := range floats {
		s.judge(v)
	}
	return s, nil
}

// isFloat reports whether v, which may be nil, is of a type that a target may hold in float16.
func (s *Survey) isFloat(v *graph.Value) bool {
	if v == nil {
		return false
	}
	f := s.facts.Of(v)
	return f.Kind == graph.TensorKind && isFloatType(f.Elem)
}

func (s *Survey) of(v *graph.Value) *extent {
	if v == nil {
		return &extent{}
	}
	return &s.values[v.ID()]
}

// IsMask reports whether the huge elements of a value stand for infinity.
func (s *Survey) IsMask(v *graph.Value) bool { return s.of(v).mask }

func (s *Survey) judge(v *graph.Value) {
	e := s.of(v)
	if s.InHalves(v) {
		limit, extreme := s.limit(v), e.Max
		if low, high := e.reach(below), e.reach(above); low > high && low > limit || high <= limit && -e.Min > e.Max {
			extreme = e.Min
		}
		switch reach, size := max(e.reach(below), e.reach(above)), e.smallSize(); {
		case e.Peak() > largest:
			s.add(Finding{Value: v, Kind: Overflow, Size: extreme, Harms: reach > largest})
		case reach > limit && reach == math.Abs(extreme):
			s.add(Finding{Value: v, Kind: NearOverflow, Size: extreme, Harms: true})
		case size > 0 && (e.needs < least || v.Constant() == nil):
			s.add(Finding{Value: v, Kind: Vanishing, Size: size, Harms: e.needs < least})
		}
	}
	for _, use := range v.Uses() {
		switch peak, level, hidden := s.squares(use.Node); {
		case !hidden || use.Index != 0:
		case peak > largest:
			s.add(Finding{Value: v, Inside: use.Node, Kind: Overflow, Size: peak, Harms: true})
		case peak > nearLargest:
			s.add(Finding{Value: v, Inside: use.Node, Kind: NearOverflow, Size: peak, Harms: true})
		case level < least:
			s.add(Finding{Value: v, Inside: use.Node, Kind: Vanishing, Size: level, Harms: true})
		}
	}
}

func (s *Survey) add(f Finding) { s.Findings = append(s.Findings, f) }

// squares returns the greatest and the typical square that a node forms in float16 on its way, if it does.
func (s *Survey) squares(n *graph.Node) (peak, level float64, hidden bool) {
	x := s.of(n.Input(0))
	if !ops.SumsSquares(n) || x.Peak() == 0 || !s.SquaresInHalves(n) {
		return 0, 0, false
	}
	peak, level = x.Peak(), x.level()
	if !ops.Normalizes(n) && !n.Is("LpNormalization") { // the result is the root of the sum
		peak = max(peak, s.of(n.Output(0)).Peak())
	}
	return peak * peak, max(level*level, float64(ops.Float(n, "epsilon"))), true
}
