package fit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/transform"
)

var qnn = epcompat.Target{EP: "qnn"}

func run(t *testing.T, text string, target epcompat.Target, o fit.Options) *fit.Result {
	t.Helper()
	r, err := fit.Run(t.Context(), modeltest.Parse(t, text), target, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestWhatIsTakenStaysAsItIs(t *testing.T) {
	const untidy = `g (float[2] x) => (float[2] y) { k = Constant<value = float[2] {1, 2}>()  n = Neg(k)  i = Identity(x)  y = Add(i, n) }`
	r := run(t, untidy, qnn, fit.Options{Allow: []fit.Kind{fit.Freeze, fit.Approximate, fit.Interface}})
	if ops, rules := modeltest.Ops(r.Model), ruleNames(r.Rewrites); ops != "Constant Neg Identity Add" || !slices.Equal(rules, []string{"store-shapes"}) {
		t.Errorf("got %s by %v", ops, rules)
	}
}

const noisy = `g (float[2,3] x) => (float[2,3] y) { n = RandomNormalLike(x)  y = Add(x, n) }`

func TestKindsNeedConsentAndAreSuggested(t *testing.T) {
	r := run(t, noisy, qnn, fit.Options{Suggest: true})
	if len(r.Model.Graph().Inputs()) != 1 || len(r.Remaining) != 1 || !r.Remaining[0].Hazard || strings.Contains(r.Remaining[0].Remedy, "onnxtool fit") {
		t.Errorf("remaining: %+v", r.Remaining)
	}
	if len(r.Suggestions) != 1 || !slices.Equal(r.Suggestions[0].Allow, []fit.Kind{fit.Interface}) || !isClean(r.Suggestions[0].After) {
		t.Errorf("suggestions: %+v", r.Suggestions)
	}
}

func TestRemediesSayWhatIsLeftToDo(t *testing.T) {
	for text, want := range map[string]string{
		noisy: "add --allow interface",
		`g (float[n] x) => (float[n] y) { r = Relu(x)  y = Erf(r) }`:                                    "sizes first, and then try `onnxtool fit --allow approximate`",
		`g (float n) => (float[?] y) <float z = {0}, float o = {1}> { r = Range(z, n, o)  y = Exp(r) }`: "--cap r=N",
		`g (float[n,n] x) => (float[n,n] y) { y = Hardmax(x) }`:                                         "sizes first, and then try `onnxtool fit` to write a OneHot",
		`g (float[2,2] x) => (float y) { y = Det(x) }`:                                                  "`onnxtool compat --ep qnn` lists them",
	} {
		r := run(t, text, qnn, fit.Options{Suggest: true})
		if !slices.ContainsFunc(r.Remaining, func(left fit.Remainder) bool { return strings.Contains(left.Remedy, want) }) {
			t.Errorf("no %q in %+v", want, r.Remaining)
		}
	}
}

func TestNoCutThatLeavesAllOnTheCPU(t *testing.T) {
	const dynamic = `g (float[n,2] x) => (float[n,2] y) { r = Relu(x)  y = Erf(r) }`
	if r := run(t, dynamic, qnn, fit.Options{Allow: []fit.Kind{fit.Interface}}); r.Tail != nil {
		t.Errorf("%s, with a second model of %s", r.After.Verdict(), modeltest.Ops(r.Tail))
	}
}

func TestVersionsGoDownToWhatTheRuntimeReads(t *testing.T) {
	for from, to := range map[int]int{21: 21, 28: 26} {
		text := fmt.Sprintf(`<ir_version: 14, opset_import: ["" : %d]> g (float[2] x) => (float[2] y) { y = Relu(x) }`, from)
		if r := run(t, text, qnn, fit.Options{}); !isClean(r.After) || r.Model.Opset("") != to {
			t.Errorf("from opset %d: %s at opset %d, with %+v", from, r.After.Verdict(), r.Model.Opset(""), r.Remaining)
		}
	}
}

// No one of these cures removes a partition, and the middle one adds one.
func TestCrossesADip(t *testing.T) {
	const chain = `g (float[2,2,2,2,2] x) => (float[2,2,2,2,2] y) { r = Relu(x)  a = Tanh(r)  b = Sqrt(a)  c = Elu(b)  y = Relu(c) }`
	if r := run(t, chain, qnn, fit.Options{}); r.Before.Partitions != 2 || !isClean(r.After) {
		t.Errorf("from %d partitions to %s: %+v", r.Before.Partitions, r.After.Verdict(), r.Remaining)
	}
}

func TestAStepThatOnlyAddsAPartitionIsNotKept(t *testing.T) {
	const between = `g (float[2,2,2,2,2] x) => (float[2,2,2,2,2] y) { r = Relu(x)  a = Neg(r)  b = Tanh(a)  c = Neg(b)  y = Relu(c) }`
	target := targetWith(t, `"Neg": {"inputs": {"0": {"constant": true}}}`)
	if r := run(t, between, target, fit.Options{}); r.After.Partitions != 2 || slices.Contains(ruleNames(r.Rewrites), "merge-axes") {
		t.Errorf("%d partitions by %v", r.After.Partitions, ruleNames(r.Rewrites))
	}
}

func TestBadOptions(t *testing.T) {
	all := []fit.Kind{fit.Interface}
	for want, o := range map[string]fit.Options{
		`"approximate"`:  {Allow: []fit.Kind{"approximat"}},
		`"merge-axes"`:   {Skip: []string{"merge-axis"}},
		"needs the kind": {Caps: map[string]int64{"n": 3}},
		`no value "m"`:   {Allow: all, Caps: map[string]int64{"m": 3}},
		"from 1 to":      {Allow: all, Caps: map[string]int64{"n": 0}},
	} {
		if _, err := fit.Run(t.Context(), modeltest.Parse(t, noisy), qnn, o); !errors.Is(err, fit.ErrOption) || !strings.Contains(err.Error(), strings.Trim(want, `"`)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSizesThatTheModelCannotRunAtAreRefused(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n] x) => (float[?] y) <float[4] w = {1, 2, 3, 4}> { y = Add(x, w) }`)
	if _, err := fit.Run(t.Context(), m, qnn, fit.Options{Dims: map[string]int64{"n": 3}}); !errors.Is(err, fit.ErrOption) || !errors.As(err, new(*transform.InvalidError)) {
		t.Errorf("got %v", err)
	}
}

func TestRulesAreDescribed(t *testing.T) {
	seen := map[string]bool{}
	for _, r := range fit.Rules() {
		if seen[r.Name] || r.Doc == "" || r.Kind == fit.Approximate != (r.Bound != "") {
			t.Errorf("%+v repeats a name, or lacks its words or bound", r)
		}
		seen[r.Name] = true
	}
}

func BenchmarkRun(b *testing.B) {
	for _, blocks := range []int{250, 2500} {
		var body strings.Builder
		for i := range blocks {
			fmt.Fprintf(&body, "a%d = Reshape(x%d, six)  b%d = Transpose<perm = [0,1,3,2,4,5]>(a%d)  c%d = Reshape(b%d, two)  x%d = Relu(c%d)\n", i, i, i, i, i, i, i+1, i)
		}
		m := modeltest.Parse(b, fmt.Sprintf("g (float[8,8] x0) => (float[8,8] x%d) <int64[6] six = {2,2,2,2,2,2}, int64[2] two = {8,8}> {%s}", blocks, &body))
		b.Run(fmt.Sprint(4*blocks, " nodes"), func(b *testing.B) {
			for b.Loop() {
				if r, err := fit.Run(b.Context(), m, qnn, fit.Options{}); err != nil || !isClean(r.After) {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fit.Run(ctx, modeltest.Parse(t, noisy), qnn, fit.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
