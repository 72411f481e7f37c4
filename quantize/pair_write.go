package quantize

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/quantize/internal/calibrate"
	"github.com/onnxtool/onnxtool/quantize/internal/calls"
	"github.com/onnxtool/onnxtool/quantize/internal/prepare"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
	"github.com/onnxtool/onnxtool/quantize/internal/twin"
	"github.com/onnxtool/onnxtool/transform"
)

// A follower is a stage that takes its ranges, its precisions and its rounded weights from the leader's nodes.
type follower struct {
	file    string
	editor  *edit.Editor
	twins   map[*graph.Node]*graph.Node // in the leader
	layout  *qdq.Layout
	weights qdq.Weights
}

func (q *pairQuantizer) newFollower(ctx context.Context, file string) (*follower, error) {
	q.Progress.Report("fitting "+file, 0, 0)
	e, err := prepare.Fitted(ctx, q.float.Models[file], q.target, q.profile.Rewrites(), transform.ShapeOptions{})
	return &follower{file: file, editor: e, weights: qdq.Weights{}}, err
}

// follow lays a stage out once the leader is calibrated. Only the values that the leader lacks are measured.
func (q *pairQuantizer) follow(ctx context.Context, f *follower, marks *twin.Marks) (err error) {
	e := f.editor
	if err := prepare.SoftenMasksTo(e, q.result.Mask); err != nil {
		return err
	}
	if _, err := q.shapeProducts(e); err != nil {
		return err
	}
	if f.twins, err = marks.Match(q.layout.Editor, e); err != nil {
		return err
	}
	names := map[string]string{}
	for _, v := range query.RequiredInputs(e.Model) {
		names[v.Name()] = v.Name()
	}
	for n, other := range f.twins {
		for i, v := range n.Outputs() {
			if v != nil && other.Output(i) != nil {
				names[v.Name()] = other.Output(i).Name()
			}
		}
	}
	stats := q.layout.Stats.Renamed(names)
	if own := slices.DeleteFunc(qdq.Observed(e), func(name string) bool { _, known := stats.Ranges[name]; return known }); len(own) > 0 {
		more, err := calibrate.Measure(ctx, q.runtime, e.Model, own, q.record.Samples(e.Model, q.float.Prefill.Tokens), q.Progress)
		if err != nil {
			return err
		}
		maps.Copy(stats.Ranges, more.Ranges)
	}
	if f.layout, err = qdq.NewLayout(e, q.profile, stats); err != nil {
		return err
	}
	if i := slices.IndexFunc(f.layout.Steps, func(s *qdq.Step) bool { return s.HasWeights() && f.twins[s.Node] == nil }); i >= 0 {
		q.warnf("%s has products in a form of its own, first %q; their weights are rounded to nearest, and stored apart", f.file, keyOf(f.layout.Steps[i]))
	}
	return nil
}

// writeStage rounds to nearest the weights that the leader lacks.
func (q *pairQuantizer) writeStage(ctx context.Context, f *follower, leading qdq.Plan) (*graph.Model, error) {
	plan, usual := qdq.Plan{}, widths()[q.precision]
	usual.Activations = 16
	for _, s := range f.layout.Leaders() {
		plan[s] = usual
		if other := q.layout.StepAt(f.twins[s.Node]); other != nil {
			plan[s] = leading[other.Leader]
			f.weights.Borrow(s, q.weights, other)
		}
	}
	if err := f.layout.Round(ctx, plan, f.weights, nil); err != nil {
		return nil, err
	}
	return f.layout.Write(plan, f.weights)
}

// writePair returns the pair of a plan, before it is fitted.
func (q *pairQuantizer) writePair(ctx context.Context, plan qdq.Plan) (p *decoder.Pair, err error) {
	if err := q.layout.Round(ctx, plan, q.weights, q.data()); err != nil {
		return nil, err
	}
	p = &decoder.Pair{Manifest: q.float.Manifest, Models: map[string]*graph.Model{}}
	var marks twin.Marks
	for _, f := range q.stages {
		q.Progress.Report("writing "+f.file, 0, 0)
		if f.layout == nil {
			err = q.follow(ctx, f, &marks)
		}
		if err == nil {
			p.Models[f.file], err = q.writeStage(ctx, f, plan)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.file, err)
		}
	}
	for file, m := range q.cross {
		p.Models[file] = m.Clone()
	}
	return p, passIntegers(p)
}

// passIntegers puts each cache on the grid on which prefill's attention reads it, in all graphs. A host then
// copies integers, and the whole cache is not rounded again at each step.
func passIntegers(p *decoder.Pair) error {
	p.Caches = slices.Clone(p.Caches)
	passed := slices.Clone(p.Caches)
	for _, file := range p.Cross {
		for _, name := range query.Names(p.Models[file].Graph().Outputs()) {
			passed = append(passed, decoder.Cache{Input: name, Output: name})
		}
	}
	grids := make([]*calls.Grid, len(passed))
	for i, c := range passed {
		if grids[i] = calls.GridOf(p.Models[p.Prefill.Files[0]], c.Input); grids[i] != nil && i < len(p.Caches) {
			p.Caches[i].Scale, p.Caches[i].ZeroPoint = grids[i].Numbers()
		}
	}
	for _, file := range p.Files() {
		m := p.Models[file]
		e, err := edit.New(m, facts.Options{})
		if err != nil {
			return err
		}
		for i, grid := range grids {
			if grid != nil {
				grid.Take(e, passed[i].Input)
				grid.Give(e, passed[i].Output)
			}
		}
		if err := m.Graph().Sort(); err != nil {
			return err
		}
		e.PruneAll()
	}
	declare(p)
	return nil
}
