package quantize

import (
	"context"
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/calls"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
	"github.com/onnxtool/onnxtool/quantize/internal/score"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// checkedSteps is how many tokens at the end of a held-out sequence are fed one at a time.
const checkedSteps = 16

// runFloat records the caches, and the logits that are wanted.
func (q *pairQuantizer) runFloat(ctx context.Context) error {
	q.Progress.Report("loading the float graphs", 0, 0)
	s, err := q.float.Load(ctx, q.runtime, live.LoadOptions{Unoptimized: true})
	if err != nil {
		return err
	}
	defer s.Close()
	if q.wanted, err = q.logits(ctx, s, q.heldSequences, checkedSteps); err != nil {
		return err
	}
	q.record, err = calls.NewRecord(ctx, &q.float.Manifest, s, q.sequences, q.Progress)
	return err
}

func (q *pairQuantizer) logits(ctx context.Context, s *decoder.Session, sequences []calls.Sequence, steps int) (all []*tensorvalue.Value, err error) {
	for i, sequence := range sequences {
		q.Progress.Report("running the held-out sequences", i, len(sequences))
		rows, err := calls.Follow(ctx, &q.float.Manifest, s, sequence, steps)
		if err == nil {
			rows, err = score.Counted(fixedcache.LogitsName, rows, nil)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, rows)
	}
	return all, nil
}

// logitsOf runs a pair, whose caches hold what it has computed itself. Without a target, each node is computed as it is written.
func (q *pairQuantizer) logitsOf(ctx context.Context, p *decoder.Pair, target *epcompat.Target, sequences []calls.Sequence, steps int) ([]*tensorvalue.Value, *live.Execution, error) {
	s, err := p.Load(ctx, q.runtime, live.LoadOptions{Target: target, Unoptimized: target == nil})
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	all, err := q.logits(ctx, s, sequences, steps)
	return all, s.Execution(), err
}

func (q *pairQuantizer) accuracy(sequences []calls.Sequence, wanted, got []*tensorvalue.Value) ([]Output, error) {
	meter := live.NewMeter(q.original.Graph().Outputs()[0])
	for i, sequence := range sequences {
		if err := meter.Add(sequence.Name, wanted[i], got[i]); err != nil {
			return nil, err
		}
	}
	return []Output{{Name: fixedcache.LogitsName, Float: true, Accuracy: meter.Accuracy()}}, nil
}

func (q *pairQuantizer) compare(ctx context.Context, p *decoder.Pair) ([]Output, error) {
	got, _, err := q.logitsOf(ctx, p, nil, q.heldSequences, checkedSteps)
	if err != nil {
		return nil, err
	}
	return q.accuracy(q.heldSequences, q.wanted, got)
}

func (q *pairQuantizer) tryPlan(ctx context.Context, plan qdq.Plan) ([]Output, error) {
	p, err := q.writePair(ctx, plan)
	if err != nil {
		return nil, err
	}
	return q.compare(ctx, p)
}

// finishPair writes the plan, fits it, splits it and checks it.
func (q *pairQuantizer) finishPair(ctx context.Context, plan qdq.Plan) (*PairResult, error) {
	p, err := q.writePair(ctx, plan)
	if err != nil {
		return nil, err
	}
	placements, err := q.fitAll(ctx, p)
	if err == nil && q.parts != (decoder.Parts{}) {
		if p, err = p.Split(q.parts); err == nil {
			placements, err = q.fitAll(ctx, p)
		}
	}
	if err != nil {
		return nil, err
	}
	r := q.result
	r.Placement, r.Choices = worstPlacement(p, placements), q.choices(plan)
	r.count(q.layout, plan)
	if r.Outputs, err = q.compare(ctx, p); err != nil {
		return nil, err
	}
	if r.Failure = q.failure(); r.Outputs[0].SQNR < poor {
		err = q.rankLeader(ctx, plan)
	}
	if err == nil && r.Failure == nil && q.Verify {
		err = q.verifyPair(ctx, p, placements)
	}
	return &PairResult{*r, p, placements}, err
}

func (q *pairQuantizer) fitAll(ctx context.Context, p *decoder.Pair) (map[string]*epcompat.Report, error) {
	placements := map[string]*epcompat.Report{}
	for _, file := range p.Files() {
		q.Progress.Report("fitting the quantized "+file, 0, 0)
		fitted, err := fit.Run(ctx, p.Models[file], q.target, fit.Options{})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		} else if err := transform.StaysValid(fitted.Model, q.original); err != nil {
			return nil, fmt.Errorf("%s would not be valid: %w", file, err)
		}
		p.Models[file], placements[file] = fitted.Model, fitted.After
	}
	return placements, nil
}

func worstPlacement(p *decoder.Pair, placements map[string]*epcompat.Report) (worst *epcompat.Report) {
	for _, file := range p.Files() {
		if r := placements[file]; worst == nil || worst.Loads != epcompat.No && (r.Loads == epcompat.No || r.CPUNodes() > worst.CPUNodes()) {
			worst = r
		}
	}
	return worst
}

// rankLeader finds the worst layers on the first call.
func (q *pairQuantizer) rankLeader(ctx context.Context, plan qdq.Plan) (err error) {
	defer func() { q.result.Model = nil }()
	if q.result.Model, err = q.write(ctx, plan); err != nil {
		return err
	}
	q.heldOut = q.calibration
	return q.rank(ctx, Output{})
}

// verifyPair asks the real provider where the nodes go, and has it compute a short prompt and two steps.
func (q *pairQuantizer) verifyPair(ctx context.Context, p *decoder.Pair, placements map[string]*epcompat.Report) error {
	const steps = 2
	r := q.result
	for _, file := range p.Files() {
		q.Progress.Report("asking "+r.Placement.Target.Label()+" about "+file, 0, 0)
		confirmed, err := q.runtime.Confirm(ctx, p.Models[file], placements[file], live.ConfirmOptions{SkipCompile: true})
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		placements[file] = confirmed.Report
	}
	r.Placement = worstPlacement(p, placements)
	short := []calls.Sequence{q.heldSequences[0]}
	short[0].Tokens = short[0].Tokens[:min(len(short[0].Tokens), int(p.Prefill.Tokens)+steps)]
	q.Progress.Report("loading the result on "+r.Placement.Target.Label(), 0, 0)
	got, execution, err := q.logitsOf(ctx, p, &q.target, short, steps)
	if err != nil {
		return q.failOnProvider(ctx, err)
	}
	wanted, _, floatErr := q.logitsOf(ctx, q.float, nil, short, steps)
	simulated, _, err := q.logitsOf(ctx, p, nil, short, steps)
	if err = errors.Join(floatErr, err); err != nil {
		return err
	}
	onProvider, err := q.accuracy(short, wanted, got)
	onCPU, other := q.accuracy(short, wanted, simulated)
	if err = errors.Join(err, other); err == nil {
		q.judgeProvider(&Verification{execution, onProvider}, onCPU)
	}
	return err
}
