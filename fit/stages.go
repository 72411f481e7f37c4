package fit

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay/prepare"
)

const (
	// leastShare is the share of the MACs that is worth one more change between the provider and the CPU.
	leastShare = 0.01
	// maxStages is the most models of a chain. Beyond it, the runtime's own partitions serve as well.
	maxStages = 8
)

// An ending is the first model of a result, with those that follow it.
type ending struct {
	*state
	stages []Stage
	rest   *graph.Model // all that follows, as one model
	share  *float64
}

// better is the order of scores, unless the shares of the MACs, which also count those of varying sizes, differ much.
func (e ending) better(than ending) bool {
	harmless := e.score.fatal == than.score.fatal && e.score.hazards == than.score.hazards
	if harmless && isEnough(e.share) != isEnough(than.share) && e.share != nil && than.share != nil {
		return isEnough(e.share)
	}
	return e.score.better(than.score) || len(e.stages) > 1 && len(than.stages) == 0 && e.score.perfect()
}

// spokenFor returns the prediction of the first later model for the provider that is not whole, or else first.
func (e ending) spokenFor(first *epcompat.Report) *epcompat.Report {
	for _, stage := range e.stages {
		if stage.After != nil && stage.After.Verdict() != epcompat.Whole {
			return stage.After
		}
	}
	return first
}

func (s *standing) dependsOnData() bool {
	return slices.ContainsFunc(s.problems, func(p problem) bool { return p.code == reason.DataDependent })
}

// pad gives fixed shapes to the layers that follow a step whose sizes depend on the data. The score does not
// know their MACs, and sees only more partitions, so the share decides.
func (s *search) pad(now *state) *state {
	heavy := problem{nodes: lists.Map(heavyOff(now), (*graph.Node).ID)}
	if len(heavy.nodes) == 0 || !now.dependsOnData() || !s.uses(cure.PadRows) {
		return now
	}
	next, err := s.apply(now, cure.PadRows, heavy, 0)
	if err != nil || checkKernels(now, next, heavy) != nil {
		return now
	}
	next = s.improve(next)
	before, after := s.shareOf(now), s.shareOf(next)
	if next.score.allOnCPU() && s.uses(cure.CutMiddle) {
		chain, _ := s.cutMiddle(next)
		after = chain.share
	}
	if next.score.fatal > now.score.fatal || next.score.hazards > now.score.hazards || after == nil || before != nil && *after < *before+leastShare {
		return now
	}
	return next
}

// end cuts a state into several models, if that is allowed and helps.
func (s *search) end(uncut *state, allow []Kind) ending {
	if slices.ContainsFunc(uncut.problems, func(p problem) bool { return p.code == prepare.CodeInvalid }) {
		return ending{state: uncut, share: s.shareOf(uncut)} // the CPU would not load that part either
	}
	if s.allowed = allow; s.uses(cure.LiftLoop) {
		if chain, made := s.liftLoop(uncut); made {
			return chain
		}
	}
	if s.uses(cure.CutMiddle) {
		if chain, made := s.cutMiddle(uncut); made {
			return chain
		}
	}
	head := s.cut(uncut, allow)
	if head.tail == nil {
		return ending{state: head, share: s.shareOf(head)}
	}
	return ending{state: head, stages: []Stage{{Model: head.tail}}, rest: head.tail, share: s.shareOfParts(uncut, []*state{head}, []*graph.Model{head.tail})}
}

// cutMiddle makes a chain whose odd models are whole. What a part's new inputs and outputs bring is
// cured; failing that, it goes to the CPU as well.
func (s *search) cutMiddle(uncut *state) (e ending, made bool) {
	c := s.newChain(uncut)
	for range maxChain {
		if count := c.assign(); count < 3 || count > maxStages || !uncut.dependsOnData() && (count+1)/2 >= uncut.score.partitions {
			break
		}
		parts, refused, err := s.fitParts(c)
		if err != nil {
			break
		} else if len(refused) == 0 {
			return s.endingOf(c, parts)
		}
		for _, id := range refused {
			c.off[cure.Outermost(uncut.editor.Model.NodeByID(id))] = true
		}
	}
	return e, false
}

// A part is a model of a chain, with its state if it is for the provider.
type part struct {
	model *graph.Model
	*state
	after *epcompat.Report
}

// fitParts returns the models of a chain, and the ids of the nodes that keep those for the provider from being whole.
func (s *search) fitParts(c *chain) (parts []part, refused []int, err error) {
	for level := range c.count {
		m, err := c.extract(level, level)
		if err != nil {
			return nil, nil, err
		} else if !isForProvider(level) {
			parts = append(parts, part{model: m})
			continue
		}
		now, err := s.fitPart(m)
		if err != nil {
			return nil, nil, err
		}
		parts = append(parts, now)
		for _, p := range now.problems {
			for _, n := range p.in(now.editor.Model) {
				if !p.mild {
					refused = append(refused, now.editor.Origins(n)...)
				}
			}
		}
	}
	return parts, refused, nil
}

// forPart returns a search for one model of a chain, with the kinds that it may use: it keeps the interface.
func (s *search) forPart() (*search, []Kind) {
	inner := newSearch(context.Background(), s.target, Options{Skip: s.options.Skip, Estimate: s.options.Estimate})
	inner.stopped, inner.ranges = s.stopped, s.ranges
	return inner, slices.DeleteFunc(slices.Clone(s.allowed), func(k Kind) bool { return k == Interface })
}

func (s *search) fitPart(m *graph.Model) (part, error) {
	inner, allow := s.forPart()
	now, err := inner.begin(m)
	if err != nil {
		return part{}, err
	}
	now = inner.fit(now, allow)
	return part{now.editor.Model, now, inner.advised(now)}, nil
}

func (s *search) endingOf(c *chain, parts []part) (e ending, made bool) {
	rest, err := c.extract(1, c.count-1)
	if err != nil {
		return e, false
	}
	first, cut := *parts[0].state, cure.Outcome{Count: len(parts) - 1}
	first.steps = nil
	var onCPU []*graph.Model
	var onProvider []*state
	for level, p := range parts {
		if p.state == nil {
			onCPU = append(onCPU, p.model)
		} else {
			first.steps, onProvider = append(first.steps, p.steps...), append(onProvider, p.state)
		}
		if g := p.model.Graph(); level > 0 {
			e.stages = append(e.stages, Stage{Model: p.model, After: p.after})
			cut.Notes = append(cut.Notes, fmt.Sprintf("model %d takes %s, and gives %s", level+1, cure.NamesOf(g.Inputs()), cure.NamesOf(g.Outputs())))
		}
	}
	first.steps = slices.Concat(c.uncut.steps, []step{{cure.CutMiddle, cut}}, first.steps)
	e.state, e.rest, e.share = &first, rest, s.shareOfParts(c.uncut, onProvider, onCPU)
	return e, true
}
