package cli

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/internal/modeltest"
	"github.com/onnxtool/onnxtool/internal/ort/orttest"
)

func TestVerifyNamesTheRuleAtFault(t *testing.T) {
	orttest.Runtime(t)
	const (
		right = `g (float[4] x) => (float[4] y) { a = Relu(x) y = Exp(a) }`
		wrong = `g (float[4] x) => (float[4] y) { a = Abs(x) y = Exp(a) }`
	)
	var output strings.Builder
	a := &app{status: &statusLine{}, out: console.NewPrinter(&output), log: console.NewPrinter(&output)}
	rules := []string{"first", "second", "third"}
	for _, culprit := range rules {
		_, err := a.verify(&verifyFlags{enabled: true}, verification{
			before: modeltest.Parse(t, right), after: modeltest.Parse(t, wrong), rules: rules,
			without: func(skipped []string) (*graph.Model, error) {
				if slices.Contains(skipped, culprit) {
					return modeltest.Parse(t, right), nil
				}
				return modeltest.Parse(t, wrong), nil
			},
		})
		output.Reset()
		status := a.report("", err)
		outcome{stderr: output.String(), status: status}.expect(t, statusNo, `output "y"`, `begins at "a" (Relu #0)`, "at fault is "+culprit)
	}
	result, err := a.verify(&verifyFlags{enabled: true}, verification{before: modeltest.Parse(t, right), after: modeltest.Parse(t, right)})
	a.printVerified(result)
	outcome{stdout: output.String(), status: a.report("", err)}.expect(t, statusDone, "identical results")
}

func TestPrintCompared(t *testing.T) {
	var output strings.Builder
	a := &app{out: console.NewPrinter(&output)}
	c := &compared{ORTVersion: "1.29.0", RTol: 0.01, Trials: []string{"random inputs"}, Outputs: []comparedValue{
		{Name: "logits", Elements: 10, Differing: 3, MaxError: measure(math.Inf(1)), Cosine: 0.5, Trial: "random inputs"},
		{Name: "noise", Equal: true, Random: true},
	}}
	c.First = &c.Outputs[0]
	a.printCompared(c)
	if err := a.writeJSON(c); err != nil {
		t.Fatal(err)
	}
	outcome{stdout: output.String()}.expect(t, statusDone,
		"3 of 10 elements differ", "0.500000", "random, not compared", `diverges is "logits"`, `"max_error":"Infinity"`)
}
