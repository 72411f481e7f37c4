package epcompat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// A targetCase is a model, with the outline of its report and some words of its first cause.
type targetCase struct {
	name    string
	option  string // K=V
	opset   int
	model   string
	want    string
	copies  int
	mention string
}

func runTargetCases(t *testing.T, target epcompat.Target, cases []targetCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if target.Options = nil; c.option != "" {
				key, value, _ := strings.Cut(c.option, "=")
				target.Options = map[string]string{key: value}
			}
			header := fmt.Sprintf(`<ir_version: 10, opset_import: ["" : %d, "local" : 1]> g `, c.opset)
			r := analyze(t, modeltest.Parse(t, header+c.model), target)
			if got := outline(r); got != c.want || len(r.Boundaries) != c.copies {
				t.Fatalf("got %s with %d copies\nwant %s with %d", got, len(r.Boundaries), c.want, c.copies)
			}
			if c.mention != "" && !strings.Contains(r.Causes[0].Message+"; "+r.Causes[0].Remedy, c.mention) {
				t.Errorf("no %q in %q or %q", c.mention, r.Causes[0].Message, r.Causes[0].Remedy)
			}
		})
	}
}

const (
	resizeModel = `(float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] s = {1,1,2,2}> { a = Relu(x) b = Resize(a, , s) y = Tanh(b) }`
	// The first dim of x is taken to a device as a number, by way of arithmetic on the host.
	shapeModel = `(float[N,4] x) => (float[N,4] y) <int64 zero = {0}> {
		a = Relu(x) s = Shape(a) n = Gather(s, zero) f = Cast<to = 1>(n) r = Sqrt(f) y = Div(a, r) }`
	int64Model = `(float[2,2] x, int64[2] s) => (float[2,2] y) {
		a = Cast<to = 7>(x) b = Expand(a, s) c = Cast<to = 1>(b) y = Relu(c) }`
)

func TestCUDA(t *testing.T) {
	runTargetCases(t, epcompat.Target{EP: "cuda", EPVersion: "1.24"}, []targetCase{
		{name: "Resize 19 has no kernel", opset: 20, model: resizeModel, want: "split/0: ep cpu ep [opset 1]", copies: 2, mention: "opset 18"},
		{name: "Resize 18 has one", opset: 18, model: resizeModel, want: "whole/0: ep ep ep"},
		{
			name: "GridSample 20", opset: 20, want: "split/0: ep cpu [opset 1]", copies: 1, mention: "opset 19",
			model: `(float[1,1,2,2] x, float[1,2,2,2] g) => (float[1,1,2,2] y) { a = Relu(x) y = GridSample(a, g) }`,
		}, {
			name: "ReduceMax 20", opset: 20, want: "split/0: ep cpu [opset 1]", copies: 1, mention: "opset 19",
			model: `(float[4] x) => (float[1] y) { a = Relu(x) y = ReduceMax(a) }`,
		}, {
			name: "Reshape and Cast 24", opset: 24, want: "split/0: ep cpu cpu ep [opset 1] [opset 1]", copies: 2, mention: "opset 23",
			model: `(float[4] x) => (float16[2,2] y) <int64[2] s = {2,2}> { a = Relu(x) b = Reshape(a, s) c = Cast<to = 10>(b) y = Tanh(c) }`,
		}, {
			name: "dynamic quantization", opset: 17, want: "split/0: ep cpu cpu ep [type 1] [no-kernel 1]", copies: 2,
			model: `(float[1,2] x) => (float[1,1] y) <int8[2,1] w = {1,2}> {
				a = Relu(x) q, s, z = DynamicQuantizeLinear(a) p = MatMulInteger(q, w, z) y = Cast<to = 1>(p) }`,
		},
		{name: "shape arithmetic is harmless", opset: 17, model: shapeModel, want: "whole/0: ep ep cpu cpu cpu ep [cpu-preferred 3]", copies: 1},
		{
			name: "a shape that the kernel wants on the host is not copied", opset: 17, want: "whole/0: ep ep",
			model: `(float[N] x, float[M] z) => (float[M] y) { s = Shape(z) y = Reshape(x, s) }`,
		}, {
			name: "real fallback drags others along", opset: 19, want: "split/0: ep cpu cpu [opset 1] [cpu-preferred 1]", copies: 1,
			model: `(float[1,1,H,W] x) => (float[1,1,H,W] y) { s = Shape(x) b = Resize(x, , , s) y = Tanh(b) }`,
		}, {
			name: "uneven pads", opset: 17, want: "all-on-cpu/0: cpu [attribute 1]", mention: "both ends",
			model: `(float[1,1,2] x, float[1,1,2] w) => (float[1,1,2] y) { y = ConvTranspose<pads = [0,1]>(x, w) }`,
		}, {
			name: "other activations", opset: 17, want: "all-on-cpu/0: cpu [attribute 1]", mention: "Tanh",
			model: `(float[2,1,1] x, float[1,1,1] w) => (float[2,1,1,1] y) { y = RNN<hidden_size = 1, activations = ["Relu"]>(x, w, w) }`,
		}, {
			name: "a CUDA graph allows no copies", option: "enable_cuda_graph=1", opset: 20, model: resizeModel,
			want: "will-not-load/0: ep cpu ep [graph-capture 0] [opset 1]", copies: 2,
		},
	})
}

func TestDirectML(t *testing.T) {
	runTargetCases(t, epcompat.Target{EP: "dml"}, []targetCase{
		{name: "Resize", opset: 19, model: resizeModel, want: "whole/0: ep ep ep"},
		{
			name: "cubic Resize", opset: 19, model: strings.Replace(resizeModel, "Resize", `Resize<mode = "cubic">`, 1),
			want: "split/0: ep cpu ep [attribute 1]", copies: 2, mention: "nearest or linear",
		}, {
			name: "Conv 22", opset: 22, want: "all-on-cpu/0: cpu [opset 1]", mention: "opset 21",
			model: `(float[1,1,2] x, float[1,1,1] w) => (float[1,1,2] y) { y = Conv(x, w) }`,
		}, {
			name: "an input that is read on the host", opset: 17, want: "whole/0: ep ep", copies: 1,
			model: `(float[4] x, int64[1] k) => (float[N] y) { a = Abs(k) y = Tile(x, a) }`,
		}, {
			name: "a type that only a newer kernel has", opset: 17, want: "all-on-cpu/0: cpu [type 1]", mention: "opset 18",
			model: `(int32[4] x) => (int32[1] y) { y = ReduceMean(x) }`,
		}, {
			name: "an ellipsis", opset: 17, want: "all-on-cpu/0: cpu [attribute 1]", mention: "ellipsis",
			model: `(float[2,2] x) => (float[2] y) { y = Einsum<equation = "...i->...">(x) }`,
		},
	})
}

func TestWebGPU(t *testing.T) {
	const convModel = `(float[1,2,3,3] x, float[2,2,1,1] w) => (float[1,2,3,3] y) { y = Conv(x, w) }`
	runTargetCases(t, epcompat.Target{EP: "webgpu"}, []targetCase{
		{name: "int64", opset: 17, model: int64Model, want: "split/0: ep cpu cpu ep [type 1] [type 1]", copies: 2, mention: "enableInt64"},
		{name: "int64 by option", option: "enableInt64=1", opset: 17, model: int64Model, want: "whole/0: ep ep ep ep"},
		{
			name: "int64 that no option cures breaks graph capture", option: "enableGraphCapture=1", opset: 17,
			model: `(float[4] x) => (int64[4] y) { a = Cast<to = 7>(x) y = Abs(a) }`,
			want:  "will-not-load/0: ep cpu [graph-capture 0] [type 1]", copies: 1,
		}, {
			name: "the second pass takes back what has a kernel", opset: 17, model: shapeModel,
			want: "whole/0: ep ep cpu cpu ep ep [cpu-preferred 2]", copies: 1,
		}, {
			name: "channels-first has no second pass", option: "preferredLayout=NCHW", opset: 17, model: shapeModel,
			want: "whole/0: ep ep cpu cpu cpu ep [cpu-preferred 3]", copies: 1,
		},
		{name: "Conv", opset: 22, model: convModel, want: "whole/0: ep"},
		{
			name: "a node named in an option", option: "forceCpuNodeNames=other\nme", opset: 17, want: "split/0: ep cpu [target 1]", copies: 1,
			model: `(float[4] x) => (float[4] y) { a = Relu(x) [me] y = Tanh(a) }`,
		}, {
			name: "an input that both sides read", opset: 17, want: "split/0: ep cpu [no-kernel 1]", copies: 1,
			model: `(float[4] x) => (float[4] a, float[4] b) { a = Relu(x) b = Hardmax(x) }`,
		},
	})
}

// The real provider gives each of these answers.
func TestOpenVINO(t *testing.T) {
	chain := func(nodes string) string { return `(float[4] x) => (float[4] y) { ` + nodes + ` }` }
	runTargetCases(t, epcompat.Target{EP: "openvino", Device: "cpu"}, []targetCase{
		{
			name: "a lone node is declined, unless it is the last", opset: 17, model: chain(`a = Relu(x) b = Hardmax(a) y = Tanh(b)`),
			want: "split/1: cpu cpu ep [no-builder 1] [small-partition 1]", copies: 1,
		}, {
			name: "a lone node that joins a later cluster makes a cycle", opset: 17, model: chain(`a = Relu(x) b = Hardmax(a) y = Add(a, b)`),
			want: "will-not-load/1: ep cpu ep [partition-cycle 0] [no-builder 1]", copies: 2,
		}, {
			name: "a tiny graph", opset: 17, model: `(float[4] x) => (int32[4] y) { a = Cast<to = 6>(x) y = Abs(a) }`,
			want: "all-on-cpu/0: cpu cpu [small-partition 2]", mention: "begins with Cast",
		}, {
			name: "a scalar", opset: 17, model: chain(`a = Relu(x) b = Exp(a) m = ReduceMean<keepdims = 0>(b) y = Mul(b, m)`),
			want: "split/2: ep ep cpu ep [rank 1]", copies: 2, mention: "keepdims",
		}, {
			name: "the result of a Conv must not leave", opset: 17, copies: 1,
			model: `(float[1,1,3] x, float[1,1,1] w) => (float[1,1,3] y) { a = Relu(x) b = Conv(a, w) c = Hardmax(b) y = Tanh(c) }`,
			want:  "split/1: cpu cpu cpu ep [no-builder 1] [small-partition 2]",
		}, {
			name: "an expanded operator next to a node on the CPU", opset: 18, model: chain(`a = Relu(x) b = Mish(a) y = Tanh(b)`), copies: 1,
			want: "split/1: cpu cpu=Softplus+Tanh+Mul ep [small-partition 1] [small-partition 1]",
		}, {
			name: "an uneven Split", opset: 18, want: "will-not-load/1: ep [shape 1]", mention: "sizes of the parts",
			model: `(float[5] x) => (float[3] a, float[2] b) { a, b = Split<num_outputs = 2>(x) }`,
		}, {
			name: "a function with the name of an operator", opset: 17, want: "will-not-load/1: ep [no-builder 1]", mention: "mistakes local::Gelu",
			model: chain(`y = local.Gelu(x)`) + `<domain: "local", opset_import: ["" : 17]> Gelu (a) => (b) { b = Relu(a) }`,
		}, {
			name: "a Loop whose body is taken too", opset: 17, want: "will-not-load/2: ep ep ep [subgraph 1]", mention: "subgraphs of Loop",
			model: `(float[4] x, int64 n, bool c) => (float[4] y) {
				y = Loop(n, c, x) <body = b (int64 i, bool go, float[4] s) => (bool more, float[4] r) { more = And(go, go) r = Tanh(s) }> }`,
		},
	})
}

func TestProviderOfAnotherRuntimeWarns(t *testing.T) {
	m := modeltest.Parse(t, `g (float[4] x) => (float[4] y) { y = Relu(x) }`)
	for version, want := range map[string]int{"": 0, "1.24": 0, "1.31": 0, "1.99": 1} {
		if r := analyze(t, m, epcompat.Target{EP: "cuda", ORTVersion: version}); len(r.Warnings) != want {
			t.Errorf("ONNX Runtime %q: warnings %q", version, r.Warnings)
		}
	}
}
