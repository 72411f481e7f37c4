package profile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// claim returns a line for each decision on a model.
func claim(t *testing.T, target *Target, model string) string {
	t.Helper()
	m := modeltest.Parse(t, model)
	table, err := facts.Infer(m, facts.Options{Runtime: true})
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, d := range target.Claim(m.Graph(), table, nil) {
		line := fmt.Sprint(d.Main.Op(), "/", len(d.Nodes), " ", [...]string{"unknown", "accepted", "refused"}[d.Verdict])
		for _, r := range append(d.Hazards, d.Reason) {
			line += " " + r.Code + " " + r.Message + " " + r.Remedy
		}
		if d.Fatal != nil {
			line += " fatal: " + d.Fatal.Message
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

func TestRules(t *testing.T) {
	const model = `g (float[N,2,3] x, int64[1] pads) => (y) <float[3] w = {1, 2, 3}> { y = LayerNormalization <epsilon = 0.1> (x, w) }`
	for rule, want := range map[string]string{
		`{}`:                                         "accepted",
		`{"tensors": {"static": true}}`:              "refused dynamic-shape input 0 has no fixed shape",
		`{"inputs": {"0": {"rank": "0-2"}}}`:         "refused rank input 0 has rank 3; at most 2",
		`{"inputs": {"*": {"constant": true}}}`:      "refused constant-input input 0 must be constant",
		`{"inputs": {"2": {"absent": false}}}`:       "refused arity input 2 must be given",
		`{"inputs": {"1": {"values": {"max": 2}}}}`:  "refused input-value input 1 holds 3; its elements must be at most 2",
		`{"outputs": {"0": {"edge": false}}}`:        "refused graph-io output 0 is an output of the graph",
		`{"input_count": "3+", "remedy": "add one"}`: "refused arity has 2 inputs; the provider takes 3+ add one",
		`{"types": {"T": "float16|quint8"}}`:         "refused type input 0 is float32; the provider takes float16 or quint8",
		`{"attributes": {"epsilon": [0.1]}}`:         "accepted",
		`{"attributes": {"axis": [1, 2]}}`:           "refused attribute axis is -1; it must be 1 or 2",
		`{"quantized": true}`:                        "refused quantization is taken only between DequantizeLinear and QuantizeLinear",
		`{"socs": ["old+"]}`:                         "accepted",
		`{"socs": ["old"]}`:                          "refused target needs a chip of old use such a chip, as in --soc old",
		`{"options": {"level": {"min": 3}}}`:         "refused target needs the option level to be at least 3 give the provider --ep-option level=3",
		`{"ops": ["Add"]}`:                           "refused context is not Add",
		`{"not": {"input_count": "2"}}`:              "refused context is not taken with 2 inputs",
		`{"compiles": {"tensors": {"rank": "3"}}}`:   "accepted fatal: input 1 has rank 1; it must be 3",
		`{"nhwc": {"input_count": "1"}}`:             "accepted",

		`{"signatures": ["float32 int8", "float16 float32"]}`:                     "refused type input 1 is float32; the provider takes int8",
		`{"all": [{"if": {"socs": ["old"]}, "input_count": "1"}]}`:                "accepted",
		`{"any": [{"types": {"T": "float16"}}, {"tensors": {"rank": "4"}}]}`:      "refused rank input 0 has rank 3; it must be 4",
		`{"refuse": [{"if": {"input_count": "2"}, "code": "c", "message": "m"}]}`: "refused c m",
		`{"hazards": [{"if": {}, "code": "c", "message": "m"}]}`:                  "accepted c m",
		`{"not": {"predicates": ["newer"]}}`:                                      `unknown unknown the profile names the condition "newer", which this onnxtool does not have`,
	} {
		target := selectText(t, withOps(`"LayerNormalization": `+rule), Query{})
		if got := claim(t, target, model); got != "LayerNormalization/1 "+want {
			t.Errorf("%s\n got %s\nwant %s", rule, got, want)
		}
	}
}

func TestOpsetRemedy(t *testing.T) {
	target := selectText(t, withOps(`"Identity": {"any": [{"opsets": "1-12"}, {"opsets": "13-16"}]}`), Query{})
	want := "Identity/1 refused opset version 21 of Identity is not taken, only 1-16 convert the model to opset 18"
	if got := claim(t, target, `g (float[2] x) => (y) { y = Identity(x) }`); got != want {
		t.Error(got)
	}
}

func TestStandardUnits(t *testing.T) {
	target := selectText(t, withOps(`"Abs|Transpose|Relu|ArgMax|QuantizeLinear|DequantizeLinear": {}`), Query{})
	for body, want := range map[string]string{
		"a = Abs(d) y = QuantizeLinear(a, half, zero)":              "Abs/3",
		"a = Abs(d) y = QuantizeLinear(a, one, signed)":             "DequantizeLinear/1 Abs/1 QuantizeLinear/1",
		"a = Transpose(d) y = QuantizeLinear(a, one, zero)":         "Transpose/3",
		"a = Transpose(d) y = QuantizeLinear(a, half, zero)":        "DequantizeLinear/1 Transpose/1 QuantizeLinear/1",
		"a = Abs(d) r = Relu(a) y = QuantizeLinear(r, one, zero)":   "Abs/4",
		"a = Abs(d) r = Relu(a) y = QuantizeLinear(r, one, offset)": "DequantizeLinear/1 Abs/1 Relu/1 QuantizeLinear/1",
		"y = ArgMax(d)": "ArgMax/2",
		"a = Abs(d) b = Abs(a) y = QuantizeLinear(a, one, zero)": "DequantizeLinear/1 Abs/1 Abs/1 QuantizeLinear/1",
	} {
		got := claim(t, target, `g (uint8[2,2] x) => (y)
			<float one = {1}, float half = {0.5}, uint8 zero = {0}, uint8 offset = {9}, int8 signed = {0}>
			{ d = DequantizeLinear(x, one, zero) `+body+` }`)
		if got = strings.Join(strings.Fields(strings.ReplaceAll(got, "accepted", "")), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestPrecompiled(t *testing.T) {
	target, err := Select(Query{EP: "qnn"})
	if err != nil {
		t.Fatal(err)
	}
	got := claim(t, target, `g (float[2] x) => (y) { c = com.microsoft.EPContext <source = "QNN"> (x) y = Abs(c) }`)
	if !strings.HasPrefix(got, "EPContext/1 accepted\nAbs/1 refused context") {
		t.Error(got)
	}
}

func TestDescribe(t *testing.T) {
	target := selectText(t, withOps(`"Abs": {"socs": ["old"]},
		"Pad": {"inputs": {"1": {"constant": true}}, "attributes": {"mode": ["edge"]}, "nhwc": {"tensors": {"rank": "4"}},
		"all": [{"if": {"socs": ["old"]}, "input_count": "2"}, {"if": {"quantized": true}, "opsets": "11+"}]}`), Query{})
	d, err := target.Describe()
	want := "[{Pad [input 1 constant mode is edge if quantized: version 11+] [tensors of rank 4] []}]"
	if got := fmt.Sprint(d.Ops); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
