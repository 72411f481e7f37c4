package fit_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

var (
	graphs     = flag.Uint64("graphs", 120, "how many random graphs to put through every rewrite")
	firstGraph = flag.Uint64("first-graph", 0, "the seed of the first of them")
)

// A rewrite returns a changed copy of a subject's model, or nil if it rightly declines.
type rewrite struct {
	name   string
	change func(*testing.T, *subject) (*graph.Model, error)
}

func rewrites() []rewrite {
	return []rewrite{
		{"simplify", func(_ *testing.T, s *subject) (*graph.Model, error) { return s.simplified(nil) }},
		{"simplify-fixed", func(_ *testing.T, s *subject) (*graph.Model, error) { return s.simplified(s.fixed()) }},
		{"fit-qnn", fitted(qnn)},
		{"fit-other", fitted(epcompat.Target{EP: "coreml"}, epcompat.Target{EP: "nnapi"}, epcompat.Target{EP: "webgpu"},
			epcompat.Target{EP: "qnn", Device: "gpu"}, epcompat.Target{EP: "xnnpack"})},
		{"opset-down", atOpset(9, 11, 11, 12, 13)},
		{"opset-up", atOpset(18, 20, 21, 23)},
		{"fp16", inHalves},
		{"dynamic", madeDynamic},
		{"split-merge", splitAndMerged},
	}
}

// TestEveryRewriteKeepsResults compares each rewrite with the original in the runtime, wherever the original runs.
func TestEveryRewriteKeepsResults(t *testing.T) {
	orttest.Runtime(t)
	compared, operators := map[string]uint64{}, map[string]bool{}
	for seed := *firstGraph; seed < *firstGraph+*graphs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := newSubject(t, seed)
			if len(s.trials) == 0 {
				t.Skip("the original does not run")
			}
			for n := range s.Model.Graph().AllNodes() {
				operators[n.Op()] = true
			}
			for _, r := range rewrites() {
				t.Run(r.name, func(t *testing.T) {
					for _, kind := range s.judge(t, r) {
						compared[r.name+" "+kind]++
					}
				})
			}
		})
	}
	t.Logf("%d operators; comparisons: %v", len(operators), compared)
	if *graphs < 120 || strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		return
	}
	for _, r := range rewrites() {
		for _, kind := range []string{"ordinary", "large", "zero", "non-finite", "empty"} {
			if count := compared[r.name+" "+kind]; count < *graphs/30 && r.name+" "+kind != "dynamic empty" {
				t.Errorf("%s was compared on only %d %s inputs", r.name, count, kind)
			}
		}
	}
	if len(operators) < 100 {
		t.Errorf("only %d operators were tried", len(operators))
	}
}

type feed = map[string]*tensorvalue.Value

// A trial is a run of the original.
type trial struct {
	kind   string
	inputs feed
	want   []*tensorvalue.Value
}

type subject struct {
	*randomgraph.Case
	seed    uint64
	options randomgraph.Options
	empty   map[string]int64 // sizes with a zero among them
	trials  []trial
}

func newSubject(t *testing.T, seed uint64) *subject {
	t.Helper()
	o := randomgraph.Options{Wide: true, Steps: 2 + int(seed%4)}
	s := &subject{Case: randomgraph.New(seed, o), seed: seed, options: o}
	if ruletest.Errors(t, s.Model) != nil {
		return s
	}
	r, ordinary := s.random(), s.Inputs(0)
	s.empty = maps.Clone(s.Sizes[0])
	s.empty[oneOf(r, "batch", "batch", "height", "width")] = 0
	size, nonFinite := oneOf(r, 100, 1e5, 1e12), []float64{math.Inf(1), math.Inf(-1), math.NaN()}
	for _, trial := range []trial{
		{kind: "ordinary", inputs: ordinary},
		{kind: "resized", inputs: s.Inputs(1)},
		{kind: "large", inputs: mapped(ordinary, func(x float64) float64 { return x * size })},
		{kind: "zero", inputs: mapped(ordinary, func(float64) float64 { return 0 })},
		{kind: "non-finite", inputs: mapped(ordinary, func(x float64) float64 {
			if r.IntN(16) > 0 {
				return x
			}
			return oneOf(r, nonFinite[:2+seed%2]...)
		})},
		{kind: "empty", inputs: s.InputsAt(s.empty, 0)},
	} {
		var err error
		if trial.want, err = evaluate(t, s.Model, trial.inputs); err == nil && (trial.kind != "empty" || s.hasRightShapes(t, trial)) {
			s.trials = append(s.trials, trial)
		} else if trial.kind == "ordinary" {
			break
		}
	}
	return s
}

func (s *subject) random() *rand.Rand { return rand.New(rand.NewPCG(s.seed, 1)) }

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func mapped(inputs feed, f func(float64) float64) feed {
	result := feed{}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		numbers, _ := inputs[name].Float64s()
		for i, x := range numbers {
			numbers[i] = f(x)
		}
		result[name], _ = tensors.New(tensorvalue.Float32, inputs[name].Shape(), numbers) // the sizes agree
	}
	return result
}

func evaluate(t *testing.T, m *graph.Model, inputs feed) ([]*tensorvalue.Value, error) {
	t.Helper()
	return orttest.Try(t, modeltest.Marshal(t, m, onnxpb.Binary), inputs)
}

// fixed returns the sizes for a rewrite that fixes them: now and then the empty ones, if the original runs at those.
func (s *subject) fixed() map[string]int64 {
	if s.seed%5 == 0 && s.trials[len(s.trials)-1].kind == "empty" {
		return usedSizes(s.Model, s.empty)
	}
	return usedSizes(s.Model, s.Sizes[0])
}

func (s *subject) simplified(dims map[string]int64) (*graph.Model, error) {
	m := s.Model.Clone()
	_, err := transform.Simplify(m, transform.SimplifyOptions{Dims: dims})
	return m, err
}

func fitted(targets ...epcompat.Target) func(*testing.T, *subject) (*graph.Model, error) {
	return func(t *testing.T, s *subject) (*graph.Model, error) {
		t.Helper()
		var o fit.Options
		if s.seed%7 > 0 {
			o.Dims = s.fixed()
		}
		r, err := fit.Run(t.Context(), s.Model, oneOf(s.random(), targets...), o)
		if err != nil {
			return nil, err
		}
		for _, applied := range r.Rewrites {
			t.Log("applied", applied.Name)
		}
		return r.Model, nil
	}
}

func atOpset(versions ...int) func(*testing.T, *subject) (*graph.Model, error) {
	return func(_ *testing.T, s *subject) (*graph.Model, error) {
		m := s.Model.Clone()
		_, err := transform.ConvertOpset(m, oneOf(s.random(), versions...), transform.OpsetOptions{})
		if blocked := new(transform.BlockedError); errors.As(err, &blocked) {
			return nil, nil
		}
		return m, err
	}
}

func inHalves(_ *testing.T, s *subject) (*graph.Model, error) {
	m := s.Model.Clone()
	_, err := transform.ConvertPrecision(m, tensorvalue.Float16, transform.PrecisionOptions{})
	return m, err
}

// madeDynamic frees the batch of a model that has had its sizes folded in. That must run at another size, or be called stuck.
func madeDynamic(t *testing.T, s *subject) (*graph.Model, error) {
	t.Helper()
	m, err := s.simplified(usedSizes(s.Model, s.Sizes[0]))
	if err != nil {
		return nil, err
	}
	report, err := transform.MakeDynamic(m, []transform.DynamicAxis{{Name: "freed"}})
	if err != nil || len(report.Stuck) > 0 {
		return nil, err
	}
	sizes := maps.Clone(s.Sizes[0])
	sizes["batch"] += 2
	if _, err = evaluate(t, m, s.InputsAt(sizes, 0)); err != nil && len(report.Limits) == 0 {
		return nil, fmt.Errorf("at another size: %w\n%s", err, modeltest.Text(t, m))
	}
	return m, nil
}

// splitAndMerged cuts the model at a value, joins the halves at another opset, and extracts the original's outputs.
func splitAndMerged(_ *testing.T, s *subject) (*graph.Model, error) {
	g := s.Model.Graph()
	inner := slices.DeleteFunc(slices.Collect(g.Values()), func(v *graph.Value) bool { return v.Producer() == nil || v.IsOutput() })
	if len(inner) == 0 {
		return nil, nil
	}
	first, second, err := transform.Split(s.Model, transform.SplitOptions{At: []string{oneOf(s.random(), inner...).Name()}})
	if err != nil {
		return nil, err
	}
	if _, err := transform.ConvertOpset(second, 21, transform.OpsetOptions{}); err != nil {
		return nil, err
	}
	whole, _, err := transform.Merge(first, second, transform.MergeOptions{KeepOutputs: true})
	if err != nil {
		return nil, err
	}
	return transform.Extract(whole, transform.ExtractOptions{Outputs: query.Names(g.Outputs())})
}

// judge returns the kinds of input on which it compared a rewrite.
func (s *subject) judge(t *testing.T, r rewrite) (kinds []string) {
	t.Helper()
	after, err := r.change(t, s)
	if err != nil {
		t.Fatalf("%v\n%s", err, modeltest.Text(t, s.Model))
	}
	if after == nil {
		return nil
	}
	if findings := ruletest.Errors(t, after); findings != nil {
		t.Fatalf("the result is not valid: %v\n%s", findings, modeltest.Text(t, s.Model))
	}
	for _, trial := range s.trials {
		inputs, fits := s.feedFor(after, trial)
		if !fits {
			continue
		}
		got, err := evaluate(t, after, inputs)
		if err != nil && strings.Contains(err.Error(), "Could not find an implementation") && strings.Contains(err.Error(), "(22)") {
			return nil // the runtime lacks some versions that only added bfloat16
		}
		if err == nil {
			err = s.compare(t, trial, got, r.name == "fp16")
		}
		if err != nil {
			t.Errorf("on %s inputs of shape %v: %v\nbefore: %s\nafter: %s",
				trial.kind, trial.inputs["image"].Shape(), err, modeltest.Text(t, s.Model), modeltest.Text(t, after))
			break
		}
		kinds = append(kinds, trial.kind)
	}
	return kinds
}

// feedFor returns those of a trial's inputs that m reads, and whether they have the sizes that it was made for.
func (s *subject) feedFor(m *graph.Model, trial trial) (feed, bool) {
	inputs := feed{}
	for _, v := range query.RequiredInputs(m) {
		inputs[v.Name()] = trial.inputs[v.Name()]
		for axis, d := range v.Type().Shape {
			size, fixed := d.Size()
			if d.Name() == "freed" {
				size, fixed = s.Sizes[0]["batch"], true
			}
			if fixed && size != inputs[v.Name()].Shape()[axis] {
				return nil, false
			}
		}
	}
	return inputs, true
}

// compare allows for rounding. A difference beyond that is excused only where the original itself is unsteady.
func (s *subject) compare(t *testing.T, trial trial, got []*tensorvalue.Value, halves bool) error {
	t.Helper()
	rounding := 0x1p-22
	if halves {
		rounding = 0x1p-10
	}
	for i, want := range trial.want {
		if got[i].Type() != want.Type() || !slices.Equal(got[i].Shape(), want.Shape()) {
			return fmt.Errorf("output %d is %v %v, want %v %v", i, got[i].Type(), got[i].Shape(), want.Type(), want.Shape())
		}
		wrong := differences(got[i], want, rounding)
		if len(wrong) == 0 || s.isBeyondPromise(t, trial, halves) {
			continue
		}
		r := s.random()
		for try := 0; try < 12 && len(wrong) > 0; try++ {
			shaken, err := evaluate(t, s.Model, mapped(trial.inputs, func(x float64) float64 { return x * (1 + 8*rounding*r.NormFloat64()) }))
			if err != nil {
				return err
			}
			unsteady := differences(shaken[i], want, rounding)
			wrong = slices.DeleteFunc(wrong, func(at int) bool { return slices.Contains(unsteady, at) })
		}
		if len(wrong) > 0 {
			return fmt.Errorf("%s[%d] is %s, want %s", s.Model.Graph().Outputs()[i].Name(), wrong[0], got[i].Text(wrong[0]), want.Text(wrong[0]))
		}
	}
	return nil
}

// differences lists the elements that are further apart than some roundings of the tensor's typical number, or of their own.
func differences(got, want *tensorvalue.Value, rounding float64) (at []int) {
	x, _ := got.Float64s()
	y, _ := want.Float64s()
	tolerance, typical := min(400*rounding, 0.02), 1.0
	if sizes := slices.DeleteFunc(slices.Sorted(slices.Values(y)), func(b float64) bool { return math.IsNaN(b - b) }); len(sizes) > 0 {
		typical = max(typical, -sizes[len(sizes)/10], sizes[len(sizes)*9/10])
	}
	if !want.Type().IsFloat() {
		tolerance = 0
	}
	for i, b := range y {
		if a := x[i]; a != b && !(math.IsNaN(a) && math.IsNaN(b)) && (math.IsNaN(a-b) || math.IsInf(b, 0) || math.Abs(a-b) > tolerance*max(typical, math.Abs(b))) {
			at = append(at, i)
		}
	}
	return at
}

// isBeyondPromise reports a trial whose results no rewrite is meant to keep:
//   - ONNX gives NaN no place in an order and no integer, and the runtime's answer depends on where it lies.
//   - Nor does it fix the order of a product, which decides whether a zero comes before an overflow.
//   - The runtime's MaxPool, like Clip, turns an infinity into the last number of its type.
//   - In halves, inputs may take a value out of the range where no constant shows it.
func (s *subject) isBeyondPromise(t *testing.T, trial trial, halves bool) bool {
	t.Helper()
	values := s.allValues(t, trial)
	holds := func(v *graph.Value, f func(float64) bool) bool {
		if values[v.Name()] == nil {
			return false
		}
		numbers, _ := values[v.Name()].Float64s()
		return slices.ContainsFunc(numbers, f)
	}
	overflows := func(v *graph.Value, limit float64) bool {
		return halves && holds(v, func(x float64) bool { return math.Abs(x) > limit && (trial.kind == "large" || !math.IsInf(x, 0)) })
	}
	for n := range s.Model.Graph().Nodes() {
		x, y := n.Input(0), n.Output(0)
		switch {
		case n.Is("ArgMax", "ArgMin", "TopK", "Hardmax", "MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin", "QuantizeLinear") && holds(x, math.IsNaN),
			n.Is("Exp", "Sinh", "Cosh", "Tan", "Pow", "ReduceProd", "ReduceSumSquare", "Einsum", "MatMul") && overflows(y, 65504),
			n.Attr("reduction") != nil && slices.Contains([]string{"max", "min"}, n.Attr("reduction").Text()) && holds(x, math.IsNaN),
			n.Is("ReduceProd") && holds(x, func(x float64) bool { return x == 0 }) && holds(x, func(x float64) bool { return math.Abs(x) > 1e4 && !math.IsInf(x, 0) }),
			n.Is("Attention") && overflows(x, 64),
			(n.Is("MaxPool") || n.Is("Clip") && halves) && holds(y, func(x float64) bool { return math.Abs(x) == math.MaxFloat32 }):
			return true
		}
	}
	return slices.ContainsFunc(s.Model.Graph().Inputs(), func(v *graph.Value) bool { return overflows(v, 65504) })
}

// allValues runs the original with every value as an output.
func (s *subject) allValues(t *testing.T, trial trial) feed {
	t.Helper()
	o := s.options
	o.ExposeAll = true
	m, values := randomgraph.New(s.seed, o).Model, maps.Clone(trial.inputs)
	for i, value := range orttest.Run(t, modeltest.Marshal(t, m, onnxpb.Binary), trial.inputs) {
		values[m.Graph().Outputs()[i].Name()] = value
	}
	return values
}

// hasRightShapes reports whether the runtime follows ONNX on an empty input. It ignores a reduction's negative axes there, for one.
func (s *subject) hasRightShapes(t *testing.T, trial trial) bool {
	t.Helper()
	table, err := facts.Infer(s.Model, facts.Options{Dims: usedSizes(s.Model, s.empty)})
	if err != nil {
		t.Fatal(err)
	}
	values := s.allValues(t, trial)
	for v := range s.Model.Graph().Values() {
		if shape, known := table.TypeOf(v).Static(); values[v.Name()] != nil && (!known || !slices.Equal(shape, values[v.Name()].Shape())) {
			return false
		}
	}
	return len(table.Problems()) == 0
}
