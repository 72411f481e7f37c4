package fit

import (
	"reflect"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// A state is a model with its prediction, and the steps that led to it. Its model never changes.
type state struct {
	*standing
	editor *edit.Editor
	report *epcompat.Report
	steps  []step
	tail   *graph.Model
	// rebuild is set while a recalled state lacks its editor, and the outcomes of its steps.
	rebuild func() (*edit.Editor, []step, error)
}

// A standing is as much of a prediction as the search compares.
type standing struct {
	score    score
	problems []problem // the gravest first
	computes bool      // the provider has some MACs
	size     int       // in nodes
	time     Timing    // as predicted; zero if there is none
	memos    map[string]memo
	outcomes map[uint64]answer // of the trials from it, by the digest of their change
}

func standingOf(r *epcompat.Report) *standing {
	computes := slices.ContainsFunc(r.Nodes, func(n epcompat.Node) bool { return n.Placement == epcompat.OnEP && n.MACs > 0 })
	return &standing{
		time: timingOf(r), score: scoreOf(r), problems: problemsOf(r), computes: computes, size: len(r.Nodes),
		memos: map[string]memo{}, outcomes: map[uint64]answer{},
	}
}

func (s *standing) equals(other *standing) bool {
	return s.score == other.score && s.computes == other.computes && reflect.DeepEqual(s.problems, other.problems)
}

// isLarge reports whether trials are costly enough to be rationed.
func (s *standing) isLarge() bool { return s.size*maxTrials > minorWork }

// isLeanerThan reports whether s has only folded what the runtime would, but so much that each later trial is far cheaper.
func (s *state) isLeanerThan(from *state) bool {
	const manyNodes = 1000
	return from.size-s.size >= max(manyNodes, from.size/3) && s.score == from.score &&
		len(s.steps) == len(from.steps)+1 && s.steps[len(from.steps)].cure == cure.Fold
}

func (s *standing) isMuchFaster(than *standing) bool {
	return s.time.Microseconds < than.time.Microseconds*(1-leastPredictedGain)
}

// undercuts reports whether s is placed as well as a rival, and is much faster, and not for lack of prices.
func (s *standing) undercuts(rival *standing) bool {
	const steep = 3 // many small steps are predicted too low, so more nodes are worth it only to get off a cliff
	if s.size > rival.size && steep*s.time.Microseconds > rival.time.Microseconds {
		return false
	}
	return !rival.score.nearer(s.score) && s.time.Microseconds > 0 && s.time.Unpriced <= rival.time.Unpriced && s.isMuchFaster(rival)
}

type step struct {
	cure *cure.Cure
	cure.Outcome
}

// A problem is a cause or a hazard, or the part of one that concerns some nodes.
type problem struct {
	problemKey
	nodes      []int // ids, sorted; they survive a clone of the model
	mild       bool
	slight     bool // a refusal of nodes without MACs
	added      int  // nodes of the runtime's making
	partitions int  // that it costs
}

type problemKey struct {
	code, message string
	fatal         bool
}

func keyOf(c epcompat.Cause) problemKey { return problemKey{c.Code, c.Message, c.Fatal} }

// problemsOf lists what a report leaves to cure, in the order of the score.
func problemsOf(r *epcompat.Report) []problem {
	var fatal, hazards, refusals, doubtful []problem
	for _, c := range r.Causes {
		switch {
		case c.Fatal:
			fatal = append(fatal, newProblem(c))
		case !c.ByDesign && c.Code != reason.Unknown:
			p := newProblem(c)
			p.slight = c.MACs == 0
			refusals = append(refusals, p)
		}
	}
	for _, h := range r.Hazards {
		if h.Mild {
			doubtful = append(doubtful, newProblem(h))
		} else {
			hazards = append(hazards, newProblem(h))
		}
	}
	return slices.Concat(fatal, hazards, refusals, doubtful)
}

func newProblem(c epcompat.Cause) problem {
	p := problem{problemKey: keyOf(c), mild: c.Mild, added: c.AddedNodes, partitions: c.PartitionsLost}
	for _, n := range c.Nodes {
		p.nodes = append(p.nodes, n.ID())
	}
	if c.Origin != nil {
		p.nodes = append(p.nodes, c.Origin.ID())
	}
	slices.Sort(p.nodes)
	p.nodes = slices.Compact(p.nodes)
	return p
}

// find returns the state's problem of that key.
func (s *standing) find(key problemKey) (problem, bool) {
	if i := slices.IndexFunc(s.problems, func(p problem) bool { return p.problemKey == key }); i >= 0 {
		return s.problems[i], true
	}
	return problem{}, false
}

// newSince returns the problems, or the parts of them, that an earlier state did not have.
func (s *state) newSince(earlier *state) []problem {
	var fresh []problem
	for _, p := range s.problems {
		old, known := earlier.find(p.problemKey)
		p.nodes = slices.DeleteFunc(slices.Clone(p.nodes), old.has)
		if !known || len(p.nodes) > 0 {
			fresh = append(fresh, p)
		}
	}
	return fresh
}

func (p problem) has(id int) bool {
	_, found := slices.BinarySearch(p.nodes, id)
	return found
}

// persistsIn reports whether every node of p still has the problem in s.
func (p problem) persistsIn(s *state) bool {
	now, found := s.find(p.problemKey)
	return found && !slices.ContainsFunc(p.nodes, func(id int) bool { return !now.has(id) })
}

// isGoneFrom reports whether no node of p has the problem in s.
func (p problem) isGoneFrom(s *state) bool {
	now, found := s.find(p.problemKey)
	return !found || len(p.nodes) > 0 && !slices.ContainsFunc(p.nodes, now.has)
}

// in returns the problem's nodes in the model of a state or in a clone of it.
func (p problem) in(m *graph.Model) []*graph.Node { return lists.Map(p.nodes, m.NodeByID) }
