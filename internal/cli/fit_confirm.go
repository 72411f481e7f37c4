package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/live"
)

// confirm asks the real provider, where it is installed, and returns how the result ran on it, if it did.
func (f *fitFlags) confirm(a *app, result *fit.Result) (ran *live.Comparison, err error) {
	target := result.After.Target
	err = f.verify.runtime.with(func(runtime *live.Runtime) (err error) {
		if gated := f.accuracy != (live.AccuracyGates{}); f.noCompile || target.EP == "cpu" && !gated {
			a.status.show("loading the result on " + target.Label())
			err = runtime.ConfirmFit(context.Background(), result, live.ConfirmOptions{SkipCompile: f.noCompile})
		} else if ran, err = f.runOnTarget(a, runtime, result); gated && err != nil {
			return f.verifyFailure(err) // a gate does not pass for want of a run
		}
		if result.Confirmed != nil {
			a.warnAll(result.Confirmed.Warnings[len(result.After.Warnings):])
		}
		switch {
		case errors.Is(err, live.ErrUnavailable):
			a.warnf("%s does not run here, so the placement is only predicted", target)
		case errors.Is(err, live.ErrUnverifiable):
			a.warnf("%v", err)
		default:
			return f.verifyFailure(err)
		}
		return nil
	})
	return ran, err
}

func (f *fitFlags) runOnTarget(a *app, runtime *live.Runtime, result *fit.Result) (*live.Comparison, error) {
	// The samples were checked against the original, whose interface the result keeps or adds to.
	_, joined, err := result.Comparable()
	if err != nil {
		return nil, err
	}
	samples, err := f.verify.feed.open(joined)
	if err != nil {
		return nil, err
	}
	return runtime.VerifyOnTarget(context.Background(), result, live.CompareOptions{
		Samples: samples, Seed: f.verify.seed, Gates: f.accuracy, Progress: a.status.follow(),
	})
}

// verifyFailure adds the ways out to a result that is wrong on the provider.
func (f *fitFlags) verifyFailure(err error) error {
	failed, ok := errors.AsType[*live.VerifyError](err)
	if !ok || failed.Comparison == nil || failed.Comparison.Failure != "" {
		return verifyFailure(err)
	}
	remedy := "without --verify it is written, and `onnxtool diff OUT --ep " + failed.Comparison.Execution.Target.EP + "` then finds the cause"
	if !f.verify.feed.given() {
		remedy = "the inputs were made up, so try real ones with --feed; " + remedy
	}
	return fmt.Errorf("%w (%s)", verifyFailure(err), remedy)
}
