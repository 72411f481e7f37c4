package cost_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A mangler makes nodes of any operator with inputs and attributes that mostly do not suit it.
type mangler struct {
	*rand.Rand
	model *graph.Model
}

func choose[T any](m mangler, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m mangler) number() int64 {
	if m.IntN(12) == 0 {
		return choose[int64](m, math.MaxInt64, math.MinInt64, math.MaxInt32, 1<<40, -7, 65)
	}
	return choose[int64](m, -2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 4)
}

func (m mangler) numbers(count int) []int64 {
	list := make([]int64, count)
	for i := range list {
		list[i] = m.number()
	}
	return list
}

func (m mangler) input(rank int) *graph.Value {
	g, name := m.model.Graph(), m.model.FreshName("x")
	if m.IntN(3) == 0 {
		rank = m.IntN(6)
	}
	dims := make([]graph.Dim, rank)
	for i := range dims {
		dims[i] = choose(m, graph.Fixed(m.number()), graph.Fixed(2), graph.Fixed(2), graph.Fixed(1), graph.Named("n"))
	}
	tensor := graph.TensorType(choose(m, tensorvalue.Float32, tensorvalue.Int64, tensorvalue.Uint8, 99), dims...)
	switch m.IntN(12) {
	case 0:
		return nil
	case 1:
		return g.AddInput(name, choose(m, graph.Type{}, graph.Type{Kind: graph.SequenceKind, Item: &tensor}, graph.Type{Kind: graph.OptionalKind}))
	case 2:
		return g.AddNode(graph.NodeSpec{Op: "Shape", Inputs: []*graph.Value{g.AddInput(name, tensor)}}).Output(0)
	case 3, 4, 5:
		return g.AddInitializer(name, graph.NewTensor(tensorvalue.Vector(m.numbers(choose(m, 0, 1, 1, 2, rank, 2*rank))...)))
	case 6:
		return g.AddInitializer(name, graph.NewTensor(choose(m, tensorvalue.Scalar(m.number()), tensorvalue.Vector(1, float32(m.number())/2))))
	}
	return g.AddInput(name, tensor)
}

func (m mangler) attribute(a schema.Attribute, rank int) *graph.Attribute {
	switch a.Kind {
	case graph.AttrInts:
		return graph.IntsAttr(a.Name, m.numbers(choose(m, 1, rank, max(rank-2, 0), 2*max(rank-2, 0)))...)
	case graph.AttrString:
		return graph.StringAttr(a.Name, choose(m, "SAME_UPPER", "ij,jk", "...a->a...", "a,...", "not_larger", "none", "\xff"))
	case graph.AttrGraph:
		body := m.model.NewGraph("body")
		for i := range m.IntN(4) {
			body.AddOutput(body.AddInput("in"+strconv.Itoa(i), graph.Type{}))
		}
		return graph.GraphAttr(a.Name, body)
	}
	return graph.IntAttr(a.Name, m.number())
}

func (m mangler) addNode(op *schema.Op) {
	spec, rank := graph.NodeSpec{Op: op.Name, Domain: op.Domain}, m.IntN(6)
	for range choose(m, op.MinInputs, op.MinInputs, len(op.Inputs), m.IntN(len(op.Inputs)+3)) {
		spec.Inputs = append(spec.Inputs, m.input(rank))
	}
	for range 1 + m.IntN(len(op.Outputs)+1) {
		spec.Outputs = append(spec.Outputs, choose(m, m.model.FreshName("y"), m.model.FreshName("y"), m.model.FreshName("y"), ""))
	}
	for _, a := range op.Attributes {
		if a.Required || m.IntN(3) == 0 {
			spec.Attrs = append(spec.Attrs, m.attribute(a, rank))
		}
	}
	m.model.Graph().AddNode(spec)
}

// analyzeMangled fails if inference or costing panics, or gives a tensor a negative size.
func analyzeMangled(t *testing.T, op *schema.Op, seed uint64) {
	m := mangler{rand.New(rand.NewPCG(seed, 1)), graph.New("mangled", 21)}
	m.model.SetIRVersion(10)
	m.model.SetOpset(op.Domain, op.Since)
	m.addNode(op)
	for _, runtime := range []bool{false, true} {
		table, err := facts.Infer(m.model, facts.Options{Runtime: runtime})
		if err != nil {
			t.Fatal(err)
		}
		cost.Total(table)
		cost.PeakMemory(table)
		for v := range m.model.Graph().Values() {
			if dims, ok := table.Of(v).Static(); ok && len(dims) > 0 && slices.Min(dims) < 0 {
				t.Errorf("%s, seed %d: shape %v", op.Name, seed, dims)
			} else if origin := table.Origin(v); ok != (origin.Kind == facts.None) {
				t.Errorf("%s, seed %d: %s, but %s", op.Name, seed, table.Of(v), origin)
			}
		}
	}
}

func TestMangledNodes(t *testing.T) {
	for i, op := range slices.Collect(schema.All()) {
		for seed := range 10 {
			analyzeMangled(t, op, uint64(i*10+seed))
		}
	}
}

func FuzzMangledNodes(f *testing.F) {
	all := slices.Collect(schema.All())
	f.Add(uint16(0), uint64(0))
	f.Fuzz(func(t *testing.T, op uint16, seed uint64) { analyzeMangled(t, all[int(op)%len(all)], seed) })
}
