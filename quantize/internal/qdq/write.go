package qdq

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Write returns a quantized copy of the model. Each value keeps its name, for the dequantized numbers.
// The weights must hold those of the plan.
func (l *Layout) Write(plan Plan, weights Weights) (*graph.Model, error) {
	w := &writer{
		Layout: l, plan: plan, weights: weights, copy: l.Editor.Clone(),
		written: map[*graph.Value]Grid{}, forms: map[form]*graph.Value{}, params: map[Grid]quant.Params{},
	}
	for _, s := range l.Steps {
		if err := w.write(s); err != nil {
			return nil, err
		}
	}
	w.copy.PruneAll()
	return w.copy.Model, w.copy.Model.Graph().Sort()
}

// A writer reads the layout's model, whose values key its maps, and edits the copy.
type writer struct {
	*Layout
	plan    Plan
	weights Weights
	copy    *edit.Editor

	written map[*graph.Value]Grid // by the steps that give them
	forms   map[form]*graph.Value // other than the written one
	params  map[Grid]quant.Params
}

type form struct {
	value *graph.Value
	grid  Grid
}

func (w *writer) write(s *Step) error {
	n, bits := w.copy.Model.NodeByID(s.Node.ID()), w.Bits(w.plan, s)
	if bits == Float {
		return w.writeInFloats(s, n)
	}
	grids := make([]Grid, len(n.Inputs()))
	for _, i := range w.onGrid(s) {
		grids[i] = w.inputGrid(s, i, grids[0])
		w.copy.SetInput(n, i, w.read(n, s.Node.Input(i), n.Input(i), grids[i]))
	}
	if err := w.writeWeights(s, n, grids); err != nil {
		return err
	}
	if s.demand.FloatResult {
		return nil
	}
	if s.Clip != nil {
		clip := w.copy.Model.NodeByID(s.Clip.ID())
		result := clip.Output(0)
		clip.SetInputs()
		n.SetOutput(0, result)
		w.copy.Remove(clip)
	}
	for i, v := range s.Results() {
		if !w.isFloat(v) {
			continue
		}
		if w.written[v] = grids[0]; !s.demand.SameGrid {
			w.written[v] = w.resultGrid(s, v, bits)
		}
		w.quantizeResult(n.Output(i), w.written[v])
	}
	return nil
}

// inputGrid returns the grid on which a step reads input i, given that of input 0.
func (w *writer) inputGrid(s *Step, i int, first Grid) Grid {
	v, o := s.Node.Input(i), s.operands[i]
	bits := min(w.Bits(w.plan, s), cmp.Or(o.MaxBits, 16))
	symmetric := o.Symmetric && bits == 16
	own, quantized := w.written[v]
	switch {
	case quantized && own.Elem.Bits() == 8 && (bits == 8 || symmetric):
		return own
	case quantized && own.Elem.Bits() == 8:
		return w.widened(own)
	case quantized && bits == 16 && !symmetric:
		return own
	}
	g := w.gridOf(v, bits, symmetric)
	if bias := s.Node.Input(s.bias()); i == 1 && s.bias() > 0 && bias != nil {
		g.Scale = max(g.Scale, float64(leastFactor(max(-w.constants[bias].Low, w.constants[bias].High), first.Scale)))
	}
	return g
}

// widened returns the 16-bit grid that holds all of an 8-bit one.
func (l *Layout) widened(g Grid) Grid {
	wide := l.types[16]
	narrowLeast, _ := ops.IntegerRange(g.Elem)
	wideLeast, _ := ops.IntegerRange(wide)
	return Grid{quant.Grid{Scale: g.Scale / 256, Zero: (g.Zero-narrowLeast)*256 + wideLeast}, wide}
}

// read returns, for the node n of the copy, the numbers of v on a grid. The copy has v as twin.
func (w *writer) read(n *graph.Node, v, twin *graph.Value, g Grid) *graph.Value {
	if own, quantized := w.written[v]; quantized && own == g {
		return twin
	}
	key := form{v, g}
	if w.forms[key] == nil {
		b, name := w.copy.At(n), v.Name()+"_"+g.Elem.String()
		var integers *graph.Value
		if t := v.Constant(); t != nil {
			integers = w.constant(name, onGrid(t, g))
		} else {
			// The chip's compiler gets from floats to its other 16-bit type only through that of activations.
			if _, quantized := w.written[v]; !quantized && g.Elem != w.types[g.Elem.Bits()] {
				twin = w.read(n, v, twin, w.gridOf(v, 16, false))
			}
			integers = w.quantizer(b, "QuantizeLinear", name, twin, w.paramsOf(name, g))
		}
		w.forms[key] = w.quantizer(b, "DequantizeLinear", name+"_float", integers, w.paramsOf(name, g))
	}
	return w.forms[key]
}

// quantizeResult gives the readers of v, and its name, to its numbers on a grid.
func (w *writer) quantizeResult(v *graph.Value, g Grid) {
	e, name := w.copy, v.Name()
	b, params := e.After(v.Producer()), w.paramsOf(name, g)
	v.Rename(e.Model.FreshName(name + "_exact"))
	integers := w.quantizer(b, "QuantizeLinear", name+"_"+g.Elem.String(), v, params)
	rounded := w.quantizer(b, "DequantizeLinear", name, integers, params)
	e.ReplaceUses(v, rounded)
	e.SetInput(integers.Producer(), 0, v)
	rounded.SetType(v.Type())
	rounded.SetDoc(v.Doc())
	rounded.SetMetadata(v.Metadata())
	for i, output := range e.Model.Graph().Outputs() {
		if output == v {
			e.Model.Graph().SetOutput(i, rounded)
		}
	}
	rounded.Rename(name)
}

func (w *writer) quantizer(b edit.Builder, op, name string, x *graph.Value, p quant.Params, attrs ...*graph.Attribute) *graph.Value {
	inputs := slices.DeleteFunc([]*graph.Value{x, p.Scale, p.Zero}, func(v *graph.Value) bool { return v == nil })
	spec := graph.NodeSpec{Op: op, Name: w.copy.NodeName(name + "/" + op), Inputs: inputs, Outputs: []string{w.copy.Model.FreshName(name)}, Attrs: attrs}
	return b.Add(spec).Output(0)
}

func (w *writer) constant(name string, t *graph.Tensor) *graph.Value {
	return w.copy.Model.Graph().AddInitializer(w.copy.Model.FreshName(name), t)
}

func (w *writer) paramsOf(name string, g Grid) quant.Params {
	p, known := w.params[g]
	if !known {
		zero, _ := tensorvalue.Scalar(g.Zero).Convert(g.Elem) // it is within the type's range
		p = quant.Params{
			Scale: w.constant(name+"_scale", graph.NewTensor(tensorvalue.Scalar(float32(g.Scale)))),
			Zero:  w.constant(name+"_zero", graph.NewTensor(zero)),
		}
		w.params[g] = p
	}
	return p
}

// writeInFloats leaves a step's activations as they are. Its weights may still be rounded.
func (w *writer) writeInFloats(s *Step, n *graph.Node) error {
	if s.HasWeights() && w.plan[s].Weights != Float {
		return w.writeWeights(s, n, nil)
	}
	if _, quantized := w.written[s.Node.Input(0)]; quantized && ops.IsWeighted(n) {
		// The Clip never acts. Without a node here ONNX Runtime would quantize the weights itself.
		limit := min(math.Ldexp(w.written[s.Node.Input(0)].Scale, 17), math.MaxFloat32)
		w.copy.SetInput(n, 0, w.copy.At(n).Clip(n.Input(0), -limit, limit))
	}
	return nil
}
