package live_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

const (
	rightModel = `g (float[4] x) => (float[4] y) { a = Relu(x) y = Exp(a) }`
	wrongModel = `g (float[4] x) => (float[4] y) { a = Abs(x) y = Exp(a) }`
)

func expectTexts(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("no %q in\n%s", text, got)
		}
	}
}

func TestVerifyNamesTheRuleAtFault(t *testing.T) {
	r, rules := open(t), []string{"first", "second", "third"}
	for _, culprit := range rules {
		_, err := r.Verify(t.Context(), live.Change{
			Before: parse(rightModel), After: parse(wrongModel), Rules: rules,
			Without: func(_ context.Context, skipped []string) (*graph.Model, error) {
				if slices.Contains(skipped, culprit) {
					return parse(rightModel), nil
				}
				return parse(wrongModel), nil
			},
		}, live.CompareOptions{})
		if failed, ok := errors.AsType[*live.VerifyError](err); !ok || failed.Rule != culprit {
			t.Fatalf("got %v, want %s at fault", err, culprit)
		}
		expectTexts(t, err.Error(), `output "y"`, `begins at "a" (Relu #0)`, "at fault is "+culprit)
	}
	c, err := r.Verify(t.Context(), live.Change{Before: parse(rightModel), After: parse(rightModel)}, live.CompareOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := c.WriteVerified(&text); err != nil {
		t.Fatal(err)
	}
	expectTexts(t, text.String(), "identical results", r.Version())
}

func TestAFitCanBeDoneAgainWithoutItsRules(t *testing.T) {
	m := parse(`g (float[n,8] x) => (float[n,8] y) { y = Erf(x) }`)
	result, err := fit.Run(t.Context(), m, epcompat.Target{EP: "qnn"}, fit.Options{Dims: map[string]int64{"n": 1}, Allow: []fit.Kind{fit.Approximate}})
	if err != nil {
		t.Fatal(err)
	}
	change, err := live.Fitted(result)
	if err != nil || len(change.Rules) == 0 || change.After.Graph().Outputs()[0].Producer().Is("Erf") {
		t.Fatalf("got the rules %v, and %v", change.Rules, err)
	}
	again, err := change.Without(t.Context(), change.Rules)
	if err != nil || !again.Graph().Outputs()[0].Producer().Is("Erf") {
		t.Errorf("the Erf is gone, or %v", err)
	}
}

func TestComparisonAsTextAndJSON(t *testing.T) {
	g := parse(`g (float[4] x) => (float[4] logits, float[4] noise) { logits = Relu(x) noise = RandomNormalLike(x) }`).Graph()
	c := &live.Comparison{ORTVersion: "1.29.0", RTol: 0.01, Trials: []string{"random inputs"}, Outputs: []live.Difference{
		{A: g.Value("logits"), Elements: 10, Differing: 3, MaxError: math.Inf(1), Cosine: 0.5, Trial: "random inputs"},
		{B: g.Value("noise"), Equal: true, Random: true},
	}}
	c.First = &c.Outputs[0]
	var text strings.Builder
	if err := errors.Join(c.WriteText(&text), json.NewEncoder(&text).Encode(c)); err != nil {
		t.Fatal(err)
	}
	expectTexts(t, text.String(), "3 of 10 elements differ", "0.500000", "random, not compared", `diverges is "logits"`, `"max_error":"Infinity"`)
}

// Did simplifying keep the results, and if not, by which rule?
func ExampleRuntime_Verify() {
	model := parse(`g (float[n,8] x) => (float[n,8] y) { a = Identity(x) y = Exp(a) }`)
	before, options := model.Clone(), transform.SimplifyOptions{}
	done, err := transform.Simplify(model, options)
	if err != nil {
		log.Fatal(err)
	}
	runtime, err := live.Open(context.Background(), live.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer runtime.Close()

	_, err = runtime.Verify(context.Background(), live.Simplified(before, model, options, done), live.CompareOptions{})
	if failed, ok := errors.AsType[*live.VerifyError](err); ok {
		fmt.Println("skip", failed.Rule)
	}
}
