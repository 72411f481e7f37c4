package cure_test

import (
	"cmp"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"golang.org/x/tools/txtar"
)

var emulate = flag.Bool("emulate", false, "run every cured QNN case on the emulator, not only the hazards")

// An operatorCase is a model in text syntax, in a section that is named "rule" or "rule/detail", under these lines:
//
//	# opset: 13        21 if left out
//	# target: qnn      which refuses it, and takes it after the cure; "ep version option=value" is possible
//	# x: 1 -2 inf      the elements of input x, repeated as needed; by default they are made up
//	# declined: words  the rule must leave it, and say these words if any
//	# added: yes       the refused nodes are the runtime's own, so the rule is offered none
//	# wrong: yes       the emulator gets it wrong before the cure
//	# bound: 1e-3      the error that is allowed, if more than rounding
//	# variants: no, …  it is not tried in other types, or with free dims
//	# values: no, …    the CPU cannot judge it
//
// A case of an exact rule may also have the lines of ruletest.ExtremesOf.
type operatorCase struct {
	name string
	rule *cure.Cure
	says map[string]string
	text string
}

func operatorCases(t *testing.T) (cases []operatorCase) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/op_*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			name, _, _ := strings.Cut(f.Name, "/")
			i := slices.IndexFunc(cure.OperatorCures(), func(c *cure.Cure) bool { return c.Name == name })
			if i < 0 {
				t.Fatalf("%s: there is no rule %s", path, name)
			}
			says, text := ruletest.Directives(string(f.Data))
			header := fmt.Sprintf(`<ir_version: 10, opset_import: ["" : %s, "com.microsoft" : 1]>`, cmp.Or(says["opset"], "21"))
			cases = append(cases, operatorCase{f.Name, cure.OperatorCures()[i], says, header + text})
		}
	}
	return cases
}

// apply offers the rule every node.
func (c operatorCase) apply(t *testing.T) (before, after *graph.Model, declined error) {
	t.Helper()
	return c.applyTo(t, modeltest.Parse(t, c.text))
}

func (c operatorCase) applyTo(t *testing.T, m *graph.Model) (before, after *graph.Model, declined error) {
	t.Helper()
	before = m
	e, err := edit.New(before.Clone(), facts.Options{Proven: true})
	if err != nil {
		t.Fatal(err)
	}
	firstNew := e.Model.NodeIDs()
	var at cure.Case
	if c.says["added"] == "" {
		at.Nodes = slices.Collect(e.Model.Graph().Nodes())
	}
	outcome, declined := c.rule.Apply(e, at)
	if outcome.Count == 0 {
		return before, nil, declined
	}
	if err := cure.Tidy(e, firstNew, true); err != nil {
		t.Fatal(err)
	}
	return before, e.Model, nil
}

// feed returns the inputs that the case spells out, in the types of m.
func (c operatorCase) feed(t *testing.T, m *graph.Model) map[string]*tensorvalue.Value {
	t.Helper()
	feed := map[string]*tensorvalue.Value{}
	for _, v := range m.Graph().Inputs() {
		words := strings.Fields(c.says[v.Name()])
		if len(words) == 0 {
			continue
		}
		dims, _ := v.Type().Static()
		count, _ := tensorvalue.Count(dims)
		numbers := make([]float64, count)
		for i := range numbers {
			numbers[i], _ = strconv.ParseFloat(words[i%len(words)], 64)
		}
		value, err := tensorvalue.New(dims, numbers)
		if err == nil {
			feed[v.Name()], err = value.Convert(v.Type().Elem)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return feed
}

func (c operatorCase) target() epcompat.Target {
	words := strings.Fields(c.says["target"])
	target := epcompat.Target{EP: words[0], Options: map[string]string{}}
	for _, word := range words[1:] {
		if key, value, ok := strings.Cut(word, "="); ok {
			target.Options[key] = value
		} else {
			target.EPVersion = word
		}
	}
	return target
}

// fitted returns the model with the rule applied, and then whatever finishes its work.
func (c operatorCase) fitted(t *testing.T) (before *graph.Model, result *fit.Result) {
	t.Helper()
	before, after, declined := c.apply(t)
	if after == nil {
		t.Fatalf("the rule did not apply: %v", declined)
	}
	result, err := fit.Run(t.Context(), after, c.target(), fit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return before, result
}

func openRuntime(t *testing.T, providers ...string) *live.Runtime {
	t.Helper()
	orttest.Runtime(t, providers...)
	rt, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return rt
}

func compare(t *testing.T, rt *live.Runtime, a, b *graph.Model, o live.CompareOptions) (equal bool, details string) {
	t.Helper()
	result, err := rt.Compare(t.Context(), a, b, o)
	if err != nil {
		t.Fatal(err)
	}
	details = result.Failure
	for _, d := range result.Outputs {
		details += fmt.Sprintf(" %s: %s error %.3g;", d.Name(), d.Mismatch, d.MaxError)
	}
	return result.Equal(), details
}

// A rule that declines a model must not be named for it, and one that applies must be, unless another comes first.
func TestAdviceFollowsTheRules(t *testing.T) {
	for _, c := range operatorCases(t) {
		if len(c.rule.Ops) == 0 || c.rule.Suits != nil || c.rule.Cures[0] == cure.Slow {
			continue
		}
		m, after, _ := c.apply(t)
		known, err := facts.Infer(m, facts.Options{})
		if err != nil {
			t.Fatal(err)
		}
		advised := cure.NewAdviser(func() *facts.Table { return known }, nil).Mildest(c.rule.Cures[0], slices.Collect(m.Graph().Nodes()), false).Cure
		if after == nil && c.rule.Kind == cure.Exact && advised == c.rule || after != nil && advised == nil {
			t.Errorf("%s: applied: %v; advised: %v", c.name, after != nil, advised != nil)
		}
	}
}

func TestOperatorsKeepResults(t *testing.T) {
	rt := openRuntime(t)
	for _, c := range operatorCases(t) {
		t.Run(c.name, func(t *testing.T) {
			before, after, declined := c.apply(t)
			if words, ok := c.says["declined"]; ok {
				if after != nil || !strings.Contains(fmt.Sprint(declined), words) {
					t.Fatalf("applied: %v; declined: %v", after != nil, declined)
				}
				return
			}
			if after == nil {
				t.Fatalf("the rule did not apply: %v", declined)
			}
			if findings := ruletest.Errors(t, after); findings != nil {
				t.Fatalf("the result is not valid: %v\n%s", findings, modeltest.Text(t, after))
			}
			if c.says["values"] != "" {
				return
			}
			o := live.CompareOptions{Inputs: c.feed(t, before)}
			if bound, err := strconv.ParseFloat(c.says["bound"], 64); err == nil {
				o.ATol = &bound
			}
			if equal, details := compare(t, rt, before, after, o); !equal {
				t.Errorf("the results differ: %s\n%s", details, modeltest.Text(t, after))
			}
		})
	}
}

func TestOperatorsCureOnProfiles(t *testing.T) {
	shown := map[*cure.Cure]bool{}
	for _, c := range operatorCases(t) {
		if c.says["target"] == "" {
			continue
		}
		shown[c.rule] = true
		t.Run(c.name, func(t *testing.T) {
			before, result := c.fitted(t)
			report, err := epcompat.Analyze(before, c.target(), epcompat.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var found []string
			cured := slices.ContainsFunc(slices.Concat(report.Causes, report.Hazards), func(cause epcompat.Cause) bool {
				found = append(found, cause.Code+": "+cause.Message)
				persists := func(other epcompat.Cause) bool { return other.Message == cause.Message }
				return slices.Contains(c.rule.Cures, cause.Code) && !slices.ContainsFunc(slices.Concat(result.Before.Causes, result.Before.Hazards), persists)
			})
			if !cured {
				t.Errorf("the rule removes none of %q", found)
			}
			for _, left := range result.Remaining {
				t.Errorf("%s remains: %s %v", left.Code, left.Message, left.Declined)
			}
		})
	}
	for _, rule := range cure.OperatorCures() {
		if !shown[rule] && rule != cure.AgreeOnShapes && rule.Cures[0] != cure.Slow { // which need no cause; package fit tests them
			t.Errorf("no case shows that %s cures anything", rule.Name)
		}
	}
}

func TestOperatorsCureOnQNN(t *testing.T) {
	rt := openRuntime(t, "qnn")
	for _, c := range operatorCases(t) {
		if c.says["target"] != "qnn" {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			before, result := c.fitted(t)
			for _, m := range []*graph.Model{before, result.Model} {
				confirm(t, rt, m, c.target())
			}
			o := live.CompareOptions{Inputs: c.feed(t, before), Target: new(c.target())}
			if c.says["wrong"] != "" {
				if equal, _ := compare(t, rt, before, before, o); equal {
					t.Error("the emulator is right without the cure")
				}
			}
			if c.says["wrong"] != "" || *emulate && c.says["values"] == "" {
				if equal, details := compare(t, rt, before, result.Model, o); !equal {
					t.Errorf("the emulator is wrong after the cure: %s", details)
				}
			}
		})
	}
}

// confirm fails unless the real provider does as predicted.
func confirm(t *testing.T, rt *live.Runtime, m *graph.Model, target epcompat.Target) {
	t.Helper()
	predicted, err := epcompat.Analyze(m, target, epcompat.Options{})
	if err != nil {
		t.Fatal(err)
	}
	actual, err := rt.Confirm(t.Context(), m, predicted, live.ConfirmOptions{SkipCompile: predicted.Verdict() != epcompat.WillNotLoad})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range actual.Disagreements {
		t.Errorf("predicted %s, but the provider gives %s in %s", d.Predicted, d.Actual, modeltest.Ops(m))
	}
}

// --skip and --allow take these names and kinds, so one that leaves this list is a break.
func TestNamesAndKindsAreRecorded(t *testing.T) {
	var names strings.Builder
	for _, c := range cure.OperatorCures() {
		fmt.Fprintln(&names, c.Name, c.Kind)
	}
	modeltest.Golden(t, "testdata/operators.golden", names.String())
}
