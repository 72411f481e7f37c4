package unit

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// A Predicate is a condition that a profile names because data cannot say it.
type Predicate struct {
	Name string // permanent
	Doc  string // what it demands, for the description of a target
	// Check returns nil if the condition holds.
	Check func(g *Graph, u *Unit) *reason.Reason
}

// When returns a predicate that recognises a form, for the "if" of a finding.
func When(name, doc string, holds func(*Graph, *Unit) bool) Predicate {
	return Predicate{Name: name, Doc: doc, Check: func(g *Graph, u *Unit) *reason.Reason {
		if holds(g, u) {
			return nil
		}
		return reason.New(reason.Context, nil, "needs %s", doc)
	}}
}

// A Fusion is a pattern of units that a provider takes as one operator.
type Fusion struct {
	Name string // permanent
	Doc  string
	Op   string // of the unit at which matching starts
	// Match returns the pattern's units, and the operator that they amount to, or nil.
	Match func(g *Graph, start *Unit) (parts []*Unit, whole *Unit)
}

// A Dialect is the Go code of one provider.
type Dialect struct {
	Name      string
	Selectors func(n *graph.Node) Selector // nil if the provider has none of its own
	// Mark, which may be nil, adjusts a unit's operands just before it is judged.
	Mark func(g *Graph, u *Unit)
	// Faults, which may be nil, looks at a graph whose Units are those of one partition.
	Faults func(g *Graph) []Fault
	// FallsBack is set if a hazard fails the compiler, and the provider then turns to the CPU.
	FallsBack  bool
	Predicates []Predicate
	Fusions    []Fusion
}
