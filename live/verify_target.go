package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// An emulator takes some seconds for 10⁹ MACs. The bounds go by the model, so that every machine runs the same samples.
const (
	emulatedSamples    = 8
	emulatedMACs       = 5e9  // of all samples, beyond the first
	emulatedMACsAtMost = 1e11 // of one
)

// VerifyOnTarget does what ConfirmFit does, and also runs the fitted model on its target and on the CPU.
// If it is wrong there, by o.Gates or else as by CompareOptions.Overall, the error is a *VerifyError.
//
// An emulator gets at most 8 of the samples, evenly spread, and fewer of a large model. The error is ErrUnverifiable,
// with result.Confirmed set, if the model is too large for even one, if nothing of it runs on the target,
// or if made-up inputs leave the matter open. Outputs behind a ranking, such as TopK, or a rounding
// may differ if all agrees once that is done as on the CPU: see Comparison.Reordered.
//
// A later stage that is meant for the target is fed what the models before it give on the CPU. Its outputs follow the first's.
func (r *Runtime) VerifyOnTarget(ctx context.Context, result *fit.Result, o CompareOptions) (all *Comparison, err error) {
	var open error
	err = eachPart(result, func(place int, part *fit.Result) error {
		fed := o
		if len(result.Stages) > 0 && (place > 0 || o.Samples != nil) {
			fed.Inputs, fed.Samples = nil, r.handedOn(ctx, append([]fit.Stage{{Model: result.Model}}, result.Stages[:place]...), o)
		}
		c, err := r.verifyPart(ctx, part, fed, o.Samples == nil)
		switch {
		case errors.Is(err, ErrUnverifiable):
			open = cmp.Or(open, err)
		case err != nil:
			return err
		case all == nil:
			all = c
		default:
			all.Outputs, all.Reordered = append(all.Outputs, c.Outputs...), append(all.Reordered, c.Reordered...)
		}
		return nil
	})
	if err = cmp.Or(err, open); err != nil {
		return nil, err
	}
	return all, nil
}

func (r *Runtime) verifyPart(ctx context.Context, result *fit.Result, o CompareOptions, madeUp bool) (*Comparison, error) {
	c, err := r.runFitted(ctx, result, o)
	if err != nil && !errors.Is(err, ErrUnverifiable) {
		return nil, err
	}
	o.Progress.Report("asking where the nodes run on "+result.After.Target.Label(), 0, 0)
	compiled := c != nil && c.Execution != nil
	if err := r.confirmPart(ctx, result, ConfirmOptions{SkipCompile: compiled}); err != nil {
		return nil, err
	}
	switch {
	case err != nil:
		return nil, err
	case result.Confirmed.Loads == epcompat.No:
		return nil, fmt.Errorf("%w on %s: the result does not load", ErrUnverifiable, result.After.Target.Label())
	case errors.Is(c.cause, ErrNothingPlaced):
		return nil, fmt.Errorf("%w on %s: it takes no node", ErrUnverifiable, result.After.Target.Label())
	case madeUp && inconclusive(result.Model, c, o):
		return nil, fmt.Errorf("%w on %s: output %s, which on made-up inputs proves no fault; give it real samples",
			ErrUnverifiable, result.After.Target.Label(), c.Outputs[slices.IndexFunc(c.Outputs, Difference.differs)])
	case !c.Equal():
		return nil, &VerifyError{Comparison: c}
	}
	return c, nil
}

func (d Difference) differs() bool { return !d.Equal }

// inconclusive reports whether a model differs on made-up inputs, but not so much as to prove a fault.
// Noise is full of near ties, and far from its data a quantized model can be so unstable that
// the least rounding does as much on the CPU.
func inconclusive(m *graph.Model, c *Comparison, o CompareOptions) bool {
	leastSQNR, leastCosine := 20.0, 0.99
	if precisionOf(m) == quantized {
		leastSQNR, leastCosine = -3, 0.25
	}
	plainlyWrong := func(d Difference) bool {
		return !d.Equal && (d.Accuracy == nil || d.Accuracy.SQNR < leastSQNR || d.Accuracy.Cosine < leastCosine)
	}
	return c.Failure == "" && !c.Equal() && o.Gates == AccuracyGates{} && !slices.ContainsFunc(c.Outputs, plainlyWrong)
}

func (r *Runtime) runFitted(ctx context.Context, result *fit.Result, o CompareOptions) (*Comparison, error) {
	m, target, macs := result.Model, result.After.Target, int64(0)
	for _, n := range result.After.Nodes {
		macs += min(n.MACs, emulatedMACsAtMost+1)
	}
	providers, err := r.providers(ctx, &target)
	if err != nil {
		return nil, err
	}
	info, err := r.session.Info(ctx)
	if err != nil {
		return nil, err
	}
	o.Target, o.Overall, o.Locate = &target, true, false
	skipped := 0
	if len(providers) > 0 && info.Emulates(providers[0]) {
		if macs > emulatedMACsAtMost {
			return nil, fmt.Errorf("%w on %s: a model of more than %s MACs takes too long on its emulator", ErrUnverifiable, target.Label(), console.Magnitude(emulatedMACsAtMost))
		}
		most := int(max(1, min(emulatedMACs/max(macs, 1), emulatedSamples)))
		if o.oneTrial = most == 1; o.Samples != nil && o.Samples.Len() > most {
			o.Samples, skipped = spreadSamples(o.Samples, most), o.Samples.Len()-most
		}
	}
	c, err := r.Compare(ctx, m, m, o)
	if err != nil {
		return nil, fmt.Errorf("cannot verify on %s: %w", target.Label(), err)
	}
	// A second opinion may not load, or have no output that a gate applies to.
	if decided := r.compareDecided(ctx, m, c, o); decided != nil {
		for _, d := range c.Outputs {
			if !d.Equal {
				decided.Reordered = append(decided.Reordered, d.Name())
			}
		}
		decided.Samples, c = c.Samples, decided
	}
	c.Skipped = skipped
	return c, ctx.Err()
}

func spreadSamples(all Samples, count int) Samples {
	places := make([]int, count)
	for i := range places {
		places[i] = i * (all.Len() - 1) / max(count-1, 1)
	}
	return PickSamples(all, places...)
}
