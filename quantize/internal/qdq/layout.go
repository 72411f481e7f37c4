// Package qdq plans which value of a float model gets which grid, by a target's demands, and writes the
// QuantizeLinear and DequantizeLinear nodes.
//
// A Layout divides the model into steps, once. A Plan gives each step a precision, and any number of them can be written.
package qdq

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/quantize/internal/calibrate"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Float is the width of what is not quantized.
const Float = 32

// A Precision holds the widths of a step, in bits. Activations of 16 stay floats on a target that has no such type.
type Precision struct{ Weights, Activations int }

// A Plan gives a precision to each step that leads.
type Plan map[*Step]Precision

// A Step is a node that the target can compute on integers.
type Step struct {
	Node *graph.Node
	// Clip is nil, or a Relu or Clip after the node, whose work the result's grid does.
	Clip *graph.Node
	// Leader is the step itself, or the one whose grid and width it keeps.
	Leader *Step

	demand   *profile.Demand
	operands []profile.Operand
}

// Results returns the values that the step gives.
func (s *Step) Results() []*graph.Value {
	if s.Clip != nil {
		return s.Clip.Outputs()
	}
	return s.Node.Outputs()
}

// HasWeights reports whether input 1 is rounded as weights, and not put on an activation's grid.
func (s *Step) HasWeights() bool {
	if !ops.IsWeighted(s.Node) || s.operands[1].Weights == "" {
		return false
	}
	t := s.Node.Input(1).Constant()
	return t != nil && t.Len() > 0 && (len(t.Shape()) == 2 || !s.Node.Is("MatMul"))
}

// A Layout is a float model as a target quantizes it. The model must not change meanwhile.
type Layout struct {
	Editor *edit.Editor
	Steps  []*Step // in the model's order
	Stats  *calibrate.Statistics

	types     map[int]tensorvalue.Type // of activations, by their bits
	steps     map[*graph.Node]*Step    // clips too
	constants map[*graph.Value]calibrate.Interval
	grids     map[gridKey]Grid
}

// Observed names the values whose statistics a layout needs.
func Observed(e *edit.Editor) (names []string) {
	values := query.RequiredInputs(e.Model)
	for n := range e.Model.Graph().Nodes() {
		values = append(values, n.Outputs()...)
	}
	for _, v := range values {
		if v != nil && e.Elem(v) == tensorvalue.Float32 && v.Constant() == nil && origin(v) == v {
			names = append(names, v.Name())
		}
	}
	return names
}

// reorders reports whether n, which may be nil, gives just the elements that it reads.
func reorders(n *graph.Node) bool { return ops.IsReshape(n) || n != nil && n.Is("Transpose") }

// origin returns the first value that has the elements of v.
func origin(v *graph.Value) *graph.Value {
	for reorders(v.Producer()) && v.Producer().Input(0).Constant() == nil {
		v = v.Producer().Input(0)
	}
	return v
}

// NewLayout divides the main graph, which must be sorted, into steps. The statistics are those of Observed.
func NewLayout(e *edit.Editor, target *profile.Target, stats *calibrate.Statistics) (*Layout, error) {
	l := &Layout{
		Editor: e, Stats: stats, types: map[int]tensorvalue.Type{}, steps: map[*graph.Node]*Step{},
		constants: map[*graph.Value]calibrate.Interval{}, grids: map[gridKey]Grid{},
	}
	for _, name := range target.Quantization().Activations {
		elem, err := tensorvalue.ParseType(name)
		if err != nil {
			return nil, err
		}
		l.types[elem.Bits()] = elem
	}
	data := dataOf(e.Model)
	for n := range e.Model.Graph().Nodes() {
		demand, operands := target.DemandOn(query.OpName(n), len(n.Inputs()), e.Rank(n.Input(0)))
		if demand == nil || l.steps[n] != nil || !e.Sound(n) || !data[n.Output(0)] {
			continue
		}
		s := &Step{Node: n, demand: demand, operands: operands}
		if err := l.readConstants(s); err != nil {
			return nil, err
		}
		if l.suits(s) {
			l.add(s)
		}
	}
	return l, nil
}

// dataOf returns the values that depend on the elements of the inputs. Others are sizes, which must stay exact.
func dataOf(m *graph.Model) map[*graph.Value]bool {
	data := map[*graph.Value]bool{}
	for _, v := range m.Graph().Inputs() {
		data[v] = true
	}
	for n := range m.Graph().Nodes() {
		if ops.IsRandom(n) || !n.Is("Shape", "Size") && slices.ContainsFunc(query.Reads(n), func(v *graph.Value) bool { return data[v] }) {
			for _, v := range n.Outputs() {
				data[v] = v != nil
			}
		}
	}
	return data
}

// onGrid lists the positions of the inputs that are quantized as activations are.
func (l *Layout) onGrid(s *Step) (positions []int) {
	for i, v := range s.Node.Inputs() {
		if o := s.operands[i]; l.isFloat(v) && !o.Float && !o.Bias && (i != 1 || !s.HasWeights()) {
			positions = append(positions, i)
		}
	}
	return positions
}

func (l *Layout) isFloat(v *graph.Value) bool {
	return v != nil && l.Editor.Elem(v) == tensorvalue.Float32
}

// bias returns the position of the step's int32 bias, which may be omitted, or 0.
func (s *Step) bias() int {
	return max(slices.IndexFunc(s.operands, func(o profile.Operand) bool { return o.Bias }), 0)
}

func (l *Layout) readConstants(s *Step) error {
	for _, i := range append(l.onGrid(s), s.bias()) {
		v := s.Node.Input(i)
		if _, known := l.constants[v]; known || !l.isFloat(v) || v.Constant() == nil {
			continue
		}
		var seen calibrate.Interval
		err := tensors.InPieces(v.Constant(), tensorvalue.Float32, func(numbers []float64) {
			for _, x := range numbers {
				if !(x >= seen.Low && x <= seen.High) {
					seen = seen.Join(calibrate.Interval{Low: x, High: x})
				}
			}
		})
		if err != nil {
			return err
		}
		l.constants[v] = seen
	}
	return nil
}

// suits reports whether grids can hold all that a step reads and writes, and whether that is worth it.
func (l *Layout) suits(s *Step) bool {
	positions := l.onGrid(s)
	if len(positions) == 0 || s.demand.SameGrid && positions[0] != 0 {
		return false
	}
	for _, i := range positions {
		v := s.Node.Input(i)
		// Where floats are the rule, only a product is worth quantizing its input for.
		if !l.fitsGrid(v) || !l.HasWide() && !ops.IsWeighted(s.Node) && v.Constant() == nil && l.StepOf(v) == nil {
			return false
		}
	}
	if bias := s.Node.Input(s.bias()); s.bias() > 0 && bias != nil && (bias.Constant() == nil || !l.fitsGrid(bias)) {
		return false
	}
	for i, v := range s.Node.Outputs() {
		if l.isFloat(v) && !l.fitsGrid(v) || i > 0 && v != nil && !s.Node.Is("Split") {
			return false
		}
	}
	return true
}

// fitsGrid is false for a value that is not finite, holds a hard mask, or counts further than 16 bits do.
func (l *Layout) fitsGrid(v *graph.Value) bool {
	const greatest = 1e15
	if v.Constant() != nil {
		return l.constants[v].Length() < greatest
	}
	r, measured := l.Stats.Ranges[origin(v).Name()]
	seen := l.seen(v)
	return measured && r.NonFinite() == 0 && r.Peak() < greatest && !(isWhole(seen) && seen.Length() > math.MaxUint16 && ops.IsCast(origin(v).Producer()))
}

func (l *Layout) add(s *Step) {
	s.Leader = s
	if source := l.StepOf(s.Node.Input(0)); s.demand.SameGrid && source != nil {
		s.Leader = source.Leader
	}
	l.Steps, l.steps[s.Node] = append(l.Steps, s), s
	result := s.Node.Output(0)
	if s.demand.SameGrid || s.demand.FloatResult || s.demand.Span != nil || !l.isFloat(result) {
		return
	}
	if clip := pattern.Reader(result); clip != nil && clip.Graph() == s.Node.Graph() && clip.Input(0) == result &&
		l.clipOf(clip).Low == 0 && l.fitsGrid(clip.Output(0)) {
		s.Clip, l.steps[clip] = clip, s
	}
}

// clipOf returns the bounds of a Relu or Clip with 0 between them, and for any other node Everything.
func (l *Layout) clipOf(n *graph.Node) calibrate.Interval {
	if n.Is("Relu") {
		return calibrate.Interval{High: math.Inf(1)}
	}
	if n.Is("Clip") {
		if bounds, err := ops.ClipOf(n, l.Editor.Facts); err == nil && bounds.Min <= 0 && bounds.Max > 0 {
			return calibrate.Interval{Low: bounds.Min, High: bounds.Max}
		}
	}
	return calibrate.Everything
}

// StepOf returns the step that quantizes v, or nil.
func (l *Layout) StepOf(v *graph.Value) *Step {
	if s := l.steps[v.Producer()]; s != nil && !s.demand.FloatResult && l.isFloat(v) {
		return s
	}
	return nil
}

// StepAt returns the step that a node is part of, or nil.
func (l *Layout) StepAt(n *graph.Node) *Step { return l.steps[n] }

// HasWide reports whether the target has 16-bit activations.
func (l *Layout) HasWide() bool { return l.types[16] != tensorvalue.Undefined }

// Leaders returns the steps that a plan gives a precision.
func (l *Layout) Leaders() []*Step {
	return slices.DeleteFunc(slices.Clone(l.Steps), func(s *Step) bool { return s.Leader != s })
}

// Bits returns the width of a step's activations under a plan.
func (l *Layout) Bits(plan Plan, s *Step) int {
	if bits := plan[s.Leader].Activations; l.types[bits] != tensorvalue.Undefined {
		return min(bits, cmp.Or(s.Leader.operands[0].MaxBits, bits))
	}
	return Float
}

// Elements returns the mean size of a value.
func (l *Layout) Elements(v *graph.Value) float64 {
	if t := v.Constant(); t != nil {
		return float64(t.Len())
	}
	return l.Stats.Elements(origin(v).Name())
}

// Typical returns the mean magnitude of a value's elements, or for a constant a guess at it.
func (l *Layout) Typical(v *graph.Value) float64 {
	if v.Constant() != nil {
		return l.constants[v].Length() / 8
	}
	return l.Stats.Ranges[origin(v).Name()].Typical
}

// Capped names the observed values that the target wants in 8 bits beside 16-bit activations.
func (l *Layout) Capped() (names []string) {
	for _, s := range l.Steps {
		if s.operands[0].MaxBits == 8 && l.isFloat(s.Results()[0]) {
			names = append(names, s.Results()[0].Name())
		}
		for _, i := range l.onGrid(s) {
			if v := s.Node.Input(i); s.operands[i].MaxBits == 8 && v.Constant() == nil && l.HasWide() {
				names = append(names, origin(v).Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
