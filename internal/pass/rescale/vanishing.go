package rescale

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// How far below the least normal number the least element of an operand may lie.
const (
	divisorSlack = 4  // further down, its reciprocal overflows
	rootSlack    = 64 // it keeps four bits, and the root or logarithm shrinks the error
)

// level returns the magnitude of the elements that carry the value in its faintest sample. The mean
// alone would take a sparse value, such as a Softmax over many classes, for a small one.
func (e *extent) level() float64 {
	switch {
	case e.mask:
		return 1
	case e.Typical == 0:
		return 0
	}
	return e.Faintest * math.Sqrt(e.Peak()/e.Typical)
}

// smallSize returns the magnitude that vanishes, or 0 if none does.
func (e *extent) smallSize() float64 {
	switch level := e.level(); {
	case level < least:
		return level
	case e.divisor < least:
		return e.Min
	}
	return 0
}

// findNeeds needs the answer for all that is computed from v.
func (s *Survey) findNeeds(v *graph.Value) {
	e := s.of(v)
	e.needs, e.divisor = unlimited, unlimited
	if e.level() == 0 {
		return
	}
	if v.IsOutput() {
		e.needs = e.level()
	}
	for _, use := range v.Uses() {
		needs := s.neededBy(use)
		if slack := s.slackOf(use); slack > 0 && e.Min > 0 && needs < unlimited {
			e.divisor = min(e.divisor, e.Min*slack)
		}
		e.needs = min(e.needs, needs, e.divisor)
	}
}

// slackOf is 0 unless the reader is steep near zero, so that the least element counts as much as the typical one.
func (s *Survey) slackOf(use graph.Use) float64 {
	switch n := use.Node; {
	case n.Is("Div") && use.Index == 1, n.Is("Reciprocal"):
		return divisorSlack
	case n.Is("Log"), n.Is("Sqrt") && s.of(n.Output(0)).divisor < unlimited:
		return rootSlack
	case n.Is("Pow") && use.Index == 0 && s.of(n.Input(1)).Max < 0:
		return rootSlack
	}
	return 0
}

// neededBy returns the magnitude against which one reader's part in the outputs weighs an error.
func (s *Survey) neededBy(use graph.Use) float64 {
	n := use.Node
	v := n.Input(use.Index)
	level, result := s.of(v).level(), s.of(n.Output(0))
	switch {
	case readsNoElement(use):
		return unlimited
	case n.Graph() != v.Graph() || len(n.Outputs()) > 1 || !s.isFloat(n.Output(0)) || !n.Output(0).IsUsed():
		return level
	case result.level() == 0:
		return unlimited
	case isTerm(use):
		return result.needs
	case n.Is("Softmax", "LogSoftmax", "Sigmoid", "HardSigmoid", "Exp", "Softplus", "Cos", "Cosh"): // far from 0 at 0
		return max(level, 1)
	}
	return level * max(1, result.needs/result.level())
}

// isTerm reports whether an error in an input arrives in the result at its own size.
func isTerm(use graph.Use) bool {
	n := use.Node
	hasBias := ops.IsWeighted(n) || ops.Normalizes(n) || n.Is("BatchNormalization")
	return n.Is("Add", "Sub", "Sum", "Max", "Min", "Where", "Concat") || n.Is("Clip", "Pad") && use.Index > 0 ||
		hasBias && use.Index == 2
}
