package facts_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		inputs, node string
		kind         facts.ProblemKind
		mention      string
	}{
		{"float[1,3,8,8] x, float[4,5,3,3] w", "y = Conv(x, w)", facts.BadShape, "has 3 channels"},
		{"float[1,3,8,8] x, float[4,3,3,3] w", "y = Conv<strides=[1]>(x, w)", facts.BadAttribute, "strides has 1 values"},
		{"float[1,3,2,2] x, float[4,3,3,3] w", "y = Conv(x, w)", facts.BadShape, "does not fit"},
		{"float[n,6] x", "s = Constant<value_ints=[0,4]>() y = Reshape(x, s)", facts.BadShape, "do not fit the target shape [0,4]"},
		{"float[n,2] x, float[3] w", "y = Add(x, w)", facts.BadShape, "[n,2] and [3]"},
		{"float[n,2] x, float[3,4] w", "y = MatMul(x, w)", facts.BadShape, "2 columns meet 3 rows"},
		{"float[1,3,8] x, float[4] s", "y = InstanceNormalization(x, s, s)", facts.BadShape, "input 1 (scale) has shape [4]"},
		{"float[2,3] x", "y = Softmax<axis=2>(x)", facts.BadAttribute, "axis 2"},
		{"float[2,3] x", "i = Constant<value_int=2>() y = Gather(x, i)", facts.BadShape, "index 2 is out of range"},
		{"float[2,3] x", "declared = Relu(x) y = Neg(declared)", facts.DeclaredShape, "float32[7], but the node gives float32[2,3]"},
		{"int32[7] x", "declared = Abs(x) y = Neg(declared)", facts.DeclaredType, "gives int32[7]"},
	} {
		m := modeltest.Parse(t, "g ("+c.inputs+") => (y) <float[7] declared> { "+c.node+" }")
		problems := mustInfer(t, m, facts.Options{}).Problems()
		if len(problems) == 0 || problems[0].Kind != c.kind || !strings.Contains(problems[0].Message, c.mention) {
			t.Errorf("%s: got %v, want kind %d and %q", c.node, problems, c.kind, c.mention)
		}
	}
}

func TestOptions(t *testing.T) {
	m := modeltest.Parse(t, `g (float[batch,seq] x, float[batch,"seq + 1",?] mask, float[2] fixed) => (y) { y = Neg(mask) }`)
	shape := func(name string, dims ...int64) map[string][]int64 { return map[string][]int64{name: dims} }
	for _, c := range []struct {
		options facts.Options
		want    string
	}{
		{facts.Options{Dims: map[string]int64{"batch": 2}}, "float32[2,seq + 1,?]"},
		{facts.Options{Shapes: shape("x", 2, 5)}, "float32[2,6,?]"},
		{facts.Options{Shapes: shape("mask", 2, 6, 0)}, "float32[2,6,0]"},
		{facts.Options{Dims: map[string]int64{"n": 1}}, `no input has a dim named "n"; the named dims are "batch", "seq", "seq + 1"`},
		{facts.Options{Dims: map[string]int64{"seq": -1}}, "negative size"},
		{facts.Options{Shapes: shape("z", 1)}, `the inputs are "x", "mask", "fixed"`},
		{facts.Options{Shapes: shape("x", 1)}, "give 2 sizes, not 1"},
		{facts.Options{Shapes: shape("fixed", 3)}, "fixed at 2"},
		{facts.Options{Shapes: shape("x", 3, 1), Dims: map[string]int64{"batch": 2}}, "given both as 2"},
	} {
		table, err := facts.Infer(m, c.options)
		got := fmt.Sprint(err)
		if err == nil {
			got = table.Of(find(t, m, "y")).String()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v: got %s, want %s", c.options, got, c.want)
		}
	}
}

func TestOrigins(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 8, opset_import: ["": 13, "custom": 1]>
	g (float[batch,4] x, float[4] fixed, float[?] nameless, float[] shapeless) => (y) {
		y = Relu(x)
		open = Neg(nameless)
		lost = Neg(shapeless)
		found = NonZero(fixed)
		later = Transpose(found)
		strange = custom.Thing(fixed)
		blind = Add(strange, x)
		flat = Flatten(blind)
		gap = LessOrEqual(fixed, fixed)
		spread = Not(gap)
		dims = Shape(x)
		again = Reshape(y, dims)
		bad = MatMul(fixed, undefined)
	}`)
	exact, runtime := mustInfer(t, m, facts.Options{}), mustInfer(t, m, facts.Options{Runtime: true})
	for name, want := range map[string]string{
		"fixed": "the shape is static",
		"y":     `dim "batch" of input "x" is not fixed`,
		"again": `dim "batch" of input "x" is not fixed`,
		"open":  `dim 0 of input "nameless" is not fixed`,
		"lost":  `input "shapeless" has no declared shape`,
		"later": `the shape of "found", from NonZero, depends on data`,
		"flat":  `"strange" comes from the unknown operator Thing`,
		"bad":   `nothing gives "undefined" a shape`,
	} {
		for _, table := range []*facts.Table{exact, runtime} {
			if got := table.Origin(find(t, m, name)).String(); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
	spread := find(t, m, "spread")
	if o := runtime.Origin(spread); o.Kind != facts.RuntimeGap || !o.Node.Is("LessOrEqual") || !exact.Of(spread).IsStatic() {
		t.Errorf("spread: %s", o)
	}
}

func TestDeclaredShapesFillInOnlyWhereBlind(t *testing.T) {
	const text = `<ir_version: 10, opset_import: ["": 21, "custom": 1]>
	g (float[n] x) => (y) <float[n,2] known, float[9] later, int64[1,5] found> {
		known = custom.Thing(x) # float32[n,2]
		y = Transpose(known) # float32[2,n]
		blind = custom.Thing(x) # ?
		later = Neg(blind) # %s
		found = NonZero(x) # %s
	}`
	expect(t, facts.Options{}, fmt.Sprintf(text, "float32[9]", "int64[1,nonzero_*]"))
	expect(t, facts.Options{Proven: true}, fmt.Sprintf(text, "float32[...]", "int64[1,nonzero_*]"))
	expect(t, facts.Options{Runtime: true}, fmt.Sprintf(text, "float32[9]", "int64[1,5]"))
}

func TestDimNamedByAnExpression(t *testing.T) {
	expect(t, facts.Options{}, `g (float[seq] x, float[past] cache, float["past + seq"] mask) => (y) {
		all = Concat<axis=0>(cache, x)
		y = Add(all, mask) # float32[past + seq]
	}`)
}

func TestChannelsLast(t *testing.T) {
	expect(t, facts.Options{Runtime: true}, `<ir_version: 10, opset_import: ["": 21, "com.ms.internal.nhwc": 21]>
	g (float[1,8,6,3] x, float[5,3,3,3] w) => (y) <float[4] scales = {1,2,2,1}> {
		y = com.ms.internal.nhwc.Conv(x, w) # float32[1,6,4,5]
		mean = com.ms.internal.nhwc.GlobalAveragePool(y) # float32[1,1,1,5]
		large = com.ms.internal.nhwc.Resize(y, , scales) # float32[1,12,8,5]
	}`)
}

func TestBrokenGraphs(t *testing.T) {
	expect(t, facts.Options{}, `<ir_version: 10, opset_import: ["": 21, "local": 1]>
	g (float[n] x) => (y) {
		y = Neg(early) # float32[n]
		early = Relu(x)
		a = Add(x, b) # float32[...]
		b = Neg(a)
		endless = local.Self(x) # ?
	}
	<domain: "local", opset_import: ["": 21, "local": 1]>
	Self (p) => (q) { q = local.Self(p) }`)
}

func TestUpdate(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n,6] x) => (y) <int64[2] target = {-1, 2}> { y = Reshape(x, target) found = NonZero(x) }`)
	table, y := mustInfer(t, m, facts.Options{}), find(t, m, "y")
	copied := m.Clone()
	clone := table.Clone(copied)
	for n := range m.Graph().Nodes() {
		if table.Update(n) {
			t.Errorf("%s changed without an edit", n.Op())
		}
	}
	retarget := func(dims ...int64) {
		y.Producer().SetInput(1, m.Graph().AddInitializer(m.FreshName("new"), graph.NewTensor(tensorvalue.Vector(dims...))))
	}
	if retarget(0, 5); !table.Update(y.Producer()) || len(table.Problems()) != 1 {
		t.Errorf("after a bad edit: %s, %v", table.Of(y), table.Problems())
	}
	if retarget(-1); !table.Update(y.Producer()) || table.Of(y).String() != "float32[6 * n]" || table.Problems() != nil {
		t.Errorf("after a good edit: %s, %v", table.Of(y), table.Problems())
	}
	if got := clone.Of(find(t, copied, "y")).String(); got != "float32[3 * n,2]" {
		t.Errorf("the clone has %s", got)
	}
}

func TestUpdateIsStable(t *testing.T) {
	stable := func(t *testing.T, m *graph.Model) {
		for _, o := range []facts.Options{{}, {Proven: true}, {Runtime: true}} {
			table := mustInfer(t, m, o)
			for n := range m.Graph().AllNodes() {
				if table.Update(n) {
					t.Errorf("%+v: %s (%s) changed without an edit", o, n.Path(), n.Op())
				}
			}
		}
	}
	eachCase(t, "testdata/shapes.txtar", func(t *testing.T, text string) { stable(t, modeltest.Parse(t, text)) })
	for seed := range uint64(20) {
		stable(t, randomgraph.New(seed, randomgraph.Options{}).Model)
	}
}

func TestLongChain(t *testing.T) {
	m := graph.New("chain", 21)
	v := m.Graph().AddInput("x", graph.Type{Kind: graph.TensorKind, Elem: tensorvalue.Float32})
	for range 100_000 {
		v = m.Graph().AddNode(graph.NodeSpec{Op: "Neg", Inputs: []*graph.Value{v}}).Output(0)
	}
	if o := mustInfer(t, m, facts.Options{}).Origin(v); o.Value.Name() != "x" {
		t.Errorf("got %s", o)
	}
}
