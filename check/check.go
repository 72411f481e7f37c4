// Package check finds what is wrong with a model, and what will cause trouble
// later. One run reports every finding, each with a stable code, a place and a
// remedy. The model is not changed.
package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/shape/constraint"
)

// A Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the model is invalid: it will not load, or fails or misbehaves when run
	Warning Severity = "warning" // the model is valid or commonly tolerated, but likely to cause trouble
	Info    Severity = "info"    // worth knowing
)

// A Finding is one fault or remark.
type Finding struct {
	Code     string // see Rules
	Severity Severity
	Where    string // a node, a value, a function or the model, in words
	Message  string
	Remedy   string
	Node     *graph.Node // nil unless the place is a node
}

// String returns one line, without the remedy.
func (f Finding) String() string {
	return fmt.Sprintf("%s: %s: %s [%s]", f.Where, f.Severity, f.Message, f.Code)
}

// Options control a check. With the zero value, large tensors are measured but, apart from indices and integer divisors, not read.
type Options struct {
	// Weights also reads every floating-point tensor, to find NaN and infinity, and
	// every data file that has a checksum.
	Weights bool
	// Ignore lists the codes to leave out.
	Ignore []string
	// Dims gives sizes to named dims, and Shapes gives shapes to inputs, so
	// that the model is checked at those sizes.
	Dims   map[string]int64
	Shapes map[string][]int64
}

// Model returns the findings for m: errors first, then warnings, then the rest.
// The error is about the options; a broken model gives findings instead.
func Model(m *graph.Model, o Options) ([]Finding, error) {
	for _, code := range o.Ignore {
		if _, err := Explain(code); err != nil {
			return nil, err
		}
	}
	c, err := newChecker(m, o)
	if err != nil {
		return nil, err
	}
	c.checkHeader()
	c.checkFunctions()
	for g := range m.Graphs() {
		c.checkGraph(g)
	}
	for g := range m.Graphs() {
		c.checkCalls(g)
	}
	c.checkDefaults()
	c.reportUnreadableFiles()

	order := map[Severity]int{Error: 0, Warning: 1, Info: 2}
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return cmp.Compare(order[a.Severity], order[b.Severity]) })
	return c.findings, nil
}

// HasErrors reports whether any of the findings is an error.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}

// A checker holds the state of one run.
type checker struct {
	model       *graph.Model
	options     Options
	facts       *facts.Table
	findings    []Finding
	constraints constraint.Checker
	// While a function's nodes are checked for one call, call is that node,
	// and of gives the facts of that call in place of the table's.
	call *graph.Node
	of   func(*graph.Value) *shape.Fact
	// faulty marks, by id, the nodes that have an error. Later checks leave
	// them alone, so that one fault gives one finding.
	faulty []bool
	// misfed marks the subgraphs whose inputs do not match their node's, so that inference is off in them.
	misfed          map[*graph.Graph]bool
	reported        map[string]bool // see once
	functionDomains map[string]bool
	unreadable      []unreadableFile
	unreadableAt    map[string]int // by location
}

func newChecker(m *graph.Model, o Options) (*checker, error) {
	table, err := facts.Infer(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes})
	if err != nil {
		return nil, err
	}
	return &checker{
		model: m, options: o, facts: table, of: table.Of,
		faulty:          make([]bool, m.NodeIDs()),
		misfed:          map[*graph.Graph]bool{},
		reported:        map[string]bool{},
		functionDomains: map[string]bool{},
		unreadableAt:    map[string]int{},
	}, nil
}

func (c *checker) checkGraph(g *graph.Graph) {
	if g.Owner() == nil {
		c.checkNames(g, nil)
	}
	c.checkOrder(g)
	c.checkInterface(g)
	c.checkTensors(g)
	for n := range g.Nodes() {
		c.checkNode(n)
		c.checkShapes(n)
	}
	c.checkUse(g)
}

// report adds a finding, whose remedy is the rule's.
func (c *checker) report(rule *Rule, at place, format string, args ...any) {
	c.reportWith(rule, at, rule.Remedy, format, args...)
}

func (c *checker) reportWith(rule *Rule, at place, remedy, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if c.call != nil {
		at, message = atNode(c.call), fmt.Sprintf("at %s: %s", at, message)
	}
	if at.node != nil && rule.Severity == Error {
		c.faulty[at.node.ID()] = true
	}
	if !slices.Contains(c.options.Ignore, rule.Code) {
		c.findings = append(c.findings, Finding{rule.Code, rule.Severity, at.String(), message, remedy, at.node})
	}
}

// once reports whether this is the first call with these words. It keeps a
// fault of the whole model from being reported at each node that shows it.
func (c *checker) once(words ...any) bool {
	key := fmt.Sprintln(words...)
	first := !c.reported[key]
	c.reported[key] = true
	return first
}
