// Package dynamic repairs the nodes that have a size written in, after an
// input's axis of that size has been given a name, and finds what still stands
// in the way of other sizes.
//
// At the old sizes, every repaired node gives what it gave before. Where the
// old sizes allow several repairs, the likeliest is tried first, and the others
// if that leads to an obstacle.
package dynamic

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A Note says something of one node, which may have been replaced since.
type Note struct {
	Node     int // its id; that of the node it was built for, if it is new
	Op, Text string
}

// A Result tells what Free did and found.
type Result struct {
	Repaired  []Note
	Obstacles []Note // nodes that fail at other sizes, or cannot be shown to be right there
	Limits    []Note // nodes that take other sizes, but not all

	forks []fork
}

// A fork is a place at which several repairs suit the old sizes. Places that look alike share a key.
type fork struct {
	node    int
	key     string
	options int
}

// choices holds the option to take at each fork, if that is not the first.
type choices map[string]int

// maxAttempts bounds the search among the forks. Each attempt infers the model a few times.
const maxAttempts = 32

// Free repairs m for the named dims of its inputs. Old gives the size that each
// name has taken the place of, or 0 if it was open before; such a dim may have
// one size written in all the same, which Free finds.
func Free(m *graph.Model, old map[string]int64) (*Result, error) {
	list, err := readings(m, old)
	if err != nil {
		return nil, err
	}
	var best plan
	for _, reading := range list {
		s, err := newSizes(m, reading)
		if err != nil {
			return nil, err
		}
		p, err := search(m, s)
		if err != nil {
			return nil, err
		} else if best.sizes == nil || p.merit > best.merit {
			best = p
		}
		if best.merit == flawless {
			break
		}
	}
	return attempt(m, best.sizes, best.chosen)
}

// A plan is one way to repair a model.
type plan struct {
	sizes  *sizes
	chosen choices
	merit  merit
}

type merit int

const (
	stuck merit = iota
	limited
	flawless
)

// search changes one choice at a time, as long as that puts off the first
// obstacle. It returns the choices that leave none, or else the likeliest.
func search(m *graph.Model, s *sizes) (plan, error) {
	chosen := choices{}
	best, err := attempt(m.Clone(), s, chosen)
	if err != nil {
		return plan{}, err
	}
	position := positions(m)
	reach := func(r *Result) int {
		first := len(position)
		for _, o := range r.Obstacles {
			first = min(first, position[o.Node])
		}
		return first
	}
	pending := alternatives(m, best, chosen, reach(best), position)
	for attempts := 0; len(pending) > 0 && attempts < maxAttempts; attempts++ {
		next := pending[0]
		result, err := attempt(m.Clone(), s, next)
		if err != nil {
			return plan{}, err
		}
		if pending = pending[1:]; reach(result) > reach(best) {
			best, chosen = result, next
			pending = alternatives(m, best, chosen, reach(best), position)
		}
	}
	if len(best.Obstacles) > 0 {
		return plan{s, nil, stuck}, nil
	} else if len(best.Limits) > 0 {
		return plan{s, chosen, limited}, nil
	}
	return plan{s, chosen, flawless}, nil
}

// positions returns the place of each node, by id, in an order in which they can run.
func positions(m *graph.Model) []int {
	position, count := make([]int, m.NodeIDs()), 0
	for _, n := range inOrder(m.Graph()) {
		position[n.ID()], count = count, count+1
	}
	return position
}

// inOrder lists the nodes of g, each after those that it reads and before those of its subgraphs.
func inOrder(g *graph.Graph) (all []*graph.Node) {
	nodes, _ := g.Sorted() // nothing is known of the shapes in a cycle
	for _, n := range nodes {
		all = append(all, n)
		for _, sub := range n.Subgraphs() {
			all = append(all, inOrder(sub)...)
		}
	}
	return all
}

// alternatives lists the choices that differ from chosen at one fork that leads to the first obstacle, nearest first.
func alternatives(m *graph.Model, r *Result, chosen choices, first int, position []int) (list []choices) {
	i := slices.IndexFunc(r.Obstacles, func(o Note) bool { return position[o.Node] == first })
	if i < 0 {
		return nil
	}
	var ends []*graph.Value
	for n := m.NodeByID(r.Obstacles[i].Node); n != nil; n = n.Graph().Owner() {
		ends = append(ends, n.Outputs()...)
	}
	_, behind := query.Ancestry(ends, nil)
	tried := map[string]bool{}
	for _, f := range slices.Backward(r.forks) {
		if n := m.NodeByID(f.node); tried[f.key] || !behind[n] && n.Graph().Owner() == nil {
			continue
		}
		tried[f.key] = true
		for option := range f.options {
			if option != chosen[f.key] {
				list = append(list, maps.Clone(chosen))
				list[len(list)-1][f.key] = option
			}
		}
	}
	return list
}

// attempt repairs m with these choices, and judges the result.
func attempt(m *graph.Model, s *sizes, chosen choices) (*Result, error) {
	e, err := edit.New(m, facts.Options{Proven: true, NotEmpty: true})
	if err != nil {
		return nil, err
	}
	r := newRepairer(e, s, chosen)
	r.walk(m.Graph())
	r.extendOutputs()
	if e.Prune(); len(r.result.Repaired) > 0 {
		e.Unshadow()
	}
	if err := e.Reinfer(); err != nil {
		return nil, err
	}
	result := &r.result
	if result.Obstacles, result.Limits, err = tryOtherSizes(m, s); err != nil {
		return nil, err
	}
	failing := map[int]bool{}
	for _, o := range result.Obstacles {
		failing[o.Node] = true
	}
	for _, o := range findDoubts(e, s, r.guessed) {
		if !failing[o.Node] {
			result.Obstacles = append(result.Obstacles, o)
		}
	}
	for i, o := range result.Obstacles {
		result.Obstacles[i].Text += r.remedy(m.NodeByID(o.Node))
	}
	if r.trace(result.Obstacles); len(result.Obstacles) > 0 {
		result.Limits = nil
	}
	r.trace(result.Limits)
	return result, nil
}

func noteAt(n *graph.Node, text string) Note { return Note{n.ID(), n.Op(), text} }
