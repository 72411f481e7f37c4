package live

import (
	"context"
	"slices"

	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/transform"
)

// A Change is what was done to a model, for Verify. Simplified, Fitted, Edited, Extracted and Merged
// describe the work of packages transform and fit. For any other work, set the fields.
type Change struct {
	Before, After *graph.Model
	// To have the rule at fault named, list those that were applied, in the order of
	// their first use, and say how to do the work again without some of them.
	Rules   []string
	Without func(ctx context.Context, skipped []string) (*graph.Model, error)

	options CompareOptions // the sizes, Part and RTol that the change calls for
	others  []*graph.Model // to be compared with Before too
}

// Simplified describes a call of transform.Simplify with options o. Before is a clone from before the call.
func Simplified(before, after *graph.Model, o transform.SimplifyOptions, report *transform.SimplifyReport) Change {
	c := Change{Before: before, After: after, options: CompareOptions{Dims: o.Dims, Shapes: o.Shapes}}
	for _, applied := range report.Applied {
		c.Rules = append(c.Rules, applied.Rule)
	}
	c.Without = func(_ context.Context, skipped []string) (*graph.Model, error) {
		again, fewer := before.Clone(), o
		fewer.Skip = slices.Concat(o.Skip, skipped)
		_, err := transform.Simplify(again, fewer)
		return again, err
	}
	return c
}

// approximateTolerance is the default for results that an approximate rule has moved.
const approximateTolerance = 5e-2

// Fitted describes a call of fit.Run. After an approximate rule, the default RTol is 5e-2.
func Fitted(result *fit.Result) (Change, error) {
	before, after, err := result.Comparable()
	if err != nil {
		return Change{}, err
	}
	c := Change{Before: before, After: after, options: CompareOptions{Dims: result.Options().Dims, Shapes: result.Options().Shapes}}
	for _, r := range result.Rewrites {
		if r.Kind == fit.Approximate {
			c.options.RTol = new(approximateTolerance)
		}
		if r.Kind != fit.Interface {
			c.Rules = append(c.Rules, r.Name)
		}
	}
	c.Without = func(ctx context.Context, skipped []string) (*graph.Model, error) {
		again, err := result.Without(ctx, skipped)
		if err != nil {
			return nil, err
		}
		_, fitted, err := again.Comparable()
		return fitted, err
	}
	return c, nil
}
