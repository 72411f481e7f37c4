package mix

import (
	"context"
	"fmt"
	"math"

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
// The model is loaded once, and an input chooses the edge.
func (m *Mixer) Measure(ctx context.Context, runtime *live.Runtime, samples live.Samples, progress live.Progress) error {
	probe, chooser, outputs := m.probe()
	if len(outputs) == 0 {
		m.Guess()
		return nil
	}
	session, err := runtime.Load(ctx, probe, live.LoadOptions{Values: outputs, Unoptimized: true})
	if err != nil {
		return err
	}
	defer session.Close()
	count := m.affordable(samples.Len())
	for i := range count {
		at := i * samples.Len() / count
		inputs, err := samples.At(at)
		if err != nil {
			return err
		}
		run := func(edge int) ([][]float32, error) {
			inputs[chooser] = tensorvalue.Scalar(int64(edge))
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
		for k, e := range m.edges {
			progress.Report("weighing each activation", i*len(m.edges)+k, count*len(m.edges))
			runs := count
			if !isProduct(e.From) && !isProduct(e.To) { // a wrong choice costs little there
				runs = 1
			}
			if i >= runs {
				continue
			}
			rounded, _ := run(k) // a run that the rounding breaks, as by an index out of range, is ruinous
			if err := ctx.Err(); err != nil {
				return err
			}
			m.edges[k].noise += noiseOf(exact, rounded) / float64(runs)
		}
	}
	return nil
}

// affordable returns how many samples to run for each edge. It goes by the work and not by the clock, so that results repeat.
func (m *Mixer) affordable(samples int) int {
	const budget, elementCost, most = 1.2e11, 100, 4
	work := 1.0
	for _, s := range m.layout.Steps {
		work += m.macs(s) + elementCost*m.layout.Elements(s.Node.Output(0))
	}
	return min(max(int(budget/work/float64(len(m.edges)+1)), 1), samples, most)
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

// probe returns the model with an If on each edge, the input that chooses one, and the outputs that hold floats.
func (m *Mixer) probe() (probe *graph.Model, chooser string, outputs []string) {
	e := m.layout.Editor.Clone()
	g := e.Model.Graph()
	chosen, values := g.AddInput(e.Model.FreshName("edge"), graph.TensorType(tensorvalue.Int64)), query.ValuesByName(e.Model)
	for _, v := range g.Outputs() {
		if e.Elem(v).IsFloat() {
			outputs = append(outputs, v.Name())
		}
	}
	for i, edge := range m.edges {
		v := values[edge.Value.Name()]
		y := roundedIf(e.In(g), e.In(g).Op("Equal", chosen, e.In(g).Integer(int64(i))), v, edge.Narrow)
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
