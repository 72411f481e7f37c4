// Package cure holds the rewrites that remove a target's refusals and hazards.
//
// A cure names the codes that it removes and knows no provider. Package fit
// offers it only the nodes that a target refuses with such a code, and keeps
// the result only if the prediction improves. So a cure need not ask whether
// it helps, and may leave nodes that another cure must finish. It must be right.
package cure

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
)

// A Kind says what a cure may change.
type Kind uint8

// The kinds. All but Exact need the user's consent.
const (
	Exact       Kind = iota // the same results for every input, up to rounding
	Freeze                  // initializers can no longer be overridden
	Approximate             // results move within a bound
	Interface               // the inputs, outputs or number of models change
)

// String returns the word by which a user allows the kind.
func (k Kind) String() string {
	return [...]string{"exact", "freeze", "approximate", "interface"}[k]
}

// A Cure is a rule with what it costs. It has either Whole, or a Rule.Rewrite that
// edits only within Site.Do, so that fit can ask it before it copies the model.
type Cure struct {
	edit.Rule
	Kind Kind
	// Bound says how far the results of an Approximate cure may move.
	Bound string
	// Costly marks a cure that slows the model down, and is tried only when the others have failed.
	Costly bool
	// Unfolded marks a cure whose nodes must stay in the file, though they compute on constants.
	Unfolded bool
	// Whole edits more of the model than one node's surroundings. It may leave
	// the model in any state if it gives an error or counts nothing.
	// Rule.Ops, if any, limits it to causes that have a node of those operators.
	Whole func(e *edit.Editor, c Case) (Outcome, error)
	// Everywhere marks a Whole cure that does the same whatever the nodes of the case.
	Everywhere bool
	// Careful marks a Whole cure that, where it counts nothing, has changed the model only through the editor, if at all.
	Careful bool
	// KeepsUnits marks a Whole cure whose new nodes get quantizers where they move quantized values.
	KeepsUnits bool
	// Suits tells an Adviser whether to name the cure for a node, where it may not apply in a rehearsal on the node's
	// surroundings, for want of weights or of other nodes. It must be quick.
	Suits func(n *graph.Node) bool
	// Variants is how many ways a Whole cure has, if more than one.
	Variants int
	// Relaxes names the exact cure that an approximate one repeats without its proof. Skipping that skips both.
	Relaxes string

	rewrite rewrite // of a cure that operator has declared
}

// A Case is what a cure is asked to remove.
type Case struct {
	// Nodes are those of one cause, with the node at its root if it has one.
	Nodes []*graph.Node
	// Variant chooses among the ways of a Whole cure, from 0.
	Variant int
	// Caps bounds the data-dependent lengths of the named values.
	Caps map[string]int64
	// Measured has the ranges of the values, for the cures that need them.
	Measured rescale.Conditions
}

// An Outcome tells what a cure did.
type Outcome struct {
	Count int      // of the places that it changed
	Notes []string // what a user must know, such as the name of a new input
	// Changes are those to the model's inputs and outputs.
	Changes []Change
	// Tail is a second model, which takes the outputs of the edited one.
	Tail *graph.Model
	// Ranges, if not nil, are those of the case as they hold for the edited model.
	Ranges infer.Ranges
}

// A Change is an input or an output that a cure has added.
type Change struct {
	Name     string
	Replaces string // for an input, the random value for which it stands
	Caps     string // for an output, the value whose true length it gives
}

// Applies reports whether the cure is meant for an operator, "Op" or "domain::Op".
func (c *Cure) Applies(op string) bool { return len(c.Ops) == 0 || slices.Contains(c.Ops, op) }

// Matches reports, without an edit, whether Apply may do something. If not, the error may say why.
func (c *Cure) Matches(e *edit.Editor, nodes []*graph.Node) (bool, error) {
	if c.Whole != nil && len(c.Ops) == 0 {
		return true, nil
	}
	var declined error
	for _, n := range nodes {
		if !c.Applies(query.OpName(n)) || !e.Sound(n) {
			continue
		}
		if c.Whole != nil {
			return true, nil
		}
		would, err := e.Ask(n, c.Rewrite)
		if would {
			return true, nil
		}
		if declined == nil {
			declined = err
		}
	}
	return false, declined
}

// ImportStandard readies a model of other domains alone for cures, which add standard operators.
func ImportStandard(m *graph.Model) {
	if m.Opset("") > 0 {
		return
	}
	version := 0
	for _, f := range m.Functions() { // their operators must mean the same at the model's opset
		version = max(version, f.Body().Opset(""))
	}
	m.SetOpset("", cmp.Or(version, 13))
}

// Apply runs the cure, once for each node of the case at which it matches.
func (c *Cure) Apply(e *edit.Editor, at Case) (Outcome, error) {
	if c.Whole == nil {
		count, err := runOnce(e, &c.Rule, at.Nodes)
		return Outcome{Count: count}, err
	}
	firstNew := e.Model.NodeIDs()
	outcome, err := c.Whole(e, at)
	if err != nil || outcome.Count == 0 {
		return Outcome{}, err
	}
	if c.KeepsUnits {
		e.Settle()
		keepUnits(e, firstNew)
	}
	e.Settle()
	e.Unshadow()
	return outcome, e.Model.Graph().Sort()
}

// runOnce applies a rule at most once at each of the nodes, and returns how often it did.
func runOnce(e *edit.Editor, rule *edit.Rule, nodes []*graph.Node) (int, error) {
	chosen := make(map[*graph.Node]bool, len(nodes))
	for _, n := range nodes {
		chosen[n] = true
	}
	result, err := e.Run([]*edit.Rule{rule}, edit.RunOptions{Only: func(n *graph.Node) bool { return chosen[n] }, Once: true})
	return len(result.Steps), err
}

// For returns the cures of a code, in the order of All.
func For(code string) []*Cure {
	return slices.DeleteFunc(All(), func(c *Cure) bool { return !slices.Contains(c.Cures, code) })
}
