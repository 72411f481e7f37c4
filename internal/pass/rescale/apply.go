package rescale

import (
	"maps"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An Outcome tells what Rescale did.
type Outcome struct {
	Values    int // computed ones that have a factor now, and so a new name
	Constants int // that took one
	Nodes     int // that were added
	// Ranges are those of the survey, as they hold for the new model.
	Ranges infer.Ranges
}

// Changed reports whether the model is another now.
func (o Outcome) Changed() bool { return o.Values+o.Constants+o.Nodes > 0 }

// Harmed reports whether a finding reaches an output.
func (s *Survey) Harmed() bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Harms })
}

// Rescale moves the values that do not fit into the range, as far as the inputs, the outputs and the operators that
// commute with no factor allow. The editor must be that of the surveyed facts. Weights are scaled when they are read.
func (s *Survey) Rescale(e *edit.Editor) (Outcome, error) {
	w := &writer{e: e, Outcome: Outcome{Ranges: maps.Clone(s.Ranges)}, made: map[scaled]*graph.Value{}}
	if !s.Harmed() {
		return w.Outcome, nil
	}
	if err := e.Model.Graph().Sort(); err != nil {
		return Outcome{}, err
	}
	w.plan = newPlan(s)
	for _, j := range w.plan.joints {
		w.write(j)
	}
	e.Settle()
	e.RefreshTypes()
	return w.Outcome, e.Model.Graph().Sort()
}

type writer struct {
	Outcome
	plan *plan
	e    *edit.Editor
	made map[scaled]*graph.Value
}

// A scaled is a value of the surveyed model, times 2 to the exponent.
type scaled struct {
	value    *graph.Value
	exponent int
}

func (w *writer) write(j *joint) {
	j.settle()
	n, b, result := j.node, w.e.At(j.node), j.result.at()
	for _, o := range j.operands {
		if v := w.read(b, scaled{o.value, o.at}); v != o.value {
			w.e.SetInput(n, o.input, v)
		}
	}
	first := j.operand(0)
	switch {
	case j.isExp() && result != 0:
		w.e.SetInput(n, 0, w.added(b.By("Add", n.Input(0), float64(result)*math.Ln2), first.value, 0))
	case j.isLog() && j.Invariant && first.at != 0:
		shifted := w.added(b.Op("Log", n.Input(0)), n.Output(0), 0)
		w.e.SetOp(n, "", "Sub")
		w.e.SetInputs(n, shifted, b.Number(shifted, float64(first.at)*math.Ln2))
	case j.Invariant && ops.Float(n, "epsilon") != 0:
		w.scaleAttribute(n, "epsilon", 2*first.at)
	}
	for _, name := range j.Attributes {
		if ops.Has(n, name) {
			w.scaleAttribute(n, name, result)
		}
	}
	for _, v := range n.Outputs() {
		if result != 0 && w.plan.isFloat(v) && v.IsUsed() {
			w.rename(v, result)
		}
	}
}

func (w *writer) scaleAttribute(n *graph.Node, name string, exponent int) {
	if exponent != 0 {
		w.e.SetAttr(n, graph.FloatAttr(name, float32(math.Ldexp(float64(ops.Float(n, name)), exponent))))
	}
}

// rename keeps tools from comparing a value that has a factor with the one that had its name. An output gets its scale back.
func (w *writer) rename(v *graph.Value, exponent int) {
	name, g := v.Name(), v.Graph()
	v.Rename(w.e.Model.FreshName(name + "_scaled"))
	w.Ranges[v.Name()] = scaledRange(w.plan.of(v).Range, exponent)
	delete(w.Ranges, name)
	w.Values++
	for i, output := range g.Outputs() {
		if output == v {
			restored := w.read(w.e.After(v.Producer()), scaled{v, 0})
			delete(w.Ranges, restored.Name())
			g.SetOutput(i, restored)
			restored.Rename(name)
			w.Ranges[name] = w.plan.of(v).Range
		}
	}
}

// maxStep is the greatest exponent of a factor that is a normal float16 in both directions.
const maxStep = 14

// read returns a value at an exponent, which it builds the first time.
func (w *writer) read(b edit.Builder, want scaled) *graph.Value {
	v, t := want.value, want.value.Constant()
	has := w.plan.classes[v.ID()].at()
	switch {
	case t != nil && want.exponent == 0, t == nil && want.exponent == has:
		return v
	case w.made[want] != nil:
	case t != nil:
		w.made[want] = b.Deferred(t.Type(), t.Shape(), func() (*tensorvalue.Value, error) { return scaledTensor(t, want.exponent) })
		w.made[want].Rename(w.e.Model.FreshName(v.Name() + "_scaled"))
		w.Ranges[w.made[want].Name()] = scaledRange(w.plan.of(v).Range, want.exponent)
		w.Constants++
	default:
		step := window{-maxStep, maxStep}.nearest(want.exponent - has)
		from := w.read(b, scaled{v, want.exponent - step})
		w.made[want] = w.added(b.By("Mul", from, math.Ldexp(1, step)), v, want.exponent)
	}
	return w.made[want]
}

// added counts the node of a new value, whose range is about that of an old one at an exponent.
func (w *writer) added(v, like *graph.Value, exponent int) *graph.Value {
	w.Ranges[v.Name()] = scaledRange(w.plan.of(like).Range, exponent)
	w.Nodes++
	return v
}

func scaledRange(r infer.Range, exponent int) infer.Range {
	for _, figure := range []*float64{&r.Min, &r.Max, &r.Typical, &r.Faintest} {
		*figure = math.Ldexp(*figure, exponent)
	}
	return r
}

func scaledTensor(t *graph.Tensor, exponent int) (*tensorvalue.Value, error) {
	value, err := t.Value()
	if err == nil && t.Type() != tensorvalue.Float32 {
		value, err = value.Convert(tensorvalue.Float32)
	}
	if err != nil {
		return nil, err
	}
	numbers, err := tensorvalue.Data[float32](value)
	if err != nil {
		return nil, err
	}
	factor := float32(math.Ldexp(1, exponent))
	for i := range numbers {
		numbers[i] *= factor
	}
	if t.Type() != tensorvalue.Float32 {
		return value.Convert(t.Type())
	}
	return value, nil
}
