package mix

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
	"github.com/onnxtool/onnxtool/quantize/internal/score"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ruinous is the noise of an edge that makes an output not finite, and the most that any counts for.
const ruinous = 100

// Measure finds each edge's noise by running the float model with that edge alone rounded.
// The model is loaded once, and an input chooses what is rounded.
func (m *Mixer) Measure(ctx context.Context, runtime *live.Runtime, samples live.Samples, progress live.Progress) error {
	groups := m.groups()
	probe, chooser, outputs := m.probe(groups)
	if len(outputs) == 0 {
		m.Guess()
		return nil
	}
	session, err := runtime.Load(ctx, probe, live.LoadOptions{Values: outputs, Unoptimized: true})
	if err != nil {
		return err
	}
	defer session.Close()
	count := m.affordable(samples.Len(), len(groups))
	for i := range count {
		at := i * samples.Len() / count
		inputs, err := samples.At(at)
		if err != nil {
			return err
		}
		run := func(group int) ([][]float32, error) {
			inputs[chooser] = tensorvalue.Scalar(int64(group))
			results, err := session.Run(ctx, inputs)
			if err != nil {
				return nil, err
			}
			return m.counted(results, outputs, inputs)
		}
		exact, err := run(-1)
		if err != nil {
			return fmt.Errorf("%s: %w", samples.Name(at), err)
		}
		for k, group := range groups {
			progress.Report("weighing each activation", i*len(groups)+k, count*len(groups))
			rounded, _ := run(k) // a run that the rounding breaks, as by an index out of range, is ruinous
			if err := ctx.Err(); err != nil {
				return err
			}
			share := noiseOf(exact, rounded) / float64(count*len(group))
			for j := range group {
				group[j].noise += share
			}
		}
	}
	return nil
}

// groups divides the edges into those that are measured together. Each edge of a product is alone.
// Those between two products share a run, since it costs little to widen them all.
func (m *Mixer) groups() (groups [][]edge) {
	alone := func(i int) bool { return isProduct(m.edges[i].From) || isProduct(m.edges[i].To) }
	first := 0
	for i := range m.edges {
		if i+1 == len(m.edges) || alone(i) || alone(i+1) {
			groups, first = append(groups, m.edges[first:i+1]), i+1
		}
	}
	return groups
}

// affordable returns how many samples to run for each group. It goes by the work and not by the clock, so that results repeat.
func (m *Mixer) affordable(samples, groups int) int {
	const budget, elementCost, most = 5e10, 100, 4
	work := 1.0
	for _, s := range m.layout.Steps {
		work += m.macs(s) + elementCost*m.layout.Elements(s.Node.Output(0))
	}
	return min(max(int(budget/work/float64(groups+1)), 1), samples, most)
}

func (m *Mixer) counted(results live.Tensors, outputs []string, inputs live.Tensors) (all [][]float32, err error) {
	for _, name := range outputs {
		counted, err := score.Counted(name, results[name], inputs)
		if err != nil {
			return nil, err
		}
		numbers, err := score.Floats(counted)
		if err != nil {
			return nil, err
		}
		all = append(all, numbers)
	}
	return all, nil
}

// noiseOf adds up the outputs' ratios of error to signal.
func noiseOf(exact, rounded [][]float32) (sum float64) {
	for i, want := range exact {
		if rounded == nil || len(rounded[i]) != len(want) {
			return ruinous
		}
		var signal, noise float64
		for k, x := range want {
			if y := rounded[i][k]; x-x == 0 {
				signal, noise = signal+float64(x)*float64(x), noise+float64(x-y)*float64(x-y)
			}
		}
		if signal > 0 {
			sum += noise / signal
		}
	}
	if math.IsNaN(sum) {
		return ruinous
	}
	return min(sum, ruinous)
}

// probe returns the model with an If on each edge, the input that chooses a group, and the outputs that hold floats.
func (m *Mixer) probe(groups [][]edge) (probe *graph.Model, chooser string, outputs []string) {
	e := m.layout.Editor.Clone()
	g := e.Model.Graph()
	chosen, values := g.AddInput(e.Model.FreshName("edge"), graph.TensorType(tensorvalue.Int64)), query.ValuesByName(e.Model)
	for _, v := range g.Outputs() {
		if e.Elem(v).IsFloat() {
			outputs = append(outputs, v.Name())
		}
	}
	var conditions []*graph.Value
	for k, group := range groups {
		conditions = append(conditions, slices.Repeat([]*graph.Value{e.In(g).Op("Equal", chosen, e.In(g).Integer(int64(k)))}, len(group))...)
	}
	for i, edge := range m.edges {
		v := values[edge.Value.Name()]
		y := roundedIf(e.In(g), conditions[i], v, edge.Narrow)
		if edge.Use.Node != nil {
			e.SetInput(e.Model.NodeByID(edge.Use.Node.ID()), edge.Use.Index, y)
			continue
		}
		y.SetType(v.Type())
		g.SetOutput(edge.Use.Index, y)
		name := edge.Value.Name()
		v.Rename(e.Model.FreshName(name))
		y.Rename(name)
	}
	_ = g.Sort() // an If only follows what it reads, so there is no cycle
	return e.Model, chosen.Name(), outputs
}

func roundedIf(b edit.Builder, condition, v *graph.Value, grid qdq.Grid) *graph.Value {
	scale, zero := b.Scalar(tensorvalue.Float32, grid.Scale), b.Scalar(grid.Elem, grid.Zero)
	then, otherwise := b.Editor.Model.NewGraph("rounded"), b.Editor.Model.NewGraph("exact")
	then.AddOutput(then.AddOp("DequantizeLinear", then.AddOp("QuantizeLinear", v, scale, zero), scale, zero))
	otherwise.AddOutput(otherwise.AddOp("Identity", v))
	return b.With(graph.GraphAttr("then_branch", then), graph.GraphAttr("else_branch", otherwise)).Op("If", condition)
}
