package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
)

// A VerifyError says that a changed model is not as good as the original.
type VerifyError struct {
	// Comparison shows how the results differ. It is nil if the result did not load on its target.
	Comparison *Comparison
	// Rule names the rule at fault, if one was found.
	Rule string

	refusal *epcompat.Report
}

func (e *VerifyError) Error() string {
	text := "verification failed: " + e.complaint()
	if e.Rule != "" {
		text += "; the rule at fault is " + e.Rule
	}
	return text
}

func (e *VerifyError) complaint() string {
	c := e.Comparison
	if c == nil {
		return fmt.Sprintf("the result does not load on %s: %s", e.refusal.Target.Label(), e.refusal.Causes[0].Message)
	} else if c.Failure != "" {
		return e.place() + "the result " + c.Failure
	}
	output := c.Outputs[slices.IndexFunc(c.Outputs, func(d Difference) bool { return !d.Equal })]
	text := e.place() + "output " + output.String()
	if output.Shortfall != "" {
		text += " (" + output.Trial + ")"
	} else if output.Mismatch == "" {
		text += fmt.Sprintf(" (rtol %g; %s)", c.RTol, output.Trial)
	}
	if c.First != nil && c.First.Name() != output.Name() {
		text += "; it begins at " + c.First.String()
	}
	return text
}

func (e *VerifyError) place() string {
	if e.Comparison.Execution == nil {
		return ""
	}
	return "on " + e.Comparison.Execution.Target.Label() + ", "
}

// Verify shows that a change has kept a model's results. If it has not, the error is a *VerifyError,
// which says where the difference begins and which rule is at fault. What o leaves open, such as
// sizes and the tolerance, follows from the change: one that makes the arithmetic coarser is
// judged as by CompareOptions.Overall, and any other element by element.
func (r *Runtime) Verify(ctx context.Context, c Change, o CompareOptions) (*Comparison, error) {
	o.Dims, o.Shapes = overlaid(c.options.Dims, o.Dims), overlaid(c.options.Shapes, o.Shapes)
	o.RTol, o.Part, o.Locate = cmp.Or(o.RTol, c.options.RTol), o.Part || c.options.Part, true
	o.Overall = o.Overall || o.Target != nil || precisionOf(c.After) > precisionOf(c.Before)
	var outputs []Difference
	var last *Comparison
	for _, m := range append([]*graph.Model{c.After}, c.others...) {
		var err error
		if last, err = r.Compare(ctx, c.Before, m, o); err != nil {
			return nil, fmt.Errorf("cannot verify: %w", err)
		}
		if !last.Equal() {
			return nil, &VerifyError{Comparison: last, Rule: r.blame(ctx, c, o)}
		}
		outputs = append(outputs, last.Outputs...)
	}
	last.Outputs = outputs
	return last, nil
}

func overlaid[V any](under, over map[string]V) map[string]V {
	both := map[string]V{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// blame finds the shortest run of rules that spoils the model, and names its last.
func (r *Runtime) blame(ctx context.Context, c Change, o CompareOptions) string {
	if c.Without == nil {
		return ""
	}
	o.Progress.Report("looking for the rule at fault", 0, 0)
	o.Locate, o.Progress = false, nil
	var err error
	count := sort.Search(len(c.Rules), func(count int) bool {
		var m *graph.Model
		var fewer *Comparison
		if err == nil {
			m, err = c.Without(ctx, c.Rules[count:])
		}
		if err == nil {
			fewer, err = r.Compare(ctx, c.Before, m, o)
		}
		return err != nil || !fewer.Equal()
	})
	if err != nil || count == 0 {
		return ""
	}
	return c.Rules[count-1]
}

// ConfirmFit loads a fitted model on its target, and sets result.Confirmed; and likewise its stages. If one does not load
// although it was expected to, the error is a *VerifyError.
func (r *Runtime) ConfirmFit(ctx context.Context, result *fit.Result, o ConfirmOptions) error {
	return eachPart(result, func(_ int, part *fit.Result) error { return r.confirmPart(ctx, part, o) })
}

func (r *Runtime) confirmPart(ctx context.Context, result *fit.Result, o ConfirmOptions) error {
	actual, err := r.Confirm(ctx, result.Model, result.After, o)
	if err != nil {
		return err
	}
	result.Confirmed = actual.Report
	if actual.Report.Loads == epcompat.No && result.After.Loads != epcompat.No {
		return &VerifyError{refusal: actual.Report}
	}
	return nil
}
