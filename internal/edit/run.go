package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A Rule is a rewrite with its name.
type Rule struct {
	Name string // permanent: users skip rules by it
	Doc  string // one line, which starts with a verb in lower case
	// Ops are the operators, as "Op" or "domain::Op", at which a match starts. None means all.
	Ops []string
	// Cures lists the codes of the refusals that the rule removes.
	Cures   []string
	Rewrite Rewrite
}

// RunOptions adjust Run.
type RunOptions struct {
	// Only, if not nil, selects the nodes that rules are offered.
	Only func(*graph.Node) bool
	// Once offers a node no more after a rule has applied at it.
	Once bool
	// Verify checks the graph and the facts after every rewrite, which takes quadratic time.
	Verify bool
}

// A Result tells what Run did.
type Result struct {
	Steps    []Step
	Declined []Decline // as things stand at the end
}

// A Step is one application of a rule.
type Step struct {
	Rule *Rule
	Node string // the name, or else first output, of the file node that the match came from
}

// A Decline is a near miss.
type Decline struct {
	Rule   *Rule
	Node   *graph.Node
	Reason error
}

// ErrLoop reports rules that undo each other, or one that matches its own result.
var ErrLoop = errors.New("the rules do not come to rest")

// Sound rules need a few steps for each node, and a few rounds.
const (
	stepsPerNode = 20
	spareSteps   = 200
	maxRounds    = 200
)

// Run applies rules, in all graphs and in the functions that are still called,
// until none matches. Nodes are offered in topological order, to the rules in
// their order. After a rewrite the nodes around it are offered again, so time
// is near linear. The graphs end up sorted.
func (e *Editor) Run(rules []*Rule, o RunOptions) (*Result, error) {
	d := &driver{Editor: e, RunOptions: o, rules: rules, byOp: map[[2]string][]*Rule{}, spent: map[*graph.Node]bool{}}
	err := d.runIn(e.Model.Graph())
	for i, done := 0, map[*graph.Function]bool{}; err == nil && i < len(d.visited); i++ {
		for n := range d.visited[i].AllNodes() {
			if f := n.Callee(); f != nil && !done[f] && err == nil {
				done[f] = true
				err = d.runIn(f.Body())
			}
		}
	}
	if len(d.result.Steps) > 0 {
		e.Unshadow()
	}
	return &d.result, err
}

type driver struct {
	*Editor
	RunOptions
	rules   []*Rule
	byOp    map[[2]string][]*Rule
	visited []*graph.Graph
	masked  []masked
	spent   map[*graph.Node]bool // under Once
	result  Result
}

// runIn goes round until a round changes nothing, since a match can span more
// than the nodes that a rewrite offers again.
func (d *driver) runIn(g *graph.Graph) error {
	d.visited = append(d.visited, g)
	declined := len(d.result.Declined)
	for range maxRounds {
		steps := len(d.result.Steps)
		d.result.Declined = d.result.Declined[:declined]
		if err := d.round(g); err != nil || len(d.result.Steps) == steps {
			return err
		}
	}
	return d.loopError()
}

func (d *driver) round(g *graph.Graph) error {
	if err := g.Sort(); err != nil {
		return err
	}
	d.Flush()
	defer d.unmask()
	rank := int32(0)
	for n := range g.AllNodes() {
		d.mask(n)
		d.state(n).rank = rank
		if rank++; d.Only == nil || d.Only(n) {
			d.enqueue(n)
		}
	}
	limit := len(d.result.Steps) + spareSteps + stepsPerNode*(int(rank)-d.inlined)
	for n := d.next(); n != nil; n = d.next() {
		if d.spent[n] || d.Only != nil && !d.Only(n) {
			continue
		}
		if err := d.offer(n); err != nil {
			return err
		}
		if len(d.result.Steps) > limit+stepsPerNode*d.inlined {
			return d.loopError()
		}
	}
	return nil
}

func (d *driver) rulesFor(n *graph.Node) []*Rule {
	key := [2]string{n.Domain(), n.Op()}
	list, ok := d.byOp[key]
	if !ok {
		op := query.OpName(n)
		for _, r := range d.rules {
			if n.Domain() != maskedDomain && (len(r.Ops) == 0 || slices.Contains(r.Ops, op)) {
				list = append(list, r)
			}
		}
		d.byOp[key] = list
	}
	return list
}

// offer applies the first rule that matches at n.
func (d *driver) offer(n *graph.Node) error {
	if !Needed(n) {
		return nil
	}
	if !d.IsFileNode(n) {
		d.mask(n)
	}
	label := d.labelOf(n)
	for _, r := range d.rulesFor(n) {
		changed, reason := d.Apply(n, r.Rewrite)
		if reason != nil {
			d.result.Declined = append(d.result.Declined, Decline{r, n, reason})
		}
		if !changed {
			continue
		}
		if d.Once {
			d.spent[n] = true
		}
		step := Step{r, label}
		d.result.Steps = append(d.result.Steps, step)
		if d.Verify && len(d.masked) == 0 {
			if err := d.Check(); err != nil {
				return fmt.Errorf("after rule %s at %s: %w", r.Name, step.Node, err)
			}
		}
		break
	}
	return nil
}

// Apply runs a rewrite at n, prunes, and reports whether anything changed.
// The new nodes absorb those that went.
func (e *Editor) Apply(n *graph.Node, rewrite Rewrite) (changed bool, declined error) {
	e.created, e.removed = e.created[:0], e.removed[:0]
	edits, inlined, unsure := e.edits, e.inlined, len(e.unsure)
	e.applying = true
	declined = rewrite(e.Site(n))
	e.applying = false
	if e.edits != edits || len(e.unsure) != unsure { // most offers touch nothing
		e.Prune()
	}
	if e.edits == edits {
		return false, declined
	}
	if e.inlined == inlined && len(e.created) > 0 && len(e.removed) > 0 {
		gone := &origin{id: -1}
		for _, old := range e.removed {
			gone.parts = append(gone.parts, e.originOf(old))
		}
		for _, made := range e.created {
			own := e.originOf(made)
			e.state(made).origin = &origin{id: -1, label: own.label, parts: []*origin{own, gone}}
		}
	}
	if !n.Removed() {
		e.enqueue(n)
	}
	return true, declined
}

// loopError names the rules of the latest steps, which are those of the loop.
func (d *driver) loopError() error {
	steps := d.result.Steps
	var names []string
	for _, step := range steps[max(0, len(steps)-spareSteps/2):] {
		names = append(names, step.Rule.Name)
	}
	slices.Sort(names)
	return fmt.Errorf("%w: %s still applied near %q after %d rewrites; narrow a rule's condition, or leave one out",
		ErrLoop, strings.Join(slices.Compact(names), " and "), steps[len(steps)-1].Node, len(steps))
}
