// Package ruletest tests rewrites: against what a case says, against a golden
// text, against ONNX's rules, and against the results of the real runtime.
package ruletest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// Run tests the cases of a txtar file. Each is a model in text syntax, under
// lines that say what must become of it:
//
//	-- name --
//	# opset: 13              (optional; for a model without a header)
//	# ops: Conv Relu         (the operators that are left, in order)
//	# declined: some words   (optional; part of a reason that must be given)
//	# values: no, because …  (optional; the runtime cannot judge this case)
//	g (float[2] x) => (float[2] y) { ... }
//
// The rewritten models are compared with the file beside it that ends in
// .golden, which -update writes. Rules is called once for each case.
func Run(t *testing.T, path string, rules func() []*edit.Rule) {
	t.Helper()
	Cases(t, path, func(t *testing.T, text string) string {
		_, body, _ := strings.Cut(modeltest.Text(t, runCase(t, text, rules())), ">\n")
		return body
	})
}

// Cases runs a test on each file of a txtar archive, and compares what they
// return with the file beside it that ends in .golden.
func Cases(t *testing.T, path string, test func(t *testing.T, text string) string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var golden txtar.Archive
	cases := txtar.Parse(data).Files
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			golden.Files = append(golden.Files, txtar.File{Name: c.Name, Data: []byte(test(t, string(c.Data)))})
		})
	}
	if len(golden.Files) == len(cases) { // not under -run
		modeltest.Golden(t, strings.TrimSuffix(path, ".txtar")+".golden", string(txtar.Format(&golden)))
	}
}

func runCase(t *testing.T, text string, rules []*edit.Rule) *graph.Model {
	t.Helper()
	says, text := Directives(text)
	if opset := says["opset"]; opset != "" {
		text = `<ir_version: 10, opset_import: ["" : ` + opset + "]>\n" + text
	}
	before := modeltest.Parse(t, text)
	after, result := Apply(t, before, rules)
	if got := modeltest.Ops(after); got != says["ops"] {
		t.Errorf("left with %q, want %q:\n%s", got, says["ops"], modeltest.Text(t, after))
	}
	gives := func(d edit.Decline) bool { return strings.Contains(d.Reason.Error(), says["declined"]) }
	if says["declined"] != "" && !slices.ContainsFunc(result.Declined, gives) {
		t.Errorf("no reason has %q in it: %v", says["declined"], result.Declined)
	}
	if says["values"] == "" {
		t.Run("values", func(t *testing.T) { SameResults(t, before, after) })
	}
	return after
}

// Apply runs rules on a clone of a valid model, verifying the engine's state
// after each step, and checks that the result is valid.
func Apply(t testing.TB, m *graph.Model, rules []*edit.Rule) (*graph.Model, *edit.Result) {
	t.Helper()
	e, err := edit.New(m.Clone(), facts.Options{Proven: true})
	if err != nil {
		t.Fatal(err)
	}
	result, err := e.Run(rules, edit.RunOptions{Verify: true})
	if err != nil {
		t.Fatalf("%v\n%s", err, modeltest.Text(t, m))
	}
	e.PruneFunctions()
	if findings := Errors(t, e.Model); findings != nil {
		t.Fatalf("the result is not valid: %v\n%s\n%s", findings, modeltest.Text(t, m), modeltest.Text(t, e.Model))
	}
	return e.Model, result
}

// Errors returns what makes a model invalid, or nil.
func Errors(t testing.TB, m *graph.Model) []check.Finding {
	t.Helper()
	findings, err := check.Model(m, check.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if !check.HasErrors(findings) {
		return nil
	}
	return findings
}

// Directives splits a case into its leading "# key: value" lines and the rest.
func Directives(text string) (says map[string]string, rest string) {
	says = map[string]string{}
	for strings.HasPrefix(text, "#") {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		key, value, _ := strings.Cut(strings.TrimPrefix(line, "# "), ":")
		says[key] = strings.TrimSpace(value)
	}
	return says, text
}
