package profile

import (
	"strings"
	"testing"
)

func TestDemandsAddUpForEachGeneration(t *testing.T) {
	for soc, want := range map[string]Operand{
		"QCS6490": {Symmetric: true, MaxBits: 8, Weights: PerChannel, Int4: LPBQ},
		"v69":     {Symmetric: true, MaxBits: 8, Weights: PerChannel, Int4: LPBQ},
		"SM8635":  {Symmetric: true, Weights: PerChannel, Int4: LPBQ},
	} {
		target, err := Select(Query{EP: "qnn", SoC: soc})
		if err != nil {
			t.Fatal(err)
		}
		if demand, operands := target.DemandOn("MatMul", 3, 2); demand == nil || operands[0] != (Operand{}) || operands[1] != want || !operands[2].Bias {
			t.Errorf("%s: got %+v, want %+v for the weights", soc, operands, want)
		}
		if demand, _ := target.DemandOn("NonZero", 1, 1); demand != nil {
			t.Errorf("%s quantizes NonZero", soc)
		}
	}
}

func TestFaultsInQuantizationAreNamed(t *testing.T) {
	const valid = `"precisions": ["w8a8"], "activations": ["uint8"], `
	for text, want := range map[string]string{
		`"activations": ["uint8"]`:                                                           "precisions",
		`"precisions": ["w3a3"], "activations": ["uint8"]`:                                   "w3a3",
		`"precisions": ["w8a8"], "activations": ["uint16"]`:                                  "uint16",
		valid + `"demands": [{"ops": ["Tanh"], "span": [1]}]`:                                "two numbers",
		valid + `"demands": [{"ops": ["conv"]}]`:                                             `"Conv"`,
		valid + `"demands": [{"ops": ["Conv"], "inputs": {"1": {"max_bits": 5}}}]`:           "width",
		valid + `"demands": [{"ops": ["Conv"], "inputs": {"1": {}, "1+": {"float": true}}}]`: "twice",
	} {
		_, err := Parse([]byte(`{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", "quantization": {` + text + `}, "ops": {}}`))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
