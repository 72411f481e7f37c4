package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// RangeOptions adjust MeasureRanges.
type RangeOptions struct {
	// Values names the values of the main graph to measure. By default they are the floats that are fed or computed,
	// and the integers that serve as indices or are cast. Values inside functions then get names of their own.
	Values   []string
	Progress Progress
}

// MeasureRanges runs the model on the CPU, each node as it is written, and sums up its values over the samples.
// Each value is reduced to a few numbers inside the runtime as soon as it is computed, so memory stays near
// that of one plain run. Only tensors of numbers whose type can be inferred are measured. The model is not changed.
func (r *Runtime) MeasureRanges(ctx context.Context, m *graph.Model, samples Samples, o RangeOptions) (infer.Ranges, error) {
	values := query.ValuesByName(m)
	for _, name := range o.Values {
		if values[name] == nil {
			return nil, fmt.Errorf("in the main graph: %s", suggest.Unknown("value", name, slices.Sorted(maps.Keys(values))))
		}
	}
	meter := &rangeMeter{runtime: r, model: m, values: o.Values, careful: map[string]bool{}}
	defer meter.close()
	all := infer.Ranges{}
	for i := range samples.Len() {
		o.Progress.Report("measuring ranges", i, samples.Len())
		inputs, err := samples.At(i)
		if err != nil {
			return nil, err
		}
		ranges, err := meter.measure(ctx, inputs)
		if err == nil && givesOnlyNaN(m, ranges) {
			err = errors.New("the model gives only NaN for it, even in float32, so it shows no range; check the sample, or leave it out")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", samples.Name(i), err)
		}
		for name, one := range ranges {
			all[name] = all[name].Join(one)
		}
	}
	o.Progress.Report("measuring ranges", samples.Len(), samples.Len())
	return all, nil
}

func givesOnlyNaN(m *graph.Model, ranges infer.Ranges) bool {
	var outputs infer.Range
	for _, v := range m.Graph().Outputs() {
		outputs = outputs.Join(ranges[v.Name()])
	}
	return outputs.NaNs > 0 && outputs.Finite == 0
}

// A rangeMeter starts with quick probes, and loads the model again with careful ones for the values that turn out to need them.
type rangeMeter struct {
	runtime *Runtime
	model   *graph.Model
	values  []string
	careful map[string]bool
	reloads int

	probes  []rangeProbe
	fetched []string // the outputs that hold their numbers, in order
	count   int      // of those numbers
	session *Session
}

// After so many reloads all probes are careful, so that samples which each spoil another value cost no more of them.
const maxReloads = 3

func (m *rangeMeter) measure(ctx context.Context, inputs Tensors) (infer.Ranges, error) {
	for {
		if m.session == nil {
			if err := m.load(ctx); err != nil {
				return nil, err
			}
		}
		if len(m.probes) == 0 {
			return infer.Ranges{}, nil
		}
		results, err := m.session.Run(ctx, inputs)
		if err != nil {
			return nil, err
		}
		numbers, err := numbersOf(results, m.fetched)
		if err != nil {
			return nil, err
		} else if len(numbers) != m.count {
			return nil, errors.New("the runtime does not reduce each value to single numbers")
		}
		ranges, complete := make(infer.Ranges, len(m.probes)), true
		for _, probe := range m.probes {
			r, spoiled := probe.read(numbers[:len(probe.outputs)])
			numbers = numbers[len(probe.outputs):]
			for _, name := range probe.aliases {
				ranges[name] = r
			}
			if spoiled {
				m.careful[probe.value], complete = true, false
			}
		}
		if complete {
			return ranges, nil
		}
		m.reloads++
		m.close()
	}
}

func (m *rangeMeter) load(ctx context.Context) (err error) {
	probed := m.model.Clone()
	m.probes, m.fetched, err = addRangeProbes(probed, m.values, func(name string) bool { return m.careful[name] || m.reloads >= maxReloads })
	if err != nil {
		return err
	}
	var each []string
	for _, probe := range m.probes {
		each = append(each, probe.outputs...)
	}
	if m.count = len(each); m.fetched == nil {
		m.fetched = each
	}
	m.session, err = m.runtime.Load(ctx, probed, LoadOptions{Values: m.fetched, Unoptimized: true})
	return err
}

func (m *rangeMeter) close() {
	if m.session != nil {
		m.session.Close()
		m.session = nil
	}
}
