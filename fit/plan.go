package fit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// A Plan has what to add to the options of a result that is split, so that the provider gets
// 95% of the MACs, or else as many as it can. It has been tried, with a stand-in for each size of 0.
type Plan struct {
	Allow []Kind
	// Dims, Shapes and Caps are as in Options. A size of 0 is one that only the user can know.
	Dims   map[string]int64
	Shapes map[string][]int64
	Caps   map[string]int64
	// After, Models and Share are as in a Suggestion.
	After  *epcompat.Report
	Models int
	Share  *float64
}

// Flags returns the plan as arguments of `onnxtool fit`, with N for each size that it lacks.
func (p *Plan) Flags() (flags []string) {
	add := func(flag, name string, sizes ...int64) {
		flags = append(flags, flag, name+"="+lists.Join(sizes, ",", func(size int64) string {
			if size == 0 {
				return "N"
			}
			return strconv.FormatInt(size, 10)
		}))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Dims)) {
		add("--dim", name, p.Dims[name])
	}
	for _, name := range slices.Sorted(maps.Keys(p.Shapes)) {
		add("--shape", name, p.Shapes[name]...)
	}
	if len(p.Allow) > 0 {
		flags = append(flags, "--allow", kindList(p.Allow))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Caps)) {
		add("--cap", name, p.Caps[name])
	}
	return flags
}

// standIns are tried for the sizes that only the user can know. An image of 64 pixels is too small for some networks.
func standIns() []int64 { return []int64{64, 224} }

// plan returns the way to best, which is what more kinds reach; or a better one, with sizes and caps. Furthest is uncut.
func (s *search) plan(r *Result, end, best ending, furthest *state) *Plan {
	var found *Plan
	if best.state != end.state {
		found = s.planOf(best)
	}
	if isEnough(best.share) {
		return found
	}
	p := &Plan{}
	if furthest.wantsSizes() && len(fixedcache.GrowingCaches(r.original)) == 0 {
		p.Dims, p.Shapes = openSizes(furthest.editor.Model)
	} else if !p.addCaps(r.original, furthest, true) {
		return found
	}
	for _, size := range standIns() {
		if reached, err := s.rehearse(r.original, p, size); err == nil {
			if reached.share == nil || best.share != nil && *reached.share < *best.share+leastShare {
				break
			}
			found = s.planOf(reached)
			found.Dims, found.Shapes, found.Caps = p.Dims, p.Shapes, p.Caps
			break
		}
	}
	return found
}

// wantsSizes reports whether the target refuses open dims, or may do so once it sees the steps of a loop.
func (s *state) wantsSizes() bool {
	return slices.ContainsFunc(s.problems, func(p problem) bool { return p.code == reason.DynamicShape }) ||
		slices.ContainsFunc(heavyOff(s), isRepeated) && cure.HasOpenDims(s.editor.Facts, s.editor.Model)
}

func (s *search) planOf(e ending) *Plan {
	p := &Plan{After: e.spokenFor(e.report), Models: 1 + len(e.stages), Share: e.share}
	for _, kind := range []Kind{Freeze, Approximate, Interface} {
		if !slices.Contains(s.options.Allow, kind) && slices.ContainsFunc(e.steps, func(taken step) bool { return kindOf(taken.cure) == kind }) {
			p.Allow = append(p.Allow, kind)
		}
	}
	return p
}

// openSizes returns the sizes that a model's inputs lack, each as 0.
func openSizes(m *graph.Model) (dims map[string]int64, shapes map[string][]int64) {
	dims, shapes = map[string]int64{}, map[string][]int64{}
	for _, v := range query.RequiredInputs(m) {
		shape := v.Type().Shape
		for _, d := range shape {
			size, _ := d.Size()
			if slices.ContainsFunc(shape, query.IsNameless) {
				shapes[v.Name()] = append(shapes[v.Name()], max(size, 0))
			} else if d.Name() != "" {
				dims[d.Name()] = 0
			}
		}
	}
	return dims, shapes
}

// addCaps adds those that the MACs off the provider need, and reports whether one is new.
// Before the rules have been tried, only a length without a bound is sure to need one.
func (p *Plan) addCaps(original *graph.Model, now *state, tried bool) (added bool) {
	if !now.dependsOnData() {
		return false
	}
	for name, most := range cure.CapsFor(now.editor, heavyOff(now)) {
		if _, known := p.Caps[name]; !known && (tried || most == 0) && original.Graph().Value(name) != nil {
			if p.Caps == nil {
				p.Caps = map[string]int64{}
			}
			p.Caps[name], added = most, true
		}
	}
	return added
}

// rehearse fits the original with all kinds and a plan's sizes, and adds the caps that only those sizes lay bare.
func (s *search) rehearse(original *graph.Model, p *Plan, standIn int64) (ending, error) {
	for {
		o := p.options(original, s.options, standIn)
		if err := o.check(original); err != nil {
			return ending{}, err
		}
		inner := newSearch(context.Background(), s.target, o)
		inner.stopped, inner.hasty = s.stopped, true
		now, err := inner.capped(original)
		if err != nil {
			return ending{}, err
		} else if len(p.Caps) == 0 && p.addCaps(original, now, false) {
			continue
		}
		now = inner.pad(inner.fit(now, o.Allow))
		if isEnough(inner.shareOf(now)) || !p.addCaps(original, now, true) {
			return inner.end(now, o.Allow), nil
		}
	}
}

// options adds a plan to those given. A first axis is taken for a batch of 1.
func (p *Plan) options(m *graph.Model, given Options, standIn int64) Options {
	o := Options{Allow: []Kind{Freeze, Approximate, Interface}, Skip: given.Skip, Dims: map[string]int64{}, Shapes: map[string][]int64{}, Caps: map[string]int64{}}
	for name, size := range p.Caps {
		o.Caps[name] = cmp.Or(size, standIn)
	}
	for _, v := range query.RequiredInputs(m) {
		for axis, d := range v.Type().Shape {
			size := standIn
			if axis == 0 {
				size = 1
			}
			if open, sized := p.Shapes[v.Name()]; sized {
				o.Shapes[v.Name()] = append(o.Shapes[v.Name()], cmp.Or(open[axis], size))
			} else if _, open := p.Dims[d.Name()]; open {
				o.Dims[d.Name()] = max(o.Dims[d.Name()], size)
			}
		}
	}
	maps.Copy(o.Dims, given.Dims)
	maps.Copy(o.Shapes, given.Shapes)
	maps.Copy(o.Caps, given.Caps)
	return o
}

// capped is begin, followed by the caps of the options.
func (s *search) capped(m *graph.Model) (*state, error) {
	start, err := s.begin(m)
	if err != nil || len(s.options.Caps) == 0 {
		return start, err
	}
	if start, err = s.apply(start, cure.CapLength, problem{}, 0); err != nil {
		return nil, cmp.Or(s.stopped(), fmt.Errorf("%w: %w; a run without caps names the values that can be capped", ErrOption, err))
	}
	return start, nil
}
