package builders_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// The provider declares each output of a partition to Core ML, and fails on one that has no shape.
func TestCoreMLNeedsTheRankOfOutputs(t *testing.T) {
	for text, want := range map[string]epcompat.Verdict{
		`g (float[1,1,T] x) => (y) { r = Relu(x)  s = Squeeze(r)  y = Sigmoid(s) }`:                       epcompat.WillNotLoad,
		`g (float[1,1,T] x) => (y) { r = Relu(x)  y = Squeeze(r) }`:                                       epcompat.WillNotLoad,
		`g (float[1,1,T] x) => (y) <int64[1] a = {0}> { r = Relu(x)  s = Squeeze(r, a)  y = Sigmoid(s) }`: epcompat.Whole,
		`g (float[1,1,4] x) => (y) { r = Relu(x)  s = Squeeze(r)  y = Sigmoid(s) }`:                       epcompat.Whole,
	} {
		for _, format := range []string{"NeuralNetwork", "MLProgram"} {
			target := epcompat.Target{EP: "coreml", Options: map[string]string{"ModelFormat": format}}
			r, err := epcompat.Analyze(modeltest.Parse(t, text), target, epcompat.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if r.Verdict() != want {
				t.Errorf("%s as %s: %s, for %+v", text, format, r.Verdict(), r.Causes)
			}
		}
	}
}

func TestCoreMLSeesNoAxesInRawData(t *testing.T) {
	stored, err := modeltest.Parse(t, `g (float[2,4] x) => (float[2,1] y) <int64[1] a = {1}> { y = ReduceMean<noop_with_empty_axes = 1>(x, a) }`).Proto()
	if err != nil {
		t.Fatal(err)
	}
	for raw, want := range map[bool]epcompat.Verdict{true: epcompat.AllOnCPU, false: epcompat.Whole} {
		axes := stored.GetGraph().GetInitializer()[0]
		if axes.RawData, axes.Int64Data = nil, []int64{1}; raw {
			axes.RawData, axes.Int64Data = []byte{1, 0, 0, 0, 0, 0, 0, 0}, nil
		}
		m, err := graph.FromProto(stored)
		if err != nil {
			t.Fatal(err)
		}
		if r, err := epcompat.Analyze(m, epcompat.Target{EP: "coreml"}, epcompat.Options{}); err != nil || r.Verdict() != want {
			t.Errorf("with raw data %t: %+v, %v", raw, r, err)
		}
	}
}

func TestHazardsOfBuilders(t *testing.T) {
	program := epcompat.Target{EP: "coreml", Options: map[string]string{"ModelFormat": "MLProgram"}}
	for _, c := range []struct {
		target      epcompat.Target
		node, codes string
	}{
		{program, `y = ConvTranspose(x, w)`, "unstated-pads"},
		{program, `y = ConvTranspose<pads = [0,0]>(x, w)`, ""},
		{program, `y = ConvTranspose<auto_pad = "VALID">(x, w)`, ""},
		{epcompat.Target{EP: "tensorrt"}, `q = QuantizeLinear(x, s, u)  y = DequantizeLinear(q, s, u)`, "uint8-as-int8"},
		{epcompat.Target{EP: "tensorrt"}, `q = QuantizeLinear(x, s, i)  y = DequantizeLinear(q, s, i)`, ""},
	} {
		m := modeltest.Parse(t, `g (float[1,1,4] x) => (y) <float[1,1,1] w = {2}, float s = {0.5}, uint8 u = {0}, int8 i = {0}> { `+c.node+` }`)
		r, err := epcompat.Analyze(m, c.target, epcompat.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var codes string
		for _, hazard := range r.Hazards {
			codes += hazard.Code
		}
		if r.Verdict() != epcompat.Whole || codes != c.codes {
			t.Errorf("%s on %s: %s, with the hazards %q", c.node, c.target, r.Verdict(), codes)
		}
	}
}
