package facts_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// ONNX 1.23 infers another shape than ONNX Runtime 1.29 computes for each y, and the same for each z.
func TestDisputed(t *testing.T) {
	const header = `<ir_version: 10, opset_import: ["" : 19, "local" : 1]>
		g (float[1,1,10] x, float[1,12,1] signal, float[2,1,10] two, bool c) => (float[] y, float[] z)
		<float[3] odd = {1, 1, 0.7}, float[3] even = {1, 1, 1.5}, float[1,1,3] w = {1, 2, 3}, int64[0] none = {}, int64[1] zero = {0}, int64[1] last = {2147483647},
		 int64[1] back = {-1}, int64 four = {4}, float tenth = {0.1}, float end = {1.1}, float one = {1}, float three = {3}> `
	const ceil = "MaxPool<kernel_shape=[1], strides=[4], ceil_mode=1>"
	for _, body := range []string{
		"{ p = " + ceil + "(x)  y = Relu(p)  z = MaxPool<kernel_shape=[3], strides=[4], ceil_mode=1>(x) }",
		`{ y = MaxPool<kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER">(x)  z = MaxPool<kernel_shape=[2], auto_pad="SAME_UPPER">(x) }`,
		"{ y = ConvTranspose<output_shape=[9]>(x, w)  z = ConvTranspose<output_shape=[12]>(x, w) }",
		"{ y = Resize(x, , odd)  z = Resize(x, , even) }",
		"{ y = Range(tenth, end, tenth)  z = Range(one, three, one) }",
		"{ y = Slice(two, back, last, zero, back)  z = Slice(two, back, zero, zero, back) }",
		"{ y = Squeeze(x, none)  z = Squeeze(x) }",
		"{ y = STFT(signal, four, , four)  z = STFT<onesided=1>(signal, four, , four) }",
		`{ y = Einsum<equation="ijk,ijk->i">(x, two)  z = Einsum<equation="ijk,ijk->i">(two, x) }`,
		"{ p = " + ceil + "(x)  z = Relu(x)  y = If(c) <then_branch = a () => (float[] q) { q = Relu(p) }, else_branch = b () => (float[] r) { r = Relu(x) }> }",
		`{ y = local.Pool(x)  z = Relu(x) } <domain: "local", opset_import: ["" : 19]> Pool (a) => (b) { b = ` + ceil + "(a) }",
	} {
		m := modeltest.Parse(t, header+body)
		table, err := facts.Infer(m, facts.Options{Proven: true})
		if err != nil {
			t.Fatal(err)
		}
		disputed := table.Disputed()
		if got := []bool{disputed[m.Graph().Value("y")], disputed[m.Graph().Value("z")]}; !slices.Equal(got, []bool{true, false}) {
			t.Errorf("y and z are disputed: %v, in %s", got, strings.TrimSpace(body))
		}
	}
}
