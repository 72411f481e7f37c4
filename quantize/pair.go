package quantize

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/calls"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// A PairResult is a quantized pair, and how good it is. Its Model is nil, its Placement is the worst of Placements,
// its samples are sequences, and its one output is the logits of both stages.
type PairResult struct {
	Result
	Pair       *decoder.Pair
	Placements map[string]*epcompat.Report // by the names in the manifest
}

// A pairQuantizer calibrates one graph, the leader, which is prefill with the logits of every token. The two stages follow it.
type pairQuantizer struct {
	*quantizer
	float  *decoder.Pair // whole, and in float32
	parts  decoder.Parts
	stages [2]*follower
	cross  map[string]*graph.Model // quantized

	sequences, heldSequences []calls.Sequence
	record                   *calls.Record
	wanted                   []*tensorvalue.Value // for each sequence that is held out
}

// RunPair is Run for the graphs of package decoder. They get one set of weights and of ranges, and where the target
// computes attention on integers, the caches become integers on one grid. A pair in parts is split again by the same limit.
//
// A sample is as Manifest.OpenSamples describes it: tokens, from which the caches are computed. Dims and Shapes do not apply.
func RunPair(ctx context.Context, runtime *live.Runtime, p *decoder.Pair, target epcompat.Target, o Options) (*PairResult, error) {
	q, err := startPair(p, target, o)
	if err != nil {
		return nil, err
	}
	if err := q.attach(ctx, runtime); err != nil {
		return nil, err
	}
	r, err := q.run(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return r, nil
}

func startPair(p *decoder.Pair, target epcompat.Target, o Options) (q *pairQuantizer, err error) {
	if len(o.Dims)+len(o.Shapes) > 0 {
		return nil, optionf("the sizes of a decoder's graphs are fixed already")
	}
	q = &pairQuantizer{parts: p.Parts}
	if q.float, err = p.Split(decoder.Parts{}); err != nil {
		return nil, err
	}
	for _, file := range q.float.Files() {
		if err := checkModel(q.float.Models[file]); err != nil {
			return nil, err
		}
	}
	if err := inFloat32(q.float); err != nil {
		return nil, err
	}
	var sequences []calls.Sequence
	if o.Samples != nil {
		if sequences, err = calls.Sequences(&q.float.Manifest, o.Samples); err != nil {
			return nil, err
		}
	}
	leader, err := calls.Widened(q.float.Models[q.float.Prefill.Files[0]], p.Prefill.Tokens)
	if err != nil {
		return nil, err
	}
	o.Samples = calls.Starts(sequences, leader)
	if q.quantizer, err = start(leader, target, o); err != nil {
		return nil, err
	}
	rest, held := split(len(sequences))
	q.sequences, q.heldSequences = calls.ToTheEnd(lists.Pick(sequences, rest), p.Context), calls.ToTheEnd(lists.Pick(sequences, held), p.Context)
	return q, nil
}

// inFloat32 widens the caches and the logits of a pair in 16-bit floats, so that no Cast stands between a cache and its grid.
func inFloat32(p *decoder.Pair) error {
	if p.Caches[0].Type == tensorvalue.Float32.String() {
		return nil
	}
	for _, file := range slices.Concat(p.Prefill.Files, p.Decode.Files, p.Cross) {
		m := p.Models[file].Clone()
		if _, err := transform.ConvertPrecision(m, tensorvalue.Float32, transform.PrecisionOptions{Interface: true}); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		p.Models[file] = m
	}
	declare(p)
	return nil
}

// declare gives the manifest the types that the graphs have.
func declare(p *decoder.Pair) {
	p.Caches, p.Inputs = slices.Clone(p.Caches), slices.Clone(p.Inputs)
	for _, m := range p.Models {
		for _, v := range m.Graph().Inputs() {
			if i := slices.IndexFunc(p.Caches, func(c decoder.Cache) bool { return c.Input == v.Name() }); i >= 0 {
				p.Caches[i].Type = v.Type().Elem.String()
			} else if i := slices.IndexFunc(p.Inputs, func(input decoder.Input) bool { return input.Name == v.Name() }); i >= 0 {
				p.Inputs[i].Type = v.Type().Elem.String()
			}
		}
	}
}

func (q *pairQuantizer) run(ctx context.Context) (r *PairResult, err error) {
	if err := q.runFloat(ctx); err != nil {
		return nil, err
	}
	defer q.record.Close()
	q.calibration = q.record.Samples(q.original, q.float.Prefill.Tokens)
	for i, stage := range []decoder.Stage{q.float.Prefill, q.float.Decode} {
		if q.stages[i], err = q.newFollower(ctx, stage.Files[0]); err != nil {
			return nil, err
		}
	}
	if err := q.calibrate(ctx, q.stages[0].editor, q.stages[1].editor); err != nil {
		return nil, err
	} else if err := q.quantizeCross(ctx); err != nil {
		return nil, err
	}
	plan, err := q.plan(ctx, q.tryPlan)
	if err != nil {
		return nil, err
	}
	return q.finishPair(ctx, plan)
}

// quantizeCross treats as any model those that run once for each sequence.
func (q *pairQuantizer) quantizeCross(ctx context.Context) error {
	q.cross = map[string]*graph.Model{}
	for _, file := range q.float.Cross {
		m := q.float.Models[file]
		o := Options{Samples: calls.Starts(q.sequences, m), Precision: q.precision, Quick: q.Quick, Progress: q.Progress}
		if q.MinSQNR > 0 {
			o.Precision = ""
		}
		r, err := Run(ctx, q.runtime, m, q.target, o)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		q.cross[file] = r.Model
	}
	return nil
}
