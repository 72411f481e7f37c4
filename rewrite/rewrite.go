// Package rewrite builds a converter's nodes, and applies its own rules to a model.
//
// A [Builder] adds nodes in the form that the opset wants, and knows their shapes.
//
// A [Rule] has a [Pattern] to find, an optional condition, and a replacement.
// The package does the rest. It tries commutative operands both ways, looks in
// subgraphs and functions, keeps the names of graph outputs, and removes what a
// rewrite leaves unused. A replacement is built apart from the model and enters
// it only if it is valid for the opset and has the type and shape of what it
// replaces, so a rule cannot break the graph. That it computes the same numbers
// is the rule's own promise; package live can test it.
package rewrite

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// A Rule replaces the result of a pattern. Its functions must not edit the model themselves.
type Rule struct {
	Name string
	// Pattern is an Op: the last node of what is to be replaced.
	Pattern *Pattern
	// When, if not nil, declines a match by returning the reason.
	When func(m *Match) error
	// Replace returns the value that takes the place of the pattern's first
	// output: one that it has built with r, or one that was matched.
	Replace func(r *Rewriter) *graph.Value
}

// Options adjust Run. The zero value suits most uses.
type Options struct {
	// Only, if not nil, selects the nodes at which a pattern may end.
	Only func(*graph.Node) bool
}

// A Report tells what Run did, and why it did no more.
type Report struct {
	Applied  map[string]int // by the rule's name
	Declined []Decline
}

// A Decline is a node that has the operator of a rule's pattern, and that the rule left.
type Decline struct {
	Rule   string
	Node   *graph.Node
	Reason error // the one from When, if that declined
}

// String returns a line such as "softsign at #3 (Div): input 1 of Div comes from Mul, not Add".
func (d Decline) String() string {
	return fmt.Sprintf("%s at %s (%s): %v", d.Rule, d.Node.Path(), d.Node.Op(), d.Reason)
}

// ErrLoop reports rules that undo each other, or one that matches its own result.
var ErrLoop = edit.ErrLoop

// Run rewrites m until no rule applies. Each node, in topological order, is
// offered to the rules in their order. An error that matches ErrLoop names the
// rules at fault, and leaves m valid but partly rewritten.
func Run(m *graph.Model, rules []*Rule, o Options) (*Report, error) {
	compiled := make([]*edit.Rule, len(rules))
	for i, r := range rules {
		if err := r.validate(); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i, err)
		}
		compiled[i] = &edit.Rule{Name: r.Name, Ops: []string{r.Pattern.own.Root()}, Rewrite: r.rewrite}
	}
	e, err := edit.New(m, facts.Options{Proven: true})
	if err != nil {
		return nil, err
	}
	result, err := e.Run(compiled, edit.RunOptions{Only: o.Only})
	if err != nil {
		return nil, err
	}
	report := &Report{Applied: map[string]int{}}
	for _, step := range result.Steps {
		report.Applied[step.Rule.Name]++
	}
	for _, d := range result.Declined {
		report.Declined = append(report.Declined, Decline{d.Rule.Name, d.Node, d.Reason})
	}
	return report, nil
}

func (r *Rule) validate() error {
	switch {
	case r == nil || r.Name == "":
		return errors.New("it needs a Name")
	case r.Pattern == nil || r.Pattern.own.Root() == "":
		return fmt.Errorf("%s needs a Pattern made by Op", r.Name)
	case r.Replace == nil:
		return fmt.Errorf("%s needs a Replace function", r.Name)
	}
	return r.Pattern.own.Validate()
}

// rewrite tries each way in which the pattern fits at a site, until one is replaced.
func (r *Rule) rewrite(s edit.Site) error {
	return s.Editor.Search(r.Pattern.inner(), s.Node, func(found *edit.Match) error {
		m := &Match{editor: s.Editor, root: s.Node, found: found}
		if r.When != nil {
			if err := r.When(m); err != nil {
				return err
			}
		}
		return newRewriter(m).stage(r.Replace)
	})
}
