package quantize

import (
	"context"
	"slices"

	"github.com/onnxtool/onnxtool/quantize/internal/mix"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
)

// A trial tells how accurate a plan is on the held-out samples.
type trial func(context.Context, qdq.Plan) ([]Output, error)

func (q *quantizer) try(ctx context.Context, plan qdq.Plan) ([]Output, error) {
	m, err := q.write(ctx, plan)
	if err != nil {
		return nil, err
	}
	outputs, _, err := q.judge.compare(ctx, m, nil, q.heldOut.Len())
	return outputs, err
}

// plan gives each step its precision.
func (q *quantizer) plan(ctx context.Context, try trial) (qdq.Plan, error) {
	plan, pinned, err := q.pinnedPlan()
	if err != nil || len(pinned) == len(plan) || q.precision != W8A8 && q.MinSQNR == 0 {
		return plan, err
	}
	mixer := mix.New(q.layout, plan, pinned)
	if q.Quick {
		mixer.Guess()
	} else if err := mixer.Measure(ctx, q.runtime, q.calibration, q.Progress); err != nil {
		return nil, err
	}
	if q.MinSQNR == 0 {
		return mixer.Few(), nil
	}
	if err := q.layout.Round(ctx, plan, q.weights, q.data()); err != nil {
		return nil, err
	}
	return q.cheapest(ctx, mixer.Ladder(q.weights), try)
}

// cheapest bisects a ladder for the first plan that reaches the least SQNR. If none does, it returns the widest.
func (q *quantizer) cheapest(ctx context.Context, ladder mix.Ladder, try trial) (qdq.Plan, error) {
	// The plan is chosen on the held-out samples, so other data would do a little worse.
	const margin = 0.5
	low, high := 0, ladder.Len()-1
	for tried := 0; low < high; tried++ {
		q.Progress.Report("trying mixes", tried, 0)
		middle := (low + high) / 2
		outputs, err := try(ctx, ladder.Plan(middle))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(judged(outputs), func(o Output) bool { return o.SQNR < q.MinSQNR+margin }) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return ladder.Plan(low), nil
}
