package live

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A rangeProbe gives a value's count, least and greatest element, and sum of magnitudes. A quick one needs no copy of the
// value, and is spoiled by an element or a sum that is not finite. A careful one leaves those out, and counts them.
type rangeProbe struct {
	value   string
	careful bool
	aliases []string // values that have the same elements
	outputs []string // of the probe's numbers
	count   int64    // if not 0, its numbers lack the count, and are three of a joined output
}

// addRangeProbes makes the probes' numbers the only outputs of m, unless there is nothing to measure.
// They are scalars and outputs each, since the time that the runtime takes to plan other values grows with the square of their number.
// If they can be, they are also joined into one output, as fetching each takes a good part of a small model's time.
func addRangeProbes(m *graph.Model, names []string, careful func(string) bool) (probes []rangeProbe, joined []string, err error) {
	cure.ImportStandard(m)
	g := m.Graph()
	e, err := rescale.Inline(m)
	if err == nil {
		err = g.Sort()
	}
	if err != nil {
		return nil, nil, err
	}
	var sources []*graph.Value
	aliases := map[*graph.Value][]string{}
	for _, v := range measurable(e, names) {
		source := sourceOfElements(v)
		if aliases[source] == nil {
			sources = append(sources, source)
		}
		aliases[source] = append(aliases[source], v.Name())
	}
	b, former := e.In(g), len(g.Outputs())
	joins := len(sources) > 0 && m.Opset("") >= 11 && !slices.ContainsFunc(sources, func(v *graph.Value) bool {
		return careful(v.Name()) || e.Elem(v) != tensorvalue.Float32 || fixedCount(e, v) == 0
	})
	// The runtime starts with the end that was made last, and so reduces and frees each value before it computes the next.
	for _, v := range slices.Backward(sources) {
		probe := rangeProbe{value: v.Name(), careful: careful(v.Name()), aliases: aliases[v]}
		if joins {
			probe.count = fixedCount(e, v)
		}
		for _, number := range probe.build(b, v) {
			g.AddOutput(number)
			probe.outputs = append(probe.outputs, number.Name())
		}
		probes = append(probes, probe)
	}
	if joins {
		stack := b.With(graph.IntAttr("axis", 0), graph.IntAttr("new_axis", 1))
		all := stack.Op("ConcatFromSequence", b.Op("SequenceConstruct", slices.Clone(g.Outputs()[former:])...))
		g.AddOutput(all)
		joined = []string{all.Name()}
	}
	for i := former - 1; i >= 0 && len(probes) > 0; i-- {
		g.RemoveOutput(i)
	}
	e.PruneAll()
	return probes, joined, nil
}

// fixedCount returns the number of a value's elements, or 0 if it may vary.
func fixedCount(e *edit.Editor, v *graph.Value) int64 {
	if shape, fixed := e.Facts.Of(v).Static(); fixed {
		return ops.Product(shape)
	}
	return 0
}

// sourceOfElements goes back through the nodes that only give elements another shape or order.
func sourceOfElements(v *graph.Value) *graph.Value {
	for n := v.Producer(); ops.IsReshape(n) || n.Is("Transpose", "Identity"); n = v.Producer() {
		v = n.Input(0)
	}
	return v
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
		counts := f.Elem.IsFloat() || f.Elem.IsInteger() && (len(names) > 0 || slices.ContainsFunc(v.Uses(), indexesOrCasts))
		return f.Kind != graph.TensorKind || !counts || f.Elem.Bits() < 8
	})
}

// indexesOrCasts tells integers whose size matters from the arithmetic on shapes, which can be most of a model's nodes.
func indexesOrCasts(use graph.Use) bool {
	return ops.IsCast(use.Node) || use.Index == 1 && (ops.IsGather(use.Node) || ops.IsScatter(use.Node))
}

func (p rangeProbe) build(b edit.Builder, v *graph.Value) []*graph.Value {
	wide := tensorvalue.Float64
	if elem := b.Editor.Elem(v); !p.careful && (elem.Bits() <= 16 || elem == tensorvalue.Float32) {
		wide = tensorvalue.Float32
	}
	x, whole := b.As(v, wide), b.With(graph.IntAttr("keepdims", 0))
	sums := func(x *graph.Value) []*graph.Value {
		var count []*graph.Value
		if p.count == 0 {
			count = append(count, b.Op("Size", x))
		}
		return append(count, whole.Op("ReduceMin", x), whole.Op("ReduceMax", x), whole.Op("ReduceL1", x))
	}
	if !p.careful {
		return sums(x)
	}
	x = b.Reshape(x, -1)
	count := func(chosen *graph.Value) *graph.Value { return whole.Op("ReduceSum", b.Cast(chosen, wide)) }
	finite := b.OnAxis(0).Op("Compress", x, b.By("Less", b.Op("Abs", x), math.Inf(1)))
	return append(sums(finite), b.Op("Size", x), count(b.By("Greater", x, math.MaxFloat64)), count(b.By("Less", x, -math.MaxFloat64)))
}

// numbersOf lists the named results of one run.
func numbersOf(results Tensors, names []string) (numbers []float64, err error) {
	for _, name := range names {
		some, err := results[name].Float64s()
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, some...)
	}
	return numbers, nil
}

// read decodes a probe's numbers. A probe that is spoiled needs to be a careful one.
func (p rangeProbe) read(numbers []float64) (r infer.Range, spoiled bool) {
	if p.count != 0 {
		numbers = append([]float64{float64(p.count)}, numbers...)
	}
	count, sum := numbers[0], numbers[3]
	if count > 0 {
		typical := min(sum, math.MaxFloat64) / count
		r = infer.Range{Min: numbers[1], Max: numbers[2], Typical: typical, Faintest: typical, Finite: int64(count)}
	}
	if !p.careful {
		return r, count > 0 && (math.IsNaN(sum) || math.IsInf(sum, 0))
	}
	r.PlusInfs, r.MinusInfs = int64(numbers[5]), int64(numbers[6])
	r.NaNs = int64(numbers[4]) - r.Finite - r.PlusInfs - r.MinusInfs
	return r, false
}
