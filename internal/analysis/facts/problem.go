package facts

import (
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
)

// A ProblemKind is a sort of conflict.
type ProblemKind uint8

// The kinds of conflict.
const (
	BadShape      ProblemKind = iota + 1 // the inputs' shapes do not suit the operator
	BadAttribute                         // an attribute, or a constant that stands for one, is invalid
	DeclaredShape                        // the file states another shape than the node gives
	DeclaredType                         // the file states another type than the node gives
)

// A Problem is a conflict that inference found.
type Problem struct {
	Kind    ProblemKind
	Node    *graph.Node  // for a conflict inside a function, the outermost call
	Value   *graph.Value // the output with a conflicting declaration, else nil
	Message string

	output int // of Value; pointers are filled in late, so that clones can share problems
}

// Problems returns every conflict, in the order of the nodes' ids. It leaves out
// those in a branch that is never taken.
func (t *Table) Problems() []Problem {
	var list []Problem
	for _, id := range slices.Sorted(maps.Keys(t.problems)) {
		if n := t.model.NodeByID(id); n != nil {
			list = append(list, t.ProblemsOf(n)...)
		}
	}
	return list
}

// ProblemsOf returns the conflicts at one node.
func (t *Table) ProblemsOf(n *graph.Node) []Problem {
	list := slices.Clone(t.problems[n.ID()])
	for i := range list {
		p := &list[i]
		if p.Node = n; p.Kind == DeclaredShape || p.Kind == DeclaredType {
			p.Value = n.Output(p.output)
		}
	}
	return list
}

func (w *walker) report(n *graph.Node, p Problem) {
	if w.quiet {
		return
	}
	if w.frame != nil {
		p.Message = fmt.Sprintf("at %s (%s): %s", n.Path(), n.Op(), p.Message)
		n = w.frame.root
	}
	if known := w.table.problems[n.ID()]; !slices.Contains(known, p) {
		w.table.problems[n.ID()] = append(slices.Clip(known), p)
	}
}

func (w *walker) reportFaults(n *graph.Node, faults []shape.Fault) {
	for _, fault := range faults {
		kind := BadShape
		if fault.Attribute {
			kind = BadAttribute
		}
		w.report(n, Problem{Kind: kind, Message: fault.Message})
	}
}

func (w *walker) checkDeclared(v *graph.Value, inferred, declared *shape.Fact) {
	var kind ProblemKind
	switch {
	case w.frame != nil: // a function's value_info need not suit every call
		return
	case inferred.ConflictsInType(declared):
		kind = DeclaredType
	case inferred.ConflictsInShape(declared):
		kind = DeclaredShape
	default:
		return
	}
	message := fmt.Sprintf("%q is declared as %s, but the node gives %s", v.Name(), v.Type(), inferred)
	w.report(v.Producer(), Problem{Kind: kind, Message: message, output: v.Index()})
}
