package culprit_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live/internal/culprit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const elements = 256

// A bench runs models on the CPU, and notes what that takes.
type bench struct {
	culprit.Models
	sample      culprit.Sample
	sines, most int // the Sin nodes that were run, and the most values that one run gave
	// standIn, if not nil, edits a part of the second model as a provider might.
	standIn func(m *graph.Model, values []string)
}

func newBench(t *testing.T, a, b string) *bench {
	t.Helper()
	r := session.Runtime{Runtime: orttest.Runtime(t)}
	h := &bench{Models: culprit.Models{A: modeltest.Parse(t, a), B: modeltest.Parse(t, b), Scratch: t.TempDir()}}
	h.Outputs = []culprit.Pair{{A: h.A.Graph().Outputs()[0], B: h.B.Graph().Outputs()[0]}}
	h.Load = func(ctx context.Context, m *graph.Model, values []*graph.Value, second bool) (culprit.Session, error) {
		m, names := m.Clone(), query.Names(values)
		if second && h.standIn != nil {
			h.standIn(m, names)
		}
		for _, name := range names {
			if v := m.Graph().Value(name); !v.IsOutput() {
				m.Graph().AddOutput(v)
			}
		}
		var loaded *ort.Session
		err := r.Stage(m, func(file ort.Model) (err error) {
			loaded, err = r.Load(ctx, file, ort.Options{Level: ort.LevelNone})
			return err
		})
		return culprit.Session{Close: func() { loaded.Close() }, Run: func(ctx context.Context, inputs culprit.Values) (culprit.Values, error) {
			h.sines, h.most = h.sines+len(query.Nodes(m, func(n *graph.Node) bool { return n.Is("Sin") })), max(h.most, len(names))
			list, err := loaded.Run(ctx, inputs, names...)
			results := culprit.Values{}
			for i, v := range list {
				results[names[i]] = v
			}
			return results, err
		}}, err
	}
	return h
}

func (h *bench) examine(t *testing.T) []culprit.Finding {
	t.Helper()
	numbers := make([]float32, elements)
	for i := range numbers {
		numbers[i] = float32(math.Sin(float64(i * i)))
	}
	inputs := culprit.Values{"x": {Kind: ort.Tensor, Tensor: tensorvalue.Vector(numbers...)}}
	run := func(m *graph.Model) culprit.Values {
		s, err := h.Load(t.Context(), m, m.Graph().Outputs(), m == h.B)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		results, err := s.Run(t.Context(), inputs)
		if err != nil {
			t.Fatal(err)
		}
		return results
	}
	h.sample = culprit.Sample{InputsA: inputs, InputsB: inputs, Want: run(h.A), Got: run(h.B)}
	h.sines, h.most = 0, 0
	findings, err := culprit.Examine(t.Context(), h.Models, h.sample, 8)
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func worst(findings []culprit.Finding) culprit.Finding {
	return slices.MaxFunc(findings, func(f, g culprit.Finding) int { return int(math.Copysign(1, f.Share-g.Share)) })
}

func model(body string) string {
	return fmt.Sprintf(`<ir_version: 10, opset_import: ["" : 21]> g (float[%d] x) => (float[%[1]d] y)
		<float fine = {0.02}, float coarse = {0.9}, int8 zero = {0}, float half = {0.5}, int64 first = {0}> { %s }`, elements, body)
}

func TestStagesBoundMemoryAndChangeNothing(t *testing.T) {
	const depth = 10
	// A shape, a sequence and a value that only the first model has cross the stages too.
	const head, tail = "size = Shape(x) list = SequenceConstruct(x) s0 = Neg(x) ", "e = SequenceAt(list, first) z = Sum(s10, e, late) y = Reshape(z, size)"
	a, b := head+"early = Cos(s0) late = Mul(early, half) ", head+"other = Cos(s0) late = Mul(other, half) "
	for i := range depth {
		step := map[bool]string{true: "coarse", false: "fine"}[i == 6]
		a += fmt.Sprintf("m%[1]d = Sin(s%[1]d) h%[1]d = Mul(m%[1]d, fine) s%[2]d = Sub(s%[1]d, h%[1]d) ", i, i+1)
		b += fmt.Sprintf("m%[1]d = Sin(s%[1]d) q%[1]d = QuantizeLinear(m%[1]d, %[3]s, zero) r%[1]d = DequantizeLinear(q%[1]d, %[3]s, zero) "+
			"k%[1]d = Mul(r%[1]d, fine) s%[2]d = Sub(s%[1]d, k%[1]d) ", i, i+1, step)
	}
	whole := newBench(t, model(a+tail), model(b+tail))
	want := whole.examine(t)
	for _, values := range []int64{1, 3} {
		staged := newBench(t, model(a+tail), model(b+tail))
		staged.StageBytes = values * 4 * elements
		got := staged.examine(t)
		if staged.most > int(values)+3 || whole.most < 2*depth || staged.sines > 8*depth {
			t.Errorf("%d values at once, against %d; %d of %d nodes", staged.most, whole.most, staged.sines, depth)
		}
		if !slices.EqualFunc(got, want, func(f, g culprit.Finding) bool { return f.A.Name() == g.A.Name() && math.Abs(f.Share-g.Share) < 0.01 }) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
	if len(want) < 2*depth || worst(want).A.Name() != "m6" || !worst(want).Confirmed {
		t.Errorf("%+v", want)
	}
}

func TestFaultThatVanishesWhenValuesAreShown(t *testing.T) {
	// This provider's compiler fuses a Mul into a Softmax, wrongly, unless the product is an output.
	text := model("a = Sin(x) scaled = Mul(a, half) weights = Softmax(scaled) y = Sin(weights)")
	h := newBench(t, text, text)
	h.Fused = func(*graph.Value) bool { return false }
	h.standIn = func(m *graph.Model, values []string) {
		if !slices.Contains(values, "scaled") {
			m.Graph().Value("scaled").Producer().SetOp("", "Div")
		}
	}
	if f := worst(h.examine(t)); f.A.Name() != "weights" || f.Share < 0.9 || h.sines > 8*2 {
		t.Errorf("%s: %+v after %d nodes", f.A, f, h.sines)
	}
}
