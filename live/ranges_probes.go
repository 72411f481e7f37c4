package live

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// rangeProbes are nodes that reduce values to a few numbers each, all of which leave the model in one output.
type rangeProbes struct {
	list   []rangeProbe
	output string
}

// A rangeProbe gives a value's count, least and greatest element, and sum of magnitudes. A quick one needs no copy of the
// value, and is spoiled by an element or a sum that is not finite. A careful one leaves those out, and counts them.
type rangeProbe struct {
	value   string
	careful bool
}

const quickNumbers, carefulNumbers = 4, 7

// addRangeProbes makes the probes' numbers the only output of m, unless there is nothing to measure.
func addRangeProbes(m *graph.Model, names []string, careful func(string) bool) (*rangeProbes, error) {
	cure.ImportStandard(m)
	g := m.Graph()
	e, err := rescale.Inline(m)
	if err == nil {
		err = g.Sort()
	}
	if err != nil {
		return nil, err
	}
	probes, b := &rangeProbes{}, e.In(g)
	var parts []*graph.Value
	// The runtime starts with the producer that was made last, and so reduces and frees each value before it computes the next.
	for _, v := range slices.Backward(measurable(e, names)) {
		probe := rangeProbe{v.Name(), careful(v.Name())}
		probes.list, parts = append(probes.list, probe), append(parts, probe.build(b, v))
	}
	if len(parts) == 0 {
		return probes, nil
	}
	numbers := b.Concat(0, parts...)
	for i := range slices.Backward(g.Outputs()) {
		g.RemoveOutput(i)
	}
	g.AddOutput(numbers)
	e.PruneAll()
	probes.output = numbers.Name()
	return probes, nil
}

// measurable lists the tensors of numbers among the named values, or among all that vary, in the order of their making.
func measurable(e *edit.Editor, names []string) []*graph.Value {
	g := e.Model.Graph()
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	values := query.RequiredInputs(e.Model)
	for v := range g.Values() {
		if edit.Overridable(v) || query.HasInitializer(v) && wanted[v.Name()] {
			values = append(values, v)
		}
	}
	for n := range g.Nodes() {
		if !n.Is("Constant") || len(names) > 0 {
			values = append(values, n.Outputs()...)
		}
	}
	return slices.DeleteFunc(values, func(v *graph.Value) bool {
		if v == nil || len(names) > 0 && !wanted[v.Name()] || len(names) == 0 && !v.IsUsed() {
			return true
		}
		f := e.Facts.Of(v)
		return f.Kind != graph.TensorKind || !f.Elem.IsFloat() && !f.Elem.IsInteger() || f.Elem.Bits() < 8
	})
}

func (p rangeProbe) build(b edit.Builder, v *graph.Value) *graph.Value {
	wide := tensorvalue.Float64
	if elem := b.Editor.Elem(v); !p.careful && (elem.Bits() <= 16 || elem == tensorvalue.Float32) {
		wide = tensorvalue.Float32
	}
	x := b.Reshape(b.As(v, wide), -1)
	count := b.Cast(b.Op("Shape", x), tensorvalue.Float64)
	if !p.careful {
		return b.Concat(0, count, b.As(b.Concat(0, b.Op("ReduceMin", x), b.Op("ReduceMax", x), b.Op("ReduceL1", x)), tensorvalue.Float64))
	}
	total := func(chosen *graph.Value) *graph.Value { return b.Op("ReduceSum", b.Cast(chosen, wide)) }
	isFinite := b.By("Less", b.Op("Abs", x), math.Inf(1))
	finite := b.OnAxis(0).Op("Compress", x, isFinite)
	return b.Concat(0, total(isFinite), b.Op("ReduceMin", finite), b.Op("ReduceMax", finite), b.Op("ReduceL1", finite),
		count, total(b.By("Greater", x, math.MaxFloat64)), total(b.By("Less", x, -math.MaxFloat64)))
}

// read decodes the output of one run. Spoiled names the values that need a careful probe.
func (p *rangeProbes) read(output *tensorvalue.Value) (ranges infer.Ranges, spoiled []string, err error) {
	numbers, err := output.Float64s()
	if err != nil {
		return nil, nil, err
	}
	ranges = make(infer.Ranges, len(p.list))
	for _, probe := range p.list {
		var r infer.Range
		count, sum := numbers[0], numbers[3]
		if count > 0 {
			typical := min(sum, math.MaxFloat64) / count
			r = infer.Range{Min: numbers[1], Max: numbers[2], Typical: typical, Faintest: typical, Finite: int64(count)}
		}
		if probe.careful {
			r.PlusInfs, r.MinusInfs = int64(numbers[5]), int64(numbers[6])
			r.NaNs = int64(numbers[4]) - r.Finite - r.PlusInfs - r.MinusInfs
			numbers = numbers[carefulNumbers:]
		} else if numbers = numbers[quickNumbers:]; math.IsNaN(sum) || math.IsInf(sum, 0) {
			spoiled = append(spoiled, probe.value)
		}
		ranges[probe.value] = r
	}
	return ranges, spoiled, nil
}
