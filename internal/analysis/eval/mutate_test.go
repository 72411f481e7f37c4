package eval

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var rounds = flag.Uint64("rounds", 1, "how many times over to run the tests of mutated nodes")

var frugal = Limits{Elements: 1 << 14, Steps: 1 << 23}

// A mutator changes the last node of a model at random. A wild one also uses extreme numbers and impossible signatures.
type mutator struct {
	*rand.Rand
	wild bool
}

func pick[T any](m mutator, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m mutator) integer() int64 {
	if m.wild && m.IntN(4) == 0 {
		return pick[int64](m, math.MinInt64, math.MaxInt64, math.MaxInt32, 1<<32, -1<<32, 1<<62, 100)
	}
	return pick[int64](m, -2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 4)
}

func (m mutator) real() float64 {
	if m.wild && m.IntN(4) == 0 {
		return pick(m, math.NaN(), math.Inf(1), math.Inf(-1), 1e30, 1e-30)
	}
	if m.IntN(200) == 0 {
		return pick(m, math.NaN(), math.Inf(1), math.Inf(-1))
	}
	return float64(m.IntN(33)-8) / 8
}

// edited returns list with an entry changed, or at times added or dropped.
func (m mutator) edited(list []int64, fresh func() int64) []int64 {
	list = slices.Clone(list)
	switch choice := m.IntN(8); {
	case len(list) == 0 || choice == 0:
		return slices.Insert(list, m.IntN(len(list)+1), fresh())
	case choice == 1:
		return list[1:]
	}
	list[m.IntN(len(list))] = fresh()
	return list
}

func (m mutator) tensor(old *tensor) *tensor {
	typ, shape := old.Type(), old.Shape()
	ints, err := old.Int64s()
	switch choice := m.IntN(8); {
	case choice == 0:
		typ = tensorvalue.Type(1 + m.IntN(int(tensorvalue.Float6E3M2)))
	case choice < 4:
		shape = m.edited(shape, func() int64 { return m.Int64N(7) })
	case err == nil && len(ints) > 0:
		ints[m.IntN(len(ints))] = m.integer()
		v, _ := tensorvalue.New(shape, ints)
		v, _ = v.Convert(typ)
		return v
	}
	v, _ := tensorvalue.Zeros(tensorvalue.Float64, shape)
	for i, data := 0, values[float64](v); i < len(data); i++ {
		data[i] = m.real()
	}
	v, _ = v.Convert(typ)
	return v
}

func (m mutator) attribute(n *graph.Node, formal schema.Attribute) {
	switch name := formal.Name; {
	case m.IntN(8) == 0:
		n.RemoveAttr(name)
	case formal.Kind == graph.AttrInt && (m.wild || formal.Default == nil || strings.Contains(name, "axis")):
		n.SetAttr(graph.IntAttr(name, m.integer()))
	case formal.Kind == graph.AttrInt:
		n.SetAttr(graph.IntAttr(name, m.Int64N(2)))
	case formal.Kind == graph.AttrInts:
		n.SetAttr(graph.IntsAttr(name, m.edited(n.Attr(name).Ints(), m.integer)...))
	case formal.Kind == graph.AttrFloat:
		n.SetAttr(graph.FloatAttr(name, float32(m.real())))
	case formal.Kind == graph.AttrString:
		choices := map[string]string{
			"auto_pad":                       "NOTSET VALID SAME_UPPER SAME_LOWER",
			"mode":                           "constant reflect edge wrap nearest linear cubic CRD DCR",
			"padding_mode":                   "zeros border reflection",
			"direction":                      "forward reverse bidirectional LEFT RIGHT",
			"nearest_mode":                   "floor ceil round_prefer_floor round_prefer_ceil",
			"reduction":                      "none add mul min max sum mean",
			"keep_aspect_ratio_policy":       "stretch not_larger not_smaller",
			"coordinate_transformation_mode": "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric",
			"equation":                       "ij ii i->ii ...i,i ij,jk->ki i,i,i ...,... ->",
		}[name]
		n.SetAttr(graph.StringAttr(name, pick(m, strings.Split(choices, " ")...)))
	}
}

// retype gives another of the usual types to input 0, and to the inputs that are like it.
func (m mutator) retype(n *graph.Node) {
	from, to := n.Input(0).Constant(), tensorvalue.Type(1+m.IntN(int(tensorvalue.Uint64)))
	for _, v := range n.Inputs() {
		if v != nil && from != nil && v.Constant().Type() == from.Type() {
			old, _ := v.Constant().Value()
			if converted, err := old.Convert(to); err == nil {
				v.SetInitializer(graph.NewTensor(converted))
			}
		}
	}
}

// mutate returns a changed copy of a model, its node, and that node's inputs.
func (m mutator) mutate(t testing.TB, original *graph.Model) (*graph.Model, *graph.Node, []*tensor) {
	t.Helper()
	model := original.Clone()
	n := model.Graph().Outputs()[0].Producer()
	for _, v := range model.Graph().Outputs() {
		v.SetType(graph.Type{})
	}
	if m.IntN(6) == 0 {
		model.SetOpset("", 1+m.IntN(28))
	}
	if m.IntN(3) == 0 {
		m.retype(n)
	}
	for range 1 + m.IntN(3) {
		op, i := schema.Of(n), m.IntN(len(n.Inputs())+1)
		switch {
		case op != nil && len(op.Attributes) > 0 && m.IntN(2) == 0:
			m.attribute(n, pick(m, op.Attributes...))
		case m.wild && m.IntN(10) == 0:
			n.SetInput(i, pick(m, nil, n.Input(0)))
		case n.Input(i) != nil:
			old, _ := n.Input(i).Constant().Value()
			n.Input(i).SetInitializer(graph.NewTensor(m.tensor(old)))
		}
	}
	inputs, err := scope{}.lookUp(n.Inputs())
	if err != nil {
		t.Fatal(err)
	}
	return model, n, inputs
}

// runMutant checks that a bad node causes no panic, and that no node changes its inputs.
func runMutant(t *testing.T, original *graph.Model, seed uint64) {
	t.Helper()
	model, n, inputs := mutator{rand.New(rand.NewPCG(seed, 0)), true}.mutate(t, original)
	before := make([]*tensor, len(inputs))
	for i, v := range inputs {
		if v != nil {
			before[i] = v.Clone()
		}
	}
	finished := false
	defer func() {
		if !finished {
			t.Log(modeltest.Text(t, model))
		}
	}()
	_, _ = frugal.Run(n, inputs)
	if finished = slices.EqualFunc(inputs, before, (*tensor).Equal); !finished {
		t.Fatal("an input changed")
	}
}

func TestMutatedExamples(t *testing.T) {
	for _, e := range examples(t) {
		for seed := range 100 * *rounds {
			runMutant(t, e.model, seed)
		}
	}
}

func FuzzMutatedExample(f *testing.F) {
	all := examples(f)
	f.Add(uint(0), uint64(0))
	f.Fuzz(func(t *testing.T, index uint, seed uint64) { runMutant(t, all[index%uint(len(all))].model, seed) })
}

// smallNodes returns the cases of the operator suite that are one supported node on small inputs.
func smallNodes(t *testing.T) (models []*graph.Model) {
	t.Helper()
	for _, path := range suiteCases(t) {
		if strings.Contains(path, "_expanded") {
			continue
		}
		m := modeltest.Open(t, path+".constant.onnx")
		if _, err := evaluate(m, frugal); err == nil && m.Graph().NumNodes() == 1 {
			models = append(models, m)
		}
	}
	return models
}

func TestMutatedSuite(t *testing.T) {
	for i, m := range smallNodes(t) {
		for seed := range 5 * *rounds {
			runMutant(t, m, seed<<16|uint64(i))
		}
	}
}

func TestMutantsAgreeWithRuntime(t *testing.T) {
	models, compared := smallNodes(t), 0
	for _, e := range examples(t) {
		models = append(models, e.model)
	}
	for i, original := range models {
		for seed := range *rounds {
			model, n, inputs := mutator{Rand: rand.New(rand.NewPCG(seed, uint64(i)))}.mutate(t, original)
			// Newer versions are beyond the runtime.
			model.SetIRVersion(min(model.IRVersion(), 13))
			model.SetOpset("", min(model.Opset(""), 25))
			got, err := frugal.Run(n, inputs)
			if err != nil {
				continue
			}
			want, err := inRuntime(t, model)
			if err != nil {
				continue
			}
			if compared++; !sameResults(slices.DeleteFunc(got, func(v *tensor) bool { return v == nil }), want) {
				t.Errorf("%d: %s of %v\n\tgot  %v\n\twant %v", n.Opset(), nodeText(t, model), inputs, got, want)
			}
		}
	}
	t.Logf("compared %d nodes", compared)
	if compared < len(models)/4 {
		t.Errorf("only %d mutants of %d models ran", compared, len(models))
	}
}

func nodeText(t *testing.T, m *graph.Model) string {
	t.Helper()
	lines := strings.Split(strings.TrimRight(modeltest.Text(t, m), "}\n"), "\n")
	return strings.TrimSpace(lines[len(lines)-1])
}
