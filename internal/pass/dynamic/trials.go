package dynamic

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
)

// tryOtherSizes infers the model at other sizes of each freed dim, and of all
// together. Rows must take every size. Another dim may have limits, as when a
// network halves it or a table ends, but it must be able to grow or to shrink.
func tryOtherSizes(m *graph.Model, s *sizes) (obstacles, limits []Note, err error) {
	t := trial{model: m, before: s.before}
	base, together := s.written(), s.written()
	for i, name := range s.names() {
		f := s.freed[name]
		failsAt := func(sizes ...int64) []Note { return t.firstFailure(base, name, sizes) }
		factor, size := growth[i%len(growth)], f.old
		if size == 0 {
			if f.axis > 0 {
				continue // it was open, and nothing tells which sizes suit it
			}
			size = 1
		}
		together[name] = size * factor
		larger := failsAt(2*size, 3*size)
		smaller := failsAt(max(size-1, 1), (size+1)/2)
		failed := slices.Concat(larger, smaller)
		if failed == nil {
			failed = failsAt(size + 1)
		}
		switch {
		case f.axis == 0 && failed == nil:
			failed = failsAt(1)
		case f.axis > 0 && larger == nil:
			limits, failed = append(limits, failed...), nil
		case f.axis > 0 && smaller == nil && size > 2:
			limits, failed = append(limits, failed...), nil
			together[name] = size - 1
		}
		if failed != nil {
			obstacles = append(obstacles, firstOfEachNode(failed)...)
		}
	}
	if obstacles == nil && len(together) > 1 {
		obstacles = t.failuresAt(together, "with all dims changed")
	}
	return firstOfEachNode(obstacles), firstOfEachNode(limits), t.err
}

func firstOfEachNode(notes []Note) []Note {
	seen := map[int]bool{}
	return slices.DeleteFunc(notes, func(note Note) bool {
		again := seen[note.Node]
		seen[note.Node] = true
		return again
	})
}

type trial struct {
	model  *graph.Model
	before *facts.Table
	err    error
}

// firstFailure returns what fails at the first of the sizes at which anything does.
func (t *trial) firstFailure(base map[string]int64, name string, sizes []int64) []Note {
	for _, size := range slices.Compact(sizes) {
		if size == base[name] {
			continue
		}
		if notes := t.failuresAt(with(base, name, size), fmt.Sprintf("with %s=%d", name, size)); notes != nil {
			return notes
		}
	}
	return nil
}

func (t *trial) failuresAt(setting map[string]int64, words string) (notes []Note) {
	table, err := inferAt(t.model, setting)
	if err != nil {
		t.err = err
		return nil
	}
	if notes = failures(table, t.before); notes == nil {
		notes = slices.Concat(t.brokenTies(table), t.blindSpot(table))
	}
	for i := range notes {
		notes[i].Text = words + ", " + notes[i].Text
	}
	return notes
}

// failures returns the nodes that cannot run by the table, although they can by the other.
func failures(table, other *facts.Table) (notes []Note) {
	cannotRun := func(p facts.Problem) bool { return p.Value == nil }
	for _, p := range table.Problems() {
		if twin := other.Model().NodeByID(p.Node.ID()); cannotRun(p) && (twin == nil || !slices.ContainsFunc(other.ProblemsOf(twin), cannotRun)) {
			notes = append(notes, noteAt(p.Node, p.Message))
		}
	}
	return notes
}

// brokenTies returns the nodes with a tie that held and no longer does. Inference does not check them all.
func (t *trial) brokenTies(table *facts.Table) (notes []Note) {
	isBroken := func(table *facts.Table, tie tie) bool {
		sizes := slices.DeleteFunc(tie.dims(table), func(d sym.Expr) bool { return !d.IsInt() || tie.broadcasts && d.Is(1) })
		return len(slices.Compact(sizes)) > 1
	}
	for n := range t.model.Graph().Nodes() {
		twin := t.before.Model().NodeByID(n.ID())
		for _, now := range tiesOf(table, n) {
			if isBroken(table, now) && twin != nil && !isBroken(t.before, tie{twin, now.members, now.broadcasts}) {
				notes = append(notes, noteAt(n, fmt.Sprintf("axes that must be equal have the sizes %v", now.dims(table))))
			}
		}
	}
	return notes
}

// blindSpot returns the first node whose result had a known shape, and has none by the table.
func (t *trial) blindSpot(table *facts.Table) []Note {
	settled := func(table *facts.Table, v *graph.Value) bool {
		f := table.Of(v)
		return f.Ranked && !slices.ContainsFunc(f.Dims, func(d sym.Expr) bool { return !table.Resolved(d) })
	}
	nodes, _ := t.model.Graph().Sorted()
	for _, n := range nodes {
		twin := t.before.Model().NodeByID(n.ID())
		for i, v := range n.Outputs() {
			if twin != nil && !settled(table, v) && settled(t.before, twin.Output(i)) {
				return []Note{noteAt(n, fmt.Sprintf("the shape of %q is no longer known", v.Name()))}
			}
		}
	}
	return nil
}
