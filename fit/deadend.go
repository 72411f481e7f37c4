package fit

import (
	"hash/maphash"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// A lead is one way to start on a problem.
type lead struct {
	problemKey
	cure    *cure.Cure
	variant int
}

// A deadEnd is a lead that gained nothing, even with the cures that followed it. Rewrites that
// do not meet are independent, so it stays one until a step changes the nodes that its trials touched, or their neighbours.
type deadEnd struct {
	why     error
	problem problem
	effort
	surroundings uint64 // of the touched nodes
	trialsLeft   int    // at its start
	trials       int
}

// An effort gathers what the trials of a lead have met.
type effort struct {
	touched []int
	missed  []*cure.Cure // that they could have used, had they been allowed
}

// follow tries a lead from a state that the search has kept, unless it is known to be a dead end.
func (s *search) follow(from *state, p problem, c *cure.Cure, variant int) (next *state, err error) {
	key := lead{p.problemKey, c, variant}
	if end, known := s.deadEnds[key]; known && s.stillBlocks(end, from, p) {
		s.trialsLeft, s.missed = s.trialsLeft-end.trials, append(s.missed, end.missed...)
		s.noteDeclined(p, c, end.why)
		return nil, end.why
	}
	end, missed := deadEnd{problem: p, trialsLeft: s.trialsLeft}, s.missed
	s.effort = effort{touched: slices.Clone(p.nodes)}
	if next, err = s.pursue(from, p, c, variant, nil); err == nil {
		err = s.checkKernelsOnce(from, next, from.memoOf(p), p)
	}
	if end.why = err; err == nil {
		end.why = whyNoGain(from, next)
	}
	s.noteDeclined(p, c, end.why)
	if err == nil && !next.score.nearer(from.score) && !next.score.better(from.score) && !next.isLeanerThan(from) {
		slices.Sort(s.touched)
		end.effort, end.trials = effort{slices.Compact(s.touched), slices.Clip(s.missed)}, end.trialsLeft-s.trialsLeft
		end.surroundings = s.surroundings(from, end.touched)
		s.deadEnds[key] = end
	}
	s.effort = effort{missed: append(missed, s.missed...)}
	return next, err
}

func (s *search) stillBlocks(end deadEnd, now *state, p problem) bool {
	cutShort := end.trials >= end.trialsLeft
	return slices.Equal(p.nodes, end.problem.nodes) && p.partitions <= end.problem.partitions && (!cutShort || s.trialsLeft <= end.trialsLeft) &&
		!slices.ContainsFunc(end.missed, s.uses) && s.surroundings(now, end.touched) == end.surroundings
}

// surroundings hashes some nodes and their neighbours: what they are, read and give, and what is wrong with them.
func (s *search) surroundings(now *state, ids []int) (sum uint64) {
	e, err := s.built(now)
	if err != nil {
		return 0
	}
	near := map[int]bool{}
	add := func(n *graph.Node) {
		if n == nil || near[n.ID()] {
			return
		}
		near[n.ID()] = true
		sum += maphash.Comparable(digestSeed, struct {
			id, attrs int
			op        string
		}{n.ID(), len(n.Attrs()), n.Op()})
		for i, v := range slices.Concat(n.Inputs(), n.Outputs()) {
			f := e.Facts.Of(v)
			sum += maphash.Comparable(digestSeed, [...]any{n.ID(), i, idOf(v), f.Elem, f.Rank(), f.IsStatic(), f.IsConstant(), v.IsOutput()})
		}
	}
	for _, id := range ids {
		n := e.Model.NodeByID(id)
		if add(n); n == nil {
			continue
		}
		for _, v := range n.Inputs() {
			if v.Constant() == nil {
				add(v.Producer())
			}
		}
		for _, v := range n.Outputs() {
			for _, use := range v.Uses() {
				add(use.Node)
			}
		}
	}
	for _, p := range now.problems {
		for _, id := range p.nodes {
			if near[id] {
				sum += maphash.Comparable(digestSeed, [...]any{id, p.problemKey})
			}
		}
	}
	return sum
}

// mayCatchUp reports whether a state could be kept, were some of its problems cured. Only the first step of a chain may trade nodes for partitions.
func mayCatchUp(hope score, curable []problem, base score, first bool) bool {
	for _, p := range curable {
		if !p.slight {
			return true
		}
		hope.nodes, hope.partitions = hope.nodes-len(p.nodes)-p.added, hope.partitions-p.partitions
	}
	return !base.nearer(hope) || first && hope.better(base)
}

// strays reports whether a chain has gained nothing by its last two attempts, or by those since it last met p.
func strays(chain []attempt, now score, p problem) bool {
	if k := len(chain); k >= 2 && !now.nearer(chain[k-1].from) && !chain[k-1].from.nearer(chain[k-2].from) {
		return true
	}
	return slices.ContainsFunc(chain, func(a attempt) bool { return a.problem == p.problemKey && !now.nearer(a.from) })
}
