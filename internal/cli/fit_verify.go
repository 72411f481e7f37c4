package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

// approximateTolerance is the default for results that an approximate rule has moved.
const approximateTolerance = 5e-2

func (f *fitFlags) compareResults(a *app, m *graph.Model, target epcompat.Target, result *fit.Result) (*compared, error) {
	check := verification{options: live.CompareOptions{Dims: f.options.Dims, Shapes: f.options.Shapes}}
	var err error
	if check.before, check.after, err = result.Comparable(); err != nil {
		return nil, err
	}
	flags := f.verify
	for _, r := range result.Rewrites {
		if r.Kind == fit.Approximate && flags.rtol == nil {
			flags.rtol = new(approximateTolerance)
		}
		if r.Kind != fit.Interface {
			check.rules = append(check.rules, r.Name)
		}
	}
	check.without = func(skipped []string) (*graph.Model, error) {
		fewer := f.options
		fewer.Skip = slices.Concat(fewer.Skip, skipped)
		again, err := fit.Run(context.Background(), m, target, fewer)
		if err != nil {
			return nil, err
		}
		_, fitted, err := again.Comparable()
		return fitted, err
	}
	return a.verify(&flags, check)
}

// confirmPlacement asks the real provider, where it is installed.
func (f *fitFlags) confirmPlacement(a *app, o *fitOutcome) error {
	return f.verify.runtime.with(func(runtime *live.Runtime) error {
		a.status.show("loading the result on " + targetWords(o.After.Target))
		actual, err := runtime.Confirm(context.Background(), o.Model, o.After, live.ConfirmOptions{SkipCompile: f.noCompile})
		switch {
		case errors.Is(err, live.ErrUnavailable):
			a.warnf("%s does not run here, so the placement is only predicted", o.After.Target)
			return nil
		case err != nil:
			return err
		case actual.Report.Loads == epcompat.No && o.After.Loads != epcompat.No:
			why := fmt.Errorf("verification failed: the result does not load on %s: %s; nothing was written", targetWords(actual.Report.Target), topCause(actual.Report))
			return failure{statusNo, "verification-failed", why}
		}
		o.Confirmed = actual.Report
		return nil
	})
}
