package fit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

// TestCases fits the models under testdata to QNN. Lines above each say:
//
//	# rules: a b       these must be used, and make the model whole
//	# stays: split     or only put all its MACs on the provider
//	# declined: words  or else: part of the reason why a cause remains
//	# error: words     or else: part of the error
//	# opset: 13        (21 by default)
//	# allow: a b       the kinds
//	# dim: n 2         a size for a dim; and "cap" likewise
//	# ort: 1.24.1      an older runtime to predict for
//	# target: openvino another provider than QNN, which is then not asked
//	# skip: a b        rules to leave out
//	# ops: "Add": null entries that replace the profile's; the real provider is then not asked
//
// The real runtime compares the results, those of exact rules on extremes too (see ruletest.ExtremesOf), and the real provider places the model before and after.
func TestCases(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	runtime, err := live.Open(t.Context(), live.Config{})
	if err == nil {
		defer runtime.Close()
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range archive.Files {
			t.Run(c.Name, func(t *testing.T) { runCase(t, runtime, string(c.Data)) })
		}
	}
}

func runCase(t *testing.T, runtime *live.Runtime, text string) {
	says, text := ruletest.Directives(text)
	if opset := says["opset"]; opset != "" {
		text = `<ir_version: 10, opset_import: ["" : ` + opset + `, "com.microsoft" : 1]>` + text
	}
	m, options := modeltest.Parse(t, text), optionsOf(says)
	original := modeltest.Text(t, m)
	target := targetWith(t, says["ops"])
	target.ORTVersion = says["ort"]
	if ep := says["target"]; ep != "" {
		target = epcompat.Target{EP: ep}
	}
	r, err := fit.Run(t.Context(), m, target, options)
	if want := says["error"]; err != nil || want != "" {
		if err == nil || want == "" || !strings.Contains(err.Error(), want) {
			t.Fatalf("got the error %v, want %q", err, want)
		}
		return
	}
	if modeltest.Text(t, m) != original {
		t.Error("the original has changed")
	}
	for _, part := range r.Models() {
		if ruletest.Errors(t, part) != nil {
			t.Fatalf("the result is not valid: %v\n%s", ruletest.Errors(t, part), modeltest.Text(t, part))
		}
	}
	if want := says["declined"]; want != "" {
		if got := fmt.Sprint(r.Remaining); !strings.Contains(got, want) {
			t.Errorf("no reason has %q in it: %s\n%s", want, got, modeltest.Text(t, r.Model))
		}
		return
	}
	checkCured(t, r, strings.Fields(says["rules"]), says["stays"] != "")
	t.Run("values", func(t *testing.T) { checkValues(t, runtime, r, options, ruletest.ExtremesOf(says)) })
	if says["ops"]+says["target"] == "" {
		t.Run("placement", func(t *testing.T) { checkPlacement(t, runtime, m, r) })
	}
}

func optionsOf(says map[string]string) fit.Options {
	sizes := func(key string) map[string]int64 {
		name, number, given := strings.Cut(says[key], " ")
		if !given {
			return nil
		}
		size, _ := strconv.ParseInt(number, 10, 64)
		return map[string]int64{name: size}
	}
	o := fit.Options{Dims: sizes("dim"), Caps: sizes("cap"), Skip: strings.Fields(says["skip"]), Suggest: strings.Contains(says["declined"], "--allow")}
	for word := range strings.FieldsSeq(says["allow"]) {
		o.Allow = append(o.Allow, fit.Kind(word))
	}
	return o
}

// targetWith returns QNN, with these entries in place of its profile's.
func targetWith(t *testing.T, entries string) epcompat.Target {
	if entries == "" {
		return qnn
	}
	path := filepath.Join(t.TempDir(), "profile.json")
	text := `{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", "ops": {` + entries + `}}`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return epcompat.Target{Profile: path}
}

func isClean(r *epcompat.Report) bool { return r.Verdict() == epcompat.Whole && len(r.Hazards) == 0 }

func checkCured(t *testing.T, r *fit.Result, rules []string, split bool) {
	if isClean(r.Before) {
		t.Error("there was nothing to cure")
	}
	if r.After.Verdict() != epcompat.Whole && (!split || r.Share == nil || *r.Share != 1) {
		t.Errorf("%s, with %+v left in\n%s", r.After.Verdict(), r.Remaining, modeltest.Text(t, r.Model))
	}
	for _, name := range rules {
		if !slices.Contains(ruleNames(r.Rewrites), name) {
			t.Errorf("used %v, and not %s", ruleNames(r.Rewrites), name)
		}
	}
}

func ruleNames(rewrites []fit.Rewrite) (names []string) {
	for _, r := range rewrites {
		names = append(names, r.Name)
	}
	return names
}

func checkValues(t *testing.T, runtime *live.Runtime, r *fit.Result, options fit.Options, extremes ruletest.Extremes) {
	orttest.Runtime(t)
	original, fitted, err := r.Comparable()
	if err != nil {
		t.Fatal(err)
	}
	tolerance := 1e-5
	if slices.Contains(options.Allow, fit.Approximate) {
		tolerance = 5e-2
	}
	c, err := runtime.Compare(t.Context(), original, fitted, live.CompareOptions{Dims: options.Dims, RTol: &tolerance})
	if err != nil {
		t.Fatal(err)
	}
	if !c.Equal() || !slices.ContainsFunc(c.Outputs, func(d live.Difference) bool { return !d.Blank && !d.Random }) {
		t.Errorf("the results differ, or show nothing: %+v\n%s", c, modeltest.Text(t, fitted))
	}
	changes := func(rewrite fit.Rewrite) bool {
		return rewrite.Kind == fit.Approximate || rewrite.Kind == fit.Interface
	}
	if !slices.ContainsFunc(r.Rewrites, changes) {
		ruletest.SameOnExtremes(t, pinned(t, original, options), fitted, extremes)
	}
}

// pinned gives the original the sizes of the result.
func pinned(t *testing.T, m *graph.Model, options fit.Options) *graph.Model {
	if err := transform.FixShapes(m, transform.ShapeOptions{Dims: options.Dims}); err != nil {
		t.Fatal(err)
	}
	return m
}

func checkPlacement(t *testing.T, runtime *live.Runtime, m *graph.Model, r *fit.Result) {
	orttest.Runtime(t, "qnn")
	quick := live.ConfirmOptions{SkipCompile: true}
	after, err := runtime.Confirm(t.Context(), r.Model, r.After, quick)
	if err != nil || after.Report.Verdict() != r.After.Verdict() || after.Report.Partitions != r.After.Partitions {
		t.Fatalf("the provider does not take the result: %v, %+v", err, after)
	}
	if r.Before.Verdict() == epcompat.Split {
		if before, err := runtime.Confirm(t.Context(), m, r.Before, quick); err != nil || before.Report.Verdict() == epcompat.Whole {
			t.Errorf("the provider takes the original as well: %v", err)
		}
	}
}
