package epcompat_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

var qnn = epcompat.Target{EP: "qnn"}

func analyze(t testing.TB, m *graph.Model, target epcompat.Target) *epcompat.Report {
	t.Helper()
	r, err := epcompat.Analyze(m, target, epcompat.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// outline gives the verdict, the partitions, each node's placement and the codes of the causes.
func outline(r *epcompat.Report) string {
	words := []string{fmt.Sprintf("%s/%d:", r.Verdict(), r.Partitions)}
	for _, n := range r.Nodes {
		words = append(words, strings.TrimSuffix(string(n.Placement)+"="+strings.Join(n.Becomes, "+"), "="))
	}
	for _, c := range r.Causes {
		words = append(words, fmt.Sprintf("[%s %d]", c.Code, len(c.Nodes)))
	}
	return strings.Join(words, " ")
}

func TestReports(t *testing.T) {
	for _, c := range []struct{ name, model, want, mention string }{
		{
			"a refused node splits a chain",
			`g (float[1,8] x) => (float[1,8] y) { a = Relu(x) b = Erf(a) y = Tanh(b) }`,
			"split/2: ep cpu ep [no-builder 1]", "Erf",
		}, {
			"the remedy names the rule that suits the node",
			`g (float[1,1,6,6] x) => (float[1,1,4,4] y) { y = MaxPool<kernel_shape = [2,2], dilations = [2,2]>(x) }`,
			"all-on-cpu/0: cpu [attribute 1]", "slice",
		}, {
			"a partition need not be connected",
			`g (float[8] x) => (float[8] a, float[8] b, float[8] c) { a = Relu(x) b = Erf(x) c = Tanh(x) }`,
			"split/1: ep cpu ep [no-builder 1]", "Erf",
		}, {
			"the runtime folds and fuses first",
			`g (float[1,2] x) => (float[1,2] y) <float[2,2] w = {1,2,3,4}, float[2] c = {1,2}> { e = Erf(c) p = MatMul(x, w) s = Add(p, e) y = Identity(s) }`,
			"whole/1: removed ep=Gemm ep=Gemm removed", "",
		}, {
			"boundary quantization is by design",
			`g (float[1,8] x) => (float[1,8] y) <float s = {0.1}, uint8 z = {0}> {
				q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) a = Add(d, d) r = QuantizeLinear(a, s, z) y = DequantizeLinear(r, s, z) }`,
			"whole/1: cpu ep ep ep cpu [graph-io 1] [graph-io 1]", "",
		}, {
			"all dynamic dims are one cause",
			`g (float[n,8] x, float[?,8] "odd name") => (float[n,8] y) { a = Relu(x) y = Add(a, "odd name") }`,
			"all-on-cpu/0: cpu cpu [dynamic-shape 2]", "--dim n=N --shape 'odd name=N,8'",
		}, {
			"what fixed dims would fold is blamed on them",
			`g (float[n] x) => (int64[n] y) <int64 zero = {0}, int64 one = {1}> { size = Size(x) y = Range(zero, size, one) }`,
			"all-on-cpu/0: cpu cpu [dynamic-shape 2]", "--dim n=N",
		}, {
			"a refusal that fails the load is one cause",
			`g (float[1,2,4,4,4] x, float[1,2,2,2,3] grid) => (float[1,2,2,2,2] y) { y = GridSample(x, grid) }`,
			"will-not-load/2: cpu [rank 1]", "channels-last",
		}, {
			"a data-dependent shape is traced to its origin",
			`g (float[8] x) => (float[1,?] y) { a = Relu(x) i = NonZero(a) f = Cast<to = 1>(i) y = Tanh(f) }`,
			"split/1: ep cpu cpu cpu [data-dependent-shape 3]", "NonZero",
		}, {
			"a gap in the runtime's inference is told apart",
			`<ir_version: 8, opset_import: ["" : 14]> g (float[8] x, float[8] w) => (float[8] y) { c = LessOrEqual(x, w) p = Where(c, x, w) y = Relu(p) }`,
			"all-on-cpu/0: cpu cpu cpu [shape-inference-gap 3]", "LessOrEqual at opset 14",
		}, {
			"a gap that a fixed batch would close is put down to the batch",
			`g (float[batch,8] x) => (y) <int64 zero = {0}, int64 one = {1}> { s = Shape(x) n = Gather(s, one) r = Range(zero, n, one) y = Abs(r) }`,
			"split/1: cpu ep cpu cpu [dynamic-shape 3]", "--dim batch=N",
		}, {
			"a double at the edge of a partition is fatal",
			`g (float[8] x) => (double[8] y) { d = Cast<to = 11>(x) y = Mul(d, d) }`,
			"will-not-load/1: ep ep [type 1]", "float64",
		}, {
			"an invalid model does not load",
			`g (float[8] x) => (float[8] y) { y = Add(x, ghost) }`,
			"will-not-load/0: unknown [invalid-model 1]", "ghost",
		}, {
			"a custom operator is unknown",
			`<ir_version: 8, opset_import: ["" : 17, "mine" : 1]> g (float[8] x) => (float[8] y) { a = Relu(x) y = mine.Op(a) }`,
			"undecided/1: ep unknown [custom-op 1]", "mine::Op",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := modeltest.Parse(t, c.model)
			before := modeltest.Text(t, m)
			r := analyze(t, m, qnn)
			if got := outline(r); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if c.mention != "" && len(r.Causes) > 0 && !strings.Contains(r.Causes[0].Message+r.Causes[0].Remedy, c.mention) {
				t.Errorf("no %q in %+v", c.mention, r.Causes[0])
			}
			if modeltest.Text(t, m) != before {
				t.Error("the model changed")
			}
		})
	}
}

func TestCoverageAndCosts(t *testing.T) {
	r := analyze(t, modeltest.Parse(t, `g (float[2,4] x, float[4,12] v, float[12,1] w) => (float[2,1] y) {
		a = MatMul(x, v) b = Gemm<alpha = 2.0>(a, w) y = Relu(b) }`), qnn)
	if got, want := r.Coverage(), (epcompat.Coverage{Nodes: 2.0 / 3, MACs: 96.0 / 120, MACsKnown: true}); got != want {
		t.Errorf("coverage %+v, want %+v", got, want)
	}
	if c := r.Causes[0]; c.MACs != 24 || c.PartitionsLost != 1 {
		t.Errorf("cause %+v", c)
	}
	if b := r.Boundaries; len(b) != 2 || b[0].Bytes != 96 || !b[0].ToCPU || b[1].Bytes != 8 || b[1].ToCPU {
		t.Errorf("boundaries %+v", b)
	}
}

func TestSharedWorkChangesNoAnswer(t *testing.T) {
	m := modeltest.Open(t, "../testdata/models/classifier.onnx")
	targets := []epcompat.Target{qnn, {EP: "cpu"}, {EP: "qnn", SoC: "SM8650"}}
	reports, err := epcompat.AnalyzeAll(m, targets, epcompat.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, target := range targets {
		if alone := analyze(t, m, target); !reflect.DeepEqual(alone, reports[i]) {
			t.Errorf("%s: %s alone, %s together", target, outline(alone), outline(reports[i]))
		}
	}
}

func TestParseTargets(t *testing.T) {
	for list, want := range map[string]string{
		" QNN:npu ;; DirectML;qnn;cpu": "[qnn:npu dml cpu] 0",
		"QNNExecutionProvider+dml,ov":  "[qnn+dml openvino] 1",
	} {
		targets, warnings, err := epcompat.ParseTargets(list)
		if got := fmt.Sprint(targets, len(warnings)); err != nil || got != want {
			t.Errorf("%q gives %s, %v", list, got, err)
		}
	}
	for list, mention := range map[string]string{"qnm": "qnn", "cuda:npu": "gpu", "qnn+": "dml"} {
		if _, _, err := epcompat.ParseTargets(list); !errors.Is(err, epcompat.ErrName) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%q gives %v", list, err)
		}
	}
}

func FuzzParseTargets(f *testing.F) {
	f.Add("qnn:npu+dml; all,ov")
	f.Fuzz(func(t *testing.T, list string) {
		targets, _, _ := epcompat.ParseTargets(list)
		for _, target := range targets {
			if again, _, err := epcompat.ParseTargets(target.String()); err != nil || !reflect.DeepEqual(again, []epcompat.Target{target}) {
				t.Errorf("%s reads back as %v, %v", target, again, err)
			}
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	for _, name := range []string{"resnet50-fp32", "minilm-fp32", "swin_t-dynbatch", "piper-ljspeech"} {
		b.Run(name, func(b *testing.B) {
			m := modeltest.Open(b, testenv.Shared(b, "corpus", "models", name+".onnx"))
			for b.Loop() {
				analyze(b, m, qnn)
			}
		})
	}
}

func TestSkipRemediesChangesNothingElse(t *testing.T) {
	m := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { y = Softsign(x) }`)
	target := epcompat.Target{EP: "nnapi"}
	want := analyze(t, m, target)
	if len(want.Causes) != 1 || !strings.Contains(want.Causes[0].Remedy, "onnxtool fit") {
		t.Fatalf("the causes are %+v", want.Causes)
	}
	if a := want.Causes[0].Advice; a.Rule != "expand-activation" || a.Allow != "" || a.String() != want.Causes[0].Remedy {
		t.Errorf("the advice is %#v", a)
	}
	want.Causes[0].Remedy, want.Causes[0].Advice = "", epcompat.Advice{}
	if got, err := epcompat.Analyze(m, target, epcompat.Options{SkipRemedies: true}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

// The race detector is the judge here: both targets compute folded weights while each edits its own model.
func TestSharedWorkFoldsWeightsForAllTargets(t *testing.T) {
	m := modeltest.Parse(t, `g (float[1,300,4,4] x) => (float[1,300,4,4] y) <int64[1] size = {300}> {
		scale = ConstantOfShape<value = float[1] {0.5}>(size)
		zero = ConstantOfShape<value = uint8[1] {0}>(size)
		pooled = MaxPool<kernel_shape = [1, 1]>(x)
		q = QuantizeLinear(pooled, scale, zero)
		y = DequantizeLinear(q, scale, zero)
	}`)
	targets := slices.Repeat([]epcompat.Target{{EP: "nnapi"}, {EP: "xnnpack"}, {EP: "tensorrt"}}, 4)
	reports, err := epcompat.AnalyzeAll(m, targets, epcompat.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range reports {
		if alone := analyze(t, m, targets[i]); !reflect.DeepEqual(r, alone) {
			t.Errorf("%v gives %+v among others, and %+v alone", targets[i], r, alone)
		}
	}
}
