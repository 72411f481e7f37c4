package fit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/pass/cliff"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// A Timing is the time that a provider's compiler expects of a model.
type Timing struct {
	Microseconds float64
	Chip         string // that the time is for
	Unpriced     int    // the operators that it leaves out
}

// A Speedup tells what Options.Faster has gained on the model as the cures left it. Its times are
// those that the compiler expects, and no measurements. They are 0 if the model has none.
// For a chain of three models or more, they add up one run of each model for the provider.
type Speedup struct {
	Before float64 `json:"microseconds_before"`
	After  float64 `json:"microseconds"`
	Chip   string  `json:"chip"`
	// Live is set if Options.Estimate gave the times. Otherwise they are predicted.
	Live bool `json:"live"`
	// Unasked says why Options.Estimate gave none.
	Unasked string `json:"unasked,omitempty"`
	// Rules names those that have been kept for the sake of time.
	Rules []string `json:"rules"`
	// Untried names the rules that might have gained more, had their kind been allowed.
	Untried []string `json:"untried"`
}

// The share of the time that a step must save. A prediction is too coarse to be trusted with little.
const (
	leastGain          = 0.01
	leastPredictedGain = 0.25
)

// timedGeneration stands in for those of which no chip has estimates.
const timedGeneration = "v73"

var errNoTime = errors.New("the model has no time")

// A race keeps the fastest state that it has been offered.
type race struct {
	*search
	Speedup
	clock epcompat.Target
	// now is best, or else the first state laid open, which is worth keeping only with a step on it.
	now, best *state
	time      Timing // of best
}

func checkFaster(before *epcompat.Report) error {
	if t := before.Target; t.EP != "qnn" || t.Device != "npu" {
		return fmt.Errorf("%w: only qnn:npu has a time to make a model faster by, and %s has none", ErrOption, t.Label())
	}
	return nil
}

// quicken writes each slow form in the fastest of its ways.
func (s *search) quicken(start *state) (*state, *Speedup, error) {
	r := &race{search: s, Speedup: Speedup{Rules: []string{}, Untried: []string{}}, clock: s.target, best: start}
	if err := r.begin(); err != nil {
		return start, &r.Speedup, s.stopped()
	}
	r.now = s.opened(start)
	for _, form := range cliff.Forms() {
		r.run(form)
	}
	r.After = r.time.Microseconds
	for _, taken := range r.best.steps[len(start.steps):] {
		if c := taken.cure; c != cure.Fold && c != cure.InlineCalls && !slices.Contains(r.Rules, c.Name) {
			r.Rules = append(r.Rules, c.Name)
		}
	}
	return r.best, &r.Speedup, s.stopped()
}

// quickenChain quickens each model for the provider by itself, as the uncut one hides a loop's step, and may have no time.
func (s *search) quickenChain(e ending) (ending, *Speedup, error) {
	total, steps := &Speedup{Rules: []string{}, Untried: []string{}}, slices.Clone(e.steps)
	stages := slices.Concat([]Stage{{Model: e.editor.Model, After: e.report}}, e.stages)
	first := *e.state
	for i, stage := range stages {
		if stage.After == nil {
			continue
		}
		inner, allow := s.forPart()
		start, err := inner.begin(stage.Model)
		if err != nil {
			return e, nil, err
		}
		inner.allowed, inner.costly = allow, true
		best, gain, err := inner.quicken(start)
		if err != nil {
			return e, nil, err
		} else if total.add(gain); best == start {
			continue
		}
		stages[i].Model, stages[i].After, steps = best.editor.Model, inner.advised(best), append(steps, best.steps...)
		if i == 0 {
			first = *best
		}
	}
	first.steps = steps
	e.state, e.stages = &first, stages[1:]
	return e, total, nil
}

func (s *Speedup) add(part *Speedup) {
	if part.Chip == "" {
		return
	}
	s.Live = part.Live && (s.Live || s.Chip == "")
	s.Before, s.After, s.Chip, s.Unasked = s.Before+part.Before, s.After+part.After, part.Chip, cmp.Or(s.Unasked, part.Unasked)
	s.Rules, s.Untried = union(s.Rules, part.Rules), union(s.Untried, part.Untried)
}

func union(list, more []string) []string {
	return append(list, slices.DeleteFunc(more, func(name string) bool { return slices.Contains(list, name) })...)
}

// begin chooses the clock, and reads it for the first time.
func (r *race) begin() (err error) {
	if r.best.score.fatal > 0 || r.best.report.Verdict() == epcompat.AllOnCPU {
		return errNoTime
	}
	if r.best.report.Time == nil {
		r.clock.SoC, r.clock.Options = timedGeneration, maps.Clone(r.clock.Options)
		maps.DeleteFunc(r.clock.Options, func(name, _ string) bool { return name == "soc_model" || name == "htp_arch" })
	}
	r.Live = r.options.Estimate != nil
	if r.time, err = r.read(r.best); err != nil && r.Live {
		r.Live, r.Unasked = false, err.Error()
		r.time, err = r.read(r.best)
	}
	r.Before, r.Chip = r.time.Microseconds, r.time.Chip
	return err
}

func (r *race) read(now *state) (Timing, error) {
	if r.Live {
		return r.options.Estimate(now.editor.Model, r.clock)
	}
	report, err := epcompat.Analyze(now.editor.Model, r.clock, epcompat.Options{SkipRemedies: true})
	if err != nil {
		return Timing{}, err
	} else if report.Time == nil {
		return Timing{}, errNoTime
	}
	return timingOf(report), nil
}

func timingOf(r *epcompat.Report) Timing {
	if r.Time == nil {
		return Timing{}
	}
	return Timing{r.Time.Microseconds, r.Time.Chip, len(r.Time.Unpriced)}
}

// run offers each way to write a form. Without the compiler, it does so only where the form is steep, if it is anywhere.
func (r *race) run(form *cliff.Form) {
	from, nodes := r.now, form.Nodes(r.now.editor.Facts)
	steep := form.Steep(from.editor.Facts)
	if !r.Live && len(steep) > 0 {
		nodes = steep
	}
	covered := "" // an exact cure that has left nothing for its twin
	for _, name := range form.Cures {
		c := cure.Named(name)
		if len(nodes) == 0 || covered != "" && c.Relaxes == covered {
			continue
		} else if !r.uses(c) && !slices.Contains(r.options.Skip, c.Relaxes) && !slices.Contains(r.options.Skip, name) && !slices.Contains(r.Untried, name) {
			r.Untried = append(r.Untried, name)
		}
		next := r.harmless(from, c, form.Variant, nodes)
		if next != nil && next.steps[len(from.steps)].Count == len(nodes) {
			covered = name
		}
		if next != nil && form.Then != nil {
			next = r.harmless(next, cure.Named(form.Then.Cures[0]), form.Then.Variant, form.Then.Nodes(next.editor.Facts))
		}
		if next != nil {
			r.offer(next, len(steep) > 0)
		}
	}
}

// offer keeps a state that is faster, and not for having more operators that cost nothing. One that the compiler refuses is not.
// A steep form has been measured, which counts for more than a prediction.
func (r *race) offer(next *state, steep bool) {
	gain := leastPredictedGain
	if r.Live {
		gain = leastGain
	}
	t, err := r.read(next)
	if err == nil && (steep && !r.Live || t.Unpriced <= r.time.Unpriced && t.Microseconds < r.time.Microseconds*(1-gain)) {
		r.now, r.best, r.time = next, next, t
	}
}

// opened inlines the calls and folds what is constant, as either hides forms.
func (s *search) opened(now *state) *state {
	for _, c := range []*cure.Cure{cure.InlineCalls, cure.Fold} {
		for {
			next := s.harmless(now, c, 0, slices.Collect(now.editor.Model.Graph().Nodes()))
			if next != nil {
				now = next
			}
			if next == nil || c == cure.Fold {
				break
			}
		}
	}
	return now
}

// harmless applies a cure, and finishes its work. The result is nil if that does nothing, or is placed worse.
func (s *search) harmless(from *state, c *cure.Cure, variant int, nodes []*graph.Node) *state {
	if len(nodes) == 0 || !s.uses(c) {
		return nil
	}
	p := problem{nodes: lists.Map(nodes, (*graph.Node).ID)}
	s.trialsLeft = maxTrials
	next, err := s.apply(from, c, p, variant)
	if err != nil {
		return nil
	}
	next = s.finish(from, next, []attempt{{cure: c, nodes: len(nodes)}})
	if from.score.better(next.score) || from.score.nearer(next.score) || checkKernels(from, next, p) != nil {
		return nil
	}
	return next
}
