package openvino_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func onNPU(t *testing.T, soc, text string) *epcompat.Report {
	t.Helper()
	r, err := epcompat.Analyze(modeltest.Parse(t, text), epcompat.Target{EP: "openvino", SoC: soc}, epcompat.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// The answers are those of tools/intel/npu_judge.py.
func TestWhatTheNPUsCompilerFailsOn(t *testing.T) {
	const (
		selected = `g (float[8,4] x, float[8] m) => (y) <int64[1] z = {0}> { n = NonZero(m)  i = Squeeze(n, z)  g = Gather(x, i)  `
		shuffle  = `[1,8,4,4] x) => (y) <int64[5] a = {1,2,4,4,4}, int64[4] b = {1,8,4,4}> { r = Reshape(x, a)  t = Transpose<perm=[0,2,1,3,4]>(r)  y = Reshape(t, b) }`
		gram     = ` x) => (y) { t = Transpose<perm=[0,2,1]>(x)  y = MatMul(x, t) }`
		pool     = ` x) => (y) { y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2]>(x) }`
		grid     = `}, uint16 z = {65535}> { a = Tanh(x)  q = QuantizeLinear(a, s, z)  d = DequantizeLinear(q, s, z)  y = Softmax(d) }`
		wide     = `[1,4,6,6] x) => (y) <float s = {0.01}, float t = {0.02}, uint16 z = {32768}> { `
		images   = `[8,4,4,4] x, float[8] m, float[4,4,1,1] w) => (y) <int64[1] z = {0}> { n = NonZero(m)  i = Squeeze(n, z)  g = Gather(x, i)  y = Conv(g, w) }`
		pooled   = `g (float[1,8,8,8] x) => (y) <int64[6] s = {1,4,2,4,2,8}, int64[2] a = {2,4}, int64[2] b = {3,5}> { r = Reshape(x, s)  m = ReduceMax`
		branches = `If<then_branch = t () => (float[n,4] a) { a = Identity(x) }, else_branch = e () => (float[n,4] b) { b = `
		add      = `r = Add(d, d)  q = QuantizeLinear(r, t, z)  y = DequantizeLinear(q, t, z) }`
	)
	for text, want := range map[string]string{
		selected + `y = Mul(g, g) }`:            "",
		selected + `y = ReduceSum(g, z) }`:      "data-dependent-shape",
		selected + `y = Concat<axis=0>(g, x) }`: "data-dependent-shape",
		selected + `y = Sigmoid(g) }`:           "",
		selected + `y = Softmax(g) }`:           "",
		selected + `t = Transpose(g)  w = MatMul(x, t)  p = Softmax(w)  y = MatMul(p, g) }`: "data-dependent-shape",
		selected + `y = Erf(g) }`:            "data-dependent-shape",
		selected + `y = ArgMax<axis=1>(g) }`: "",
		selected + `y = ArgMax<axis=0>(g) }`: "data-dependent-shape",
		`g (float` + images:                  "",
		`g (float` + strings.NewReplacer("8,4,4,4", "8,4,4", "1,1]", "1]").Replace(images):                                                                  "data-dependent-shape",
		`g (float[1,8,4] b, float[1,1,8] s) => (y) <int64[1] most = {4}> { r = Relu(s)  k = NonMaxSuppression(b, r, most)  f = Cast<to=1>(k)  y = Erf(f) }`: "",
		pooled + `<keepdims=0>(r, a)  y = Flatten(m) }`:                                                                                                     "scattered-axes",
		pooled + `<keepdims=1>(r, a)  y = Flatten(m) }`:                                                                                                     "",
		pooled + `<keepdims=0>(r, b)  y = Flatten(m) }`:                                                                                                     "",
		`g (float[n,4] x, bool[1] c) => (y) { r = Neg(x)  y = ` + branches + `Identity(r) }>(c) }`:                                                          "",
		`g (float[n,4] x, bool[1] c) => (y) { r = Neg(x)  y = ` + branches + `Relu(r) }>(c) }`:                                                              "subgraph",
		`g (float[n,4] x) => (y) <int64[1] k = {1}> { s = Shape<end=1>(x)  c = Equal(s, k)  y = ` + branches + `Relu(x) }>(c) }`:                            "",
		`g (uint8` + shuffle:                                         "type",
		`g (float` + shuffle:                                         "",
		`g (float[4,5,16]` + gram:                                    "own-transpose",
		`g (float[3,5,16]` + gram:                                    "",
		`g (float[4,16,10]` + gram:                                   "",
		`g (float[1,16,3,3]` + pool:                                  "pool-all-border",
		`g (float[1,16,4,4]` + pool:                                  "",
		`g (float[1,4,8] x) => (y) <float s = {5.192376e33` + grid:   "grid-overflow",
		`g (float[1,4,8] x) => (y) <float s = {5.19e33` + grid:       "",
		`g (uint16` + wide + `d = DequantizeLinear(x, s, z)  ` + add: "quantization",
		`g (float` + wide + `p = QuantizeLinear(x, s, z)  d = DequantizeLinear(p, s, z)  ` + add: "",
		`g (float[8,4] x, int64[2] s) => (y) { r = Relu(x)  y = Reshape(r, s) }`:                 "constant-input",
		`g (float[n,4] x, float[1,4] k) => (y) { s = Shape(x)  y = Expand(k, s) }`:               "",
		`g (float[2,2,2,2,2,2] x) => (y) { y = Relu(x) }`:                                        "rank",
		`g (float[2,2,2,2,2] x) => (y) { y = Relu(x) }`:                                          "",
	} {
		r := onNPU(t, "", text)
		got, verdict := "", epcompat.Whole
		if len(r.Hazards) > 0 {
			got, verdict = r.Hazards[0].Code, epcompat.AllOnCPU
		}
		if got != want || r.Verdict() != verdict || r.Loads != epcompat.Yes {
			t.Errorf("%s\ngot %s with the hazard %q, want %q", text, r.Verdict(), got, want)
		}
	}
}

func TestAConstantOutputFailsTheLoad(t *testing.T) {
	r := onNPU(t, "", `g (float[2,4] x) => (y, int64[2] size) { y = Relu(x)  size = Shape(x) }`)
	if r.Verdict() != epcompat.WillNotLoad || r.Causes[0].Code != "graph-io" {
		t.Errorf("got %s, for %+v", r.Verdict(), r.Causes)
	}
}

func TestAWindowOfFourAxesFailsTheLoad(t *testing.T) {
	r := onNPU(t, "", `g (float[1,2,4,4,4,4] x) => (y) { y = MaxPool<kernel_shape=[2,2,2,2]>(x) }`)
	if r.Verdict() != epcompat.WillNotLoad || r.Causes[0].Code != "rank" {
		t.Errorf("got %s, for %+v", r.Verdict(), r.Causes)
	}
}

func TestPlatformsDiffer(t *testing.T) {
	for soc, want := range map[string]int{"3720": 0, "4000": 0, "5010": 0, "5020": 1} {
		r := onNPU(t, soc, `g (float[2,5,16] x) => (y) { t = Transpose<perm=[0,2,1]>(x)  y = MatMul(x, t) }`)
		if len(r.Hazards) != want {
			t.Errorf("%s has the hazards %+v, want %d", soc, r.Hazards, want)
		}
	}
}

func TestPartitionsBeforeAFailureStayOnTheNPU(t *testing.T) {
	r := onNPU(t, "", `g (float[1,16,2,2] x) => (y) {
		a = Neg(x)  b = Abs(a)  c = Hardmax(b)  d = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(c)  e = Neg(d)  f = Hardmax(e)  g = Neg(f)  y = Abs(g) }`)
	var places []string
	for _, n := range r.Nodes {
		places = append(places, n.EP)
	}
	if got, want := strings.Join(places, " "), "openvino openvino cpu cpu cpu cpu cpu cpu"; got != want || r.Partitions != 1 {
		t.Errorf("got %s in %d partitions, want %s", got, r.Partitions, want)
	}
}

func TestChipsHaveTheNamesThatUsersKnow(t *testing.T) {
	const relu = `g (float[4] x) => (y) { y = Relu(x) }`
	for name, want := range map[string]string{"": "4000", "meteor lake": "3720", "ArrowLake": "ArrowLake", "PTL": "5010", "6010": "6010"} {
		if got := onNPU(t, name, relu).Target.SoC; got != want {
			t.Errorf("%q is %s, want %s", name, got, want)
		}
	}
	r := onNPU(t, "v73", relu)
	if !slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, "v73 is a chip of qnn") }) {
		t.Errorf("another provider's chip gives %q", r.Warnings)
	}
}
