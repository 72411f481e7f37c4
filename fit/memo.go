package fit

import (
	"encoding/binary"
	"slices"

	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// A memo holds the answers that the search has had about some nodes of a state, as it asks again with each further kind.
// It holds no model: a state that is recalled is built again only if the search goes on from it in a new way.
type memo map[question]answer

type question struct {
	topic   topic
	cure    *cure.Cure
	variant int
	about   *standing
}

type topic uint8

const (
	whatCureGives topic = iota
	whetherCureMatches
	whetherCalls
	whetherRunnable
)

type answer struct {
	yes     bool
	err     error
	reached *standing
	touched []int
}

// memoOf returns the memo of a problem's nodes.
func (s *standing) memoOf(p problem) memo {
	key := make([]byte, 0, 3*len(p.nodes))
	for _, id := range p.nodes {
		key = binary.AppendVarint(key, int64(id))
	}
	if s.memos[string(key)] == nil {
		s.memos[string(key)] = memo{}
	}
	return s.memos[string(key)]
}

func (m memo) ask(q question, find func() answer) answer {
	a, known := m[q]
	if !known {
		a = find()
		m[q] = a
	}
	return a
}

// try is apply, but makes no trial twice. What it recalls lacks its model; see built and restored. Known is the memo of p.
func (s *search) try(from *state, known memo, c *cure.Cure, p problem, variant int) (next *state, err error) {
	if err := s.stopped(); err != nil {
		return nil, err
	}
	if c.Everywhere {
		p = problem{}
		known = from.memoOf(p)
	}
	a := known.ask(question{topic: whatCureGives, cure: c, variant: variant}, func() (a answer) {
		next, a = s.tryAnew(from, c, p, variant)
		return a
	})
	if s.touched = append(s.touched, a.touched...); next != nil || a.err != nil {
		return next, a.err
	}
	s.trialsLeft--
	rebuild := func() (*edit.Editor, []step, error) { return s.cured(from, c, p, variant) }
	return &state{standing: a.reached, steps: append(slices.Clip(from.steps), step{cure: c}), rebuild: rebuild}, nil
}

// tryAnew predicts what a cure gives, unless another trial from that state gave the same model.
func (s *search) tryAnew(from *state, c *cure.Cure, p problem, variant int) (*state, answer) {
	e, steps, err := s.cured(from, c, p, variant)
	if err != nil {
		return nil, answer{err: err}
	}
	made := changeOf(from.editor, e, c)
	if a, known := from.outcomes[made.digest]; known {
		s.trialsLeft--
		return &state{standing: a.reached, editor: e, steps: steps}, a
	}
	next, err := s.judge(from, e, steps)
	if err != nil {
		return nil, answer{err: err}
	}
	next.shareProblems(from.standing)
	from.outcomes[made.digest] = answer{reached: next.standing, touched: made.touched}
	return next, from.outcomes[made.digest]
}

func (s *search) checkKernelsOnce(from, next *state, known memo, p problem) error {
	return known.ask(question{topic: whetherRunnable, about: next.standing}, func() answer {
		for _, now := range []*state{from, next} {
			if _, err := s.built(now); err != nil {
				return answer{err: err}
			}
		}
		return answer{err: checkKernels(from, next, p)}
	}).err
}

// shareProblems lets the problems that a step has left alone use the memory of those before it.
func (s *standing) shareProblems(before *standing) {
	for i, p := range s.problems {
		if old, found := before.find(p.problemKey); found && slices.Equal(old.nodes, p.nodes) {
			s.problems[i].nodes = old.nodes
		}
	}
}

// built returns a state's editor, which a recalled state gets now. If that fails, the search has stopped.
func (s *search) built(now *state) (*edit.Editor, error) {
	if now.editor == nil {
		e, steps, err := now.rebuild()
		if err != nil {
			return nil, s.abandon(err)
		}
		now.editor, now.steps, now.rebuild = e, steps, nil
	}
	return now.editor, nil
}

// restored returns now with its model and its report or, if the search has stopped, a state that has them.
func (s *search) restored(now, otherwise *state) *state {
	if now.report != nil {
		return now
	}
	e, err := s.built(now)
	if err == nil {
		now.report, err = s.analyze(e)
	}
	if err != nil {
		_ = s.abandon(err)
		return otherwise
	}
	return now
}

// abandon stops the search, as a step that once worked has failed: a weight can no longer be read, for example.
func (s *search) abandon(why error) error {
	s.stopped = func() error { return why }
	return why
}

// A folding tells one use of cure.Fold from another.
type folding struct {
	count   int
	removed []int // node ids
}
