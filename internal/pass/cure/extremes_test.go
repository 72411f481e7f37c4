package cure_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

// Each case is also tried in other types and with free dims, where its rule may decline but must not be wrong.
func TestExactRulesHoldOnExtremes(t *testing.T) {
	tried := map[*cure.Cure]bool{}
	for _, c := range operatorCases(t) {
		if c.rule.Kind != cure.Exact || c.says["values"] != "" {
			tried[c.rule] = tried[c.rule] || c.says["values"] != ""
			continue
		}
		_, declines := c.says["declined"]
		tried[c.rule] = tried[c.rule] || !declines
		t.Run(c.name, func(t *testing.T) {
			m := modeltest.Parse(t, c.text)
			o := ruletest.ExtremesOf(c.says)
			if o.Given = c.feed(t, m); c.tryExtremes(t, m, o) == 0 && !declines {
				t.Fatal("nothing was compared")
			}
			if c.says["variants"] == "" {
				c.tryVariants(t, o)
			}
		})
	}
	// The rules that need measured ranges are tried by package rescale, and by fit's tests with samples.
	elsewhere := append(rulesOfWholeModels(t), cure.Rescale.Name, cure.SplitForScale.Name)
	elsewhere = append(elsewhere, "own-weights") // no cause of QNN calls for it; see TestWhatWebNNFailsOnIsMended in fit
	for _, rule := range cure.All() {
		if rule.Kind == cure.Exact && !tried[rule] && !slices.Contains(elsewhere, rule.Name) {
			t.Errorf("%s is called exact, and has no case that it applies to", rule.Name)
		}
	}
}

// rulesOfWholeModels names the rules that the cases of package fit must use, which run on extremes too.
func rulesOfWholeModels(t *testing.T) (names []string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(t), "fit", "testdata", "*.txtar"))
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			if says, _ := ruletest.Directives(string(f.Data)); says["allow"] == "" {
				names = append(names, strings.Fields(says["rules"])...)
			}
		}
	}
	return names
}

// tryExtremes returns how many trials ran, which is none if the rule declines, or builds what fit refuses for lack of a kernel.
func (c operatorCase) tryExtremes(t *testing.T, m *graph.Model, o ruletest.Extremes) int {
	t.Helper()
	before, after, _ := c.applyTo(t, m)
	if after == nil {
		return 0
	}
	if e, err := edit.New(after, facts.Options{}); err != nil || opset.Unrunnable(e, slices.Collect(after.Graph().AllNodes())) != nil {
		return 0
	}
	return ruletest.SameOnExtremes(t, before, after, o)
}

// tryVariants feeds other types only finite numbers, since their kernels differ among themselves on the others.
func (c operatorCase) tryVariants(t *testing.T, o ruletest.Extremes) {
	t.Helper()
	for elem, largest := range map[string]float64{"double": 3e38, "float16": 3e4} {
		text := retyped(c.text, elem)
		if m, typed := modeltest.Parse(t, text), o; text != c.text && ruletest.Errors(t, m) == nil {
			typed.Given, typed.Largest = c.feed(t, m), min(largest, cmp.Or(o.Largest, largest))
			typed.MayNotRun = true
			t.Run(elem, func(t *testing.T) {
				if c.tryExtremes(t, m, typed) == 0 {
					t.Skip("the rule declines, or the runtime has no kernel for the type")
				}
			})
		}
	}
	for name, axes := range map[string]int{"free batch": 1, "free dims": 8} {
		m := modeltest.Parse(t, c.text)
		if o.Dims, o.SizesOnly = free(m, axes), true; ruletest.Errors(t, m) == nil {
			t.Run(name, func(t *testing.T) { c.tryExtremes(t, m, o) })
		}
	}
}

// retyped writes another type for float32. A float16 constant cannot be spelled as numbers, so a case that has one stays.
func retyped(text, elem string) string {
	if elem == "float16" && (strings.Contains(text, "= {") || strings.Contains(text, "value=")) {
		return text
	}
	return strings.NewReplacer("float[", elem+"[", "float ", elem+" ").Replace(text)
}

// free names the first axes of each input after their sizes, which it returns, and forgets those of the outputs.
func free(m *graph.Model, axes int) map[string]int64 {
	sizes := map[string]int64{}
	for _, v := range slices.Concat(m.Graph().Inputs(), m.Graph().Outputs()) {
		t := v.Type()
		t.Shape = slices.Clone(t.Shape)
		for axis, d := range t.Shape {
			if size, fixed := d.Size(); !v.IsInput() {
				t.Shape[axis] = graph.Dim{}
			} else if name := fmt.Sprint("n", size); fixed && axis < axes {
				t.Shape[axis], sizes[name] = graph.Named(name), size
			}
		}
		v.SetType(t)
	}
	return sizes
}
