package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// These bound the search for one problem, and count work rather than time so that results repeat.
const (
	maxChain  = 5  // cures, each of what the one before left
	maxTrials = 96 // predictions
	// A minor problem gets predictions of so many nodes in all, but at least a few.
	minorWork, fewTrials = 50_000, 8
)

var (
	errNoGain    = errors.New("the placement did not improve")
	errNoChange  = errors.New("nothing matched")
	errBadResult = errors.New("it gave an invalid model")
)

// A search looks for the steps that improve a model on one target.
type search struct {
	stopped func() error // not nil once the caller has given up
	target  epcompat.Target
	series  *epcompat.Series // of the target; made on first use
	options Options
	ranges  infer.Ranges // of the fitted model, once it has been measured

	allowed          []Kind
	costly           bool // cures that slow the model down are allowed too
	thrifty          bool // the current problem has few trials
	hasty            bool // only the share of the MACs is of interest
	storesShapes     bool
	trialsLeft       int
	effort           // for the current problem
	deadEnds         map[lead]deadEnd
	couldApproximate bool // a cure of that kind has matched while it was not allowed
	hopeless         map[problemKey]failure
	declined         map[problemKey][]Decline
	idleFolds        folding      // that the runtime makes too; it is never kept, so each later fold finds it again
	spare, spareOf   *edit.Editor // a clone that no cure has touched, and its original
}

// A failure is a problem that is not worth another try until its nodes change,
// a missed cure is allowed, or nothing else is left and the model has changed.
type failure struct {
	steps  int // that had been taken
	nodes  []int
	missed []*cure.Cure
}

func newSearch(ctx context.Context, target epcompat.Target, o Options) *search {
	return &search{stopped: ctx.Err, target: target, options: o, deadEnds: map[lead]deadEnd{}, hopeless: map[problemKey]failure{}, declined: map[problemKey][]Decline{}}
}

// begin fixes the dims that were given, folds what follows from them, removes what is empty, and stores the shapes.
func (s *search) begin(m *graph.Model) (*state, error) {
	m = m.Clone()
	cure.ImportStandard(m)
	e, err := edit.New(m, facts.Options{Dims: s.options.Dims, Shapes: s.options.Shapes, Proven: true})
	if err != nil {
		return nil, err
	}
	pinned, err := cure.PinDims.Apply(e, cure.Case{})
	if err != nil {
		return nil, err
	}
	// The names of the dims are gone, so the facts can no longer be inferred with them.
	if pinned.Count > 0 || len(s.options.Dims) > 0 {
		if e, err = edit.New(e.Model, facts.Options{Proven: true}); err != nil {
			return nil, err
		}
	}
	now := &state{editor: e} // mostly not worth predicting, as a step follows
	if pinned.Count > 0 {
		now.steps = []step{{cure.PinDims, pinned}}
		now, _ = s.prepare(now, cure.Fold)
	}
	now, _ = s.prepare(now, cure.AgreeOnShapes)
	now, _ = s.prepare(now, cure.DropEmpty)
	now, s.storesShapes = s.prepare(now, cure.StoreShapes)
	return s.predicted(now)
}

// predicted returns a state that may lack its prediction, with it.
func (s *search) predicted(now *state) (*state, error) {
	if now.report != nil {
		return now, nil
	}
	return s.predict(now.editor, now.steps)
}

func (s *search) loads(now *state) bool {
	now, err := s.predicted(now)
	return err == nil && now.score.fatal == 0
}

// prepare takes a step that the other cures build on, unless it is skipped or keeps the model from loading.
func (s *search) prepare(now *state, c *cure.Cure) (next *state, taken bool) {
	if !s.uses(c) {
		return now, false
	}
	next, err := s.apply(now, c, problem{}, 0)
	if err != nil || !s.loads(next) && s.loads(now) {
		return now, errors.Is(err, errNoChange)
	}
	return next, true
}

func (s *search) uses(c *cure.Cure) bool {
	skips := func(name string) bool { return name == c.Name || name == c.Relaxes }
	return !slices.ContainsFunc(s.options.Skip, skips) && (s.costly || !c.Costly) && (c.Kind == cure.Exact || slices.Contains(s.allowed, kindOf(c)))
}

// fit admits the kinds one by one, so that results and interface change only where nothing milder helps.
func (s *search) fit(now *state, allow []Kind) *state {
	if slices.Contains(allow, Freeze) { // it costs no precision, and spares other rewrites
		s.allowed = append(s.allowed, Freeze)
	}
	now = s.improve(now)
	s.costly = true
	now = s.improve(now)
	for _, kind := range []Kind{Approximate, Interface} {
		if slices.Contains(allow, kind) {
			s.allowed = append(s.allowed, kind)
			now = s.improve(now)
		}
	}
	return now
}

// improve climbs while single steps help, then crosses the dips that only several together get over.
func (s *search) improve(start *state) *state {
	now := start
	for {
		now, _ = s.climb(now, score.better)
		_, best := s.climb(now, score.nearer)
		if best.score.better(now.score) {
			now = best
		} else if !s.forgetFailuresBefore(now) {
			return s.restored(now, start)
		}
	}
}

// forgetFailuresBefore drops the failures on earlier models, and reports whether one of them is still a problem.
func (s *search) forgetFailuresBefore(now *state) (forgot bool) {
	for _, p := range now.problems {
		if f, failed := s.hopeless[p.problemKey]; failed && f.steps < len(now.steps) {
			delete(s.hopeless, p.problemKey)
			forgot = true
		}
	}
	return forgot
}

// climb keeps each step that is an advance. It returns where it ends, and the best state on the way.
func (s *search) climb(now *state, advance func(score, score) bool) (last, best *state) {
	best = now
	tried := map[problemKey]bool{}
	for i := 0; i < len(now.problems); i++ {
		p := now.problems[i]
		if tried[p.problemKey] || s.isHopeless(p) {
			continue
		}
		if s.trialsLeft, s.effort = maxTrials, (effort{}); s.isMinor(now, p) {
			s.trialsLeft = min(max(minorWork/max(now.size, 1), fewTrials), maxTrials)
		}
		if s.thrifty = s.trialsLeft < maxTrials; s.thrifty && s.hasty && p.code != reason.DataDependent {
			s.trialsLeft = 0
		}
		delete(s.declined, p.problemKey)
		next := s.treat(now, p, nil)
		switch s.thrifty = false; {
		case next != nil && (advance(next.score, now.score) || next.isLeanerThan(now)):
			if now, i = next, -1; now.score.better(best.score) {
				best = now
			}
		case next != nil && next.score.nearer(now.score):
			tried[p.problemKey] = true
		default:
			s.hopeless[p.problemKey] = failure{len(now.steps), p.nodes, s.missed}
		}
	}
	return now, best
}

// isMinor reports whether p costs no MACs and does no harm, and is outnumbered by what stays on the CPU in any case.
func (s *search) isMinor(now *state, p problem) bool {
	staying := 0
	for _, other := range now.problems {
		if s.isHopeless(other) && !other.mild {
			staying += len(other.nodes)
		}
	}
	return p.slight && staying > len(p.nodes)
}

func (s *search) isHopeless(p problem) bool {
	f, failed := s.hopeless[p.problemKey]
	return failed && slices.Equal(f.nodes, p.nodes) && !slices.ContainsFunc(f.missed, s.uses)
}

// An attempt is a cure that was applied to a problem at some number of nodes.
type attempt struct {
	cure    *cure.Cure
	problem problemKey
	nodes   int
	from    score
}

// repeats reports whether an earlier attempt has only brought its problem back, as narrowing a Cast does with a Cast.
func (a attempt) repeats(earlier attempt) bool {
	return a.cure == earlier.cure && a.problem == earlier.problem && a.nodes >= earlier.nodes
}

// treat returns the best state that a cure of p leads to, which may be worse
// than from, or nil. Chain holds the attempts whose results are being finished.
func (s *search) treat(from *state, p problem, chain []attempt) (best *state) {
	known := from.memoOf(p)
	heals := func(next *state) bool {
		return next.score.nearer(from.score) && p.isGoneFrom(next) && len(next.newSince(from)) == 0
	}
	var healer *cure.Cure // once one has healed p at a price, only a cheaper rule of the operator, and no bolder, is of interest
	for _, c := range s.curesOf(from, known, p) {
		this := attempt{c, p.problemKey, len(p.nodes), from.score}
		if slices.ContainsFunc(chain, this.repeats) || healer != nil && (len(c.Ops) == 0 || c.Kind > healer.Kind) {
			continue
		}
		for variant := 0; variant < max(c.Variants, 1) && s.trialsLeft > 0; variant++ {
			var next *state
			var err error
			if len(chain) == 0 {
				next, err = s.follow(from, p, c, variant)
			} else {
				next, err = s.pursue(from, p, c, variant, chain)
			}
			if err != nil {
				continue
			}
			if healer == nil && (best == nil || preferred(next.score, best.score, from.score)) || healer != nil && heals(next) && next.undercuts(best.standing) {
				best = next
			}
			if !heals(best) {
				continue
			} else if len(chain) > 0 || !from.isMuchFaster(best.standing) {
				return best
			}
			healer = cmp.Or(healer, c)
		}
	}
	return best
}

// pursue applies a cure to p, and treats what that brings.
func (s *search) pursue(from *state, p problem, c *cure.Cure, variant int, chain []attempt) (*state, error) {
	next, err := s.try(from, from.memoOf(p), c, p, variant)
	if err != nil || p.persistsIn(next) {
		return next, err
	}
	return s.treatFresh(from, next, append(slices.Clip(chain), attempt{c, p.problemKey, len(p.nodes), from.score})), nil
}

// checkKernels refuses a step after which the model no longer runs on the CPU, where users verify it and fall back.
func checkKernels(from, next *state, p problem) error {
	before, after := from.editor, next.editor
	isOld := func(n *graph.Node) bool { return n.ID() < before.Model.NodeIDs() }
	n := opset.Unrunnable(after, slices.DeleteFunc(slices.Collect(after.Model.Graph().AllNodes()), isOld))
	if n == nil || opset.Unrunnable(before, p.in(before.Model)) != nil {
		return nil
	}
	return fmt.Errorf("it needs a %s that ONNX Runtime cannot run on the CPU", n.Op())
}

func (s *search) curesOf(now *state, known memo, p problem) []*cure.Cure {
	holds := func(q question, test func(*edit.Editor, []*graph.Node) bool) bool {
		return known.ask(q, func() answer {
			e, err := s.built(now)
			return answer{yes: err == nil && test(e, p.in(e.Model))}
		}).yes
	}
	list := cure.For(p.code)
	if holds(question{topic: whetherCalls}, func(_ *edit.Editor, nodes []*graph.Node) bool {
		return slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.Callee() != nil })
	}) {
		list = append(list, cure.InlineCalls)
	}
	list = slices.DeleteFunc(list, func(c *cure.Cure) bool { return c == cure.CutTail })
	for _, c := range list {
		matches := func(e *edit.Editor, nodes []*graph.Node) bool {
			yes, _ := c.Matches(e, nodes)
			return yes
		}
		if !s.uses(c) && !slices.Contains(s.missed, c) && holds(question{topic: whetherCureMatches, cure: c}, matches) {
			s.missed = append(s.missed, c)
			s.couldApproximate = s.couldApproximate || kindOf(c) == Approximate
		}
	}
	return slices.DeleteFunc(list, func(c *cure.Cure) bool { return !s.uses(c) })
}

// preferred chooses between two ways on from one state: first what can be kept at once, then what gets further.
func preferred(a, b, from score) bool {
	if a.better(from) != b.better(from) {
		return a.better(from)
	}
	return a.nearer(b)
}

// finish treats the problems that a cure has brought or laid bare, so that all is judged together.
func (s *search) finish(base, now *state, chain []attempt) *state {
	return s.restored(s.treatFresh(base, now, chain), now)
}

// treatFresh is finish, but may give a recalled state.
func (s *search) treatFresh(base, now *state, chain []attempt) *state {
	tried := map[problemKey]bool{}
	for len(chain) < maxChain {
		fresh := slices.DeleteFunc(now.newSince(base), func(p problem) bool { return tried[p.problemKey] })
		if len(fresh) == 0 || now.isLarge() && !mayCatchUp(now.score, fresh, base.score, len(chain) == 1) {
			break
		}
		tried[fresh[0].problemKey] = true
		if s.thrifty && strays(chain, now.score, fresh[0]) {
			continue
		}
		if next := s.treat(now, fresh[0], chain); next != nil && next.score.nearer(now.score) {
			now = next
		}
	}
	return now
}

// apply runs one cure on a copy of a state, and predicts the result.
func (s *search) apply(from *state, c *cure.Cure, p problem, variant int) (*state, error) {
	if err := s.stopped(); err != nil {
		return nil, err
	}
	e, steps, err := s.cured(from, c, p, variant)
	if err != nil {
		return nil, err
	}
	return s.judge(from, e, steps)
}

// judge predicts a model that is one step from a state.
func (s *search) judge(from *state, e *edit.Editor, steps []step) (*state, error) {
	s.trialsLeft--
	last := steps[len(steps)-1]
	if last.cure != cure.Fold || from.standing == nil {
		return s.predict(e, steps)
	}
	folds := folding{last.Count, removedNodes(from.editor.Model, e.Model)}
	if folds.count == s.idleFolds.count && slices.Equal(folds.removed, s.idleFolds.removed) {
		return nil, errNoGain
	}
	next, err := s.predict(e, steps)
	if err == nil && next.equals(from.standing) && !next.isLeanerThan(from) {
		s.idleFolds = folds
	}
	return next, err
}

// cured returns a copy of a state's model after one cure, and all the steps to it.
func (s *search) cured(from *state, c *cure.Cure, p problem, variant int) (*edit.Editor, []step, error) {
	before, err := s.built(from)
	if err != nil {
		return nil, nil, err
	}
	if matches, why := c.Matches(before, p.in(before.Model)); !matches {
		return nil, nil, cmp.Or(why, errNoChange)
	}
	e := s.spare
	if s.spareOf != before {
		e = before.Clone()
	}
	s.spare, s.spareOf = nil, nil
	firstNew := e.Model.NodeIDs()
	outcome, err := c.Apply(e, cure.Case{Nodes: p.in(e.Model), Variant: variant, Caps: s.options.Caps})
	if err != nil || outcome.Count == 0 {
		if c.Careful && e.Untouched(before) {
			s.spare, s.spareOf = e, before
		}
		return nil, nil, cmp.Or(err, errNoChange)
	}
	if c.Unfolded {
		firstNew = e.Model.NodeIDs()
	}
	if err := cure.Tidy(e, firstNew, s.storesShapes); err != nil {
		return nil, nil, err
	}
	if problems := e.Facts.Problems(); len(problems) > len(before.Facts.Problems()) {
		return nil, nil, fmt.Errorf("%w: %s", errBadResult, problems[len(problems)-1].Message)
	}
	return e, append(slices.Clip(from.steps), step{c, outcome}), nil
}

func (s *search) predict(e *edit.Editor, steps []step) (*state, error) {
	report, err := s.analyze(e)
	if err != nil {
		return nil, err
	}
	return &state{standing: standingOf(report), editor: e, report: report, steps: steps}, nil
}

func (s *search) analyze(e *edit.Editor) (_ *epcompat.Report, err error) {
	if s.series == nil {
		if s.series, err = epcompat.NewSeries(s.target); err != nil {
			return nil, err
		}
	}
	return s.series.Analyze(e.Model)
}

// advised returns the report of a state with the remedies that the search does without.
func (s *search) advised(now *state) *epcompat.Report {
	if s.ranges == nil && len(now.report.Causes)+len(now.report.Hazards) == 0 {
		return now.report
	}
	report, _ := epcompat.Analyze(now.editor.Model, s.target, epcompat.Options{Ranges: s.ranges}) // the same call has succeeded for now
	return report
}

// whyNoGain names the gravest problem that a cure has left in place of the one that it removed. Next may be nil.
func whyNoGain(from, next *state) error {
	if next != nil {
		if fresh := next.newSince(from); len(fresh) > 0 {
			return fmt.Errorf("that leads to another cause: %s", fresh[0].message)
		}
	}
	return errNoGain
}

// noteDeclined keeps, in case the problem remains, why a cure did not remove it.
func (s *search) noteDeclined(p problem, c *cure.Cure, why error) {
	known := func(d Decline) bool { return d.Rule == c.Name }
	idle := errors.Is(why, errNoChange) || c == cure.Fold && errors.Is(why, errNoGain) // it folded something elsewhere
	if !idle && !slices.ContainsFunc(s.declined[p.problemKey], known) {
		s.declined[p.problemKey] = append(s.declined[p.problemKey], Decline{c.Name, why.Error(), errors.Is(why, cure.ErrNotFixed)})
	}
}
