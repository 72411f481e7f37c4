// Package opset moves a model to another version of the ai.onnx operator set.
//
// It goes one version at a time. At each step, an operator that changed is
// adapted if its meaning did, and then relabelled as its two schemas dictate.
// One that does not fit is computed in a wider type, or expanded into other
// operators, which take the remaining steps in turn. At the end, a node that
// has lost its kernel in ONNX Runtime is given a form that has one.
//
// Results are those of the runtime's CPU kernels, with a guard in the graph for each case that the facts do not
// rule out. Expansions follow ONNX's specification where a kernel departs from it in one of these ways:
//   - A reduction of an empty tensor along a negative axis, or along none, has the wrong shape.
//   - QuantizeLinear of float16 does not round to the nearest step.
//   - Attention with a past and one query ignores is_causal, and hides a key with the lowest finite number.
//   - Pow of one integer is computed in doubles.
package opset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// Oldest is the first opset that a model can be converted to. It may come from any.
const Oldest = 7

// Options adjust Convert.
type Options struct {
	// StandardOnly writes quantization that the opset lacks as arithmetic,
	// instead of as ONNX Runtime's own QuantizeLinear and DequantizeLinear.
	StandardOnly bool
	// AnyRuntime takes no account of which kernels ONNX Runtime has.
	AnyRuntime bool
}

// A Remark is about one node that the model had before the conversion.
type Remark struct{ Node, Op, Text string }

// A Report tells what Convert did beyond relabelling.
type Report struct {
	// Adapted and Expanded count nodes by operator: those that stay, and those that gave way to others.
	Adapted, Expanded map[string]int
	Inlined           []string // functions that could only be converted call by call
	Warnings          []Remark
	Blockers          []Remark // if there is any, the model is unchanged
}

// Convert moves the model and its functions to the target opset, and gives it
// the lowest IR version that fits. The error is about the request, not the nodes.
func Convert(e *edit.Editor, target int, o Options) (*Report, error) {
	if target < Oldest || target > schema.NewestOpset {
		return nil, fmt.Errorf("opset %d is not one of %d to %d", target, Oldest, schema.NewestOpset)
	}
	for _, version := range versions(e.Model) {
		if version < 1 || version > schema.NewestOpset {
			return nil, fmt.Errorf("the model uses opset %d, and only 1 to %d can be converted", version, schema.NewestOpset)
		}
	}
	// Rehearsals find the blockers and the functions to inline, and leave the model alone.
	var inline []int
	for {
		c := newConversion(e.Clone(), target, o)
		c.run(inline)
		more := slices.DeleteFunc(c.stuck, func(i int) bool { return slices.Contains(inline, i) })
		if len(more) > 0 {
			inline = append(inline, more...)
			continue
		}
		report := c.finish(e.Model)
		if len(report.Blockers) > 0 {
			return report, nil
		}
		newConversion(e, target, o).run(inline)
		if _, err := SetIRVersion(e.Model, LowestIRVersion(e.Model)); err != nil {
			return nil, err
		}
		if err := e.Reinfer(); err != nil {
			return nil, err
		}
		e.RefreshTypes()
		return report, nil
	}
}

// versions lists the ai.onnx opsets that the model and its functions import.
func versions(m *graph.Model) []int {
	list := []int{m.Opset("")}
	for _, f := range m.Functions() {
		list = append(list, f.Body().Opset(""))
	}
	return slices.DeleteFunc(list, func(version int) bool { return version == 0 })
}

// A conversion takes one model through all the steps. It never infers a node
// again: each step keeps the meaning, so the facts still hold.
type conversion struct {
	e      *edit.Editor
	target int
	Options

	functions []*graph.Function // as they were at the start
	stuck     []int             // those of them that must be inlined
	inlined   []string

	firstNew int         // the ids below are those of the nodes that the model had
	origins  map[int]int // for each node that a step made, the one of those that it comes from

	duties   []duty // by node id; nil if kernels do not matter
	runnable map[signature]bool
	enlarges map[*graph.Node]bool // Resizes that were Upsamples

	// By the id of the origin.
	outcomes map[int]outcome
	warnings map[int]string
	blockers map[int]string
}

type outcome int

const (
	adapted outcome = iota + 1
	expanded
)

func newConversion(e *edit.Editor, target int, o Options) *conversion {
	return &conversion{
		e: e, target: target, Options: o, functions: slices.Clone(e.Model.Functions()), firstNew: e.Model.NodeIDs(), origins: map[int]int{},
		outcomes: map[int]outcome{}, warnings: map[int]string{}, blockers: map[int]string{},
		runnable: map[signature]bool{}, enlarges: map[*graph.Node]bool{},
	}
}

func (c *conversion) run(inline []int) {
	if c.e.Model.IRVersion() < irImports {
		c.stateTheImplied()
	}
	for _, i := range inline {
		// A function that cannot be inlined stays, and its nodes are reported.
		if f := c.functions[i]; c.e.InlineCalls(f) == nil {
			c.inlined = append(c.inlined, f.String())
		}
	}
	c.e.Flush()
	used := append(versions(c.e.Model), c.target)
	newest := slices.Max(used)
	for _, f := range c.e.BindCalls() {
		if newest > c.target { // types only get fewer on the way down
			c.mustInline(f)
		}
	}
	c.noteDuties()
	for from := newest; from > c.target; from-- {
		c.step(from, from-1)
	}
	for from := slices.Min(used); from < c.target; from++ {
		c.step(from, from+1)
	}
	c.e.Model.SetOpset("", c.target)
	c.findKernels()
}

// siteAt returns a site that stays at one opset.
func (c *conversion) siteAt(n *graph.Node, version int) *site {
	op := schema.Of(n)
	return &site{conversion: c, Site: c.e.Site(n), old: op, next: op, from: version, to: version}
}

func (c *conversion) mustInline(f *graph.Function) {
	if i := slices.Index(c.functions, f); i >= 0 && !slices.Contains(c.stuck, i) {
		c.stuck = append(c.stuck, i)
	}
}

// step moves whatever is at one opset to the next. Nodes that it adds have higher ids, so it meets them too.
func (c *conversion) step(from, to int) {
	m := c.e.Model
	type versions struct{ old, next *schema.Op }
	cache := map[string]versions{}
	for id := 0; id < m.NodeIDs(); id++ {
		n := m.NodeByID(id)
		if n == nil || n.Domain() != "" || n.Opset() != from {
			continue
		}
		v, ok := cache[n.Op()]
		if !ok {
			v = versions{schema.Lookup("", n.Op(), from), schema.Lookup("", n.Op(), to)}
			cache[n.Op()] = v
		}
		if (v.old != v.next || v.old == nil) && n.Callee() == nil {
			c.convert(&site{conversion: c, Site: c.e.Site(n), old: v.old, next: v.next, from: from, to: to}, (*site).move)
		}
	}
	for _, f := range m.Functions() {
		if f.Body().Opset("") == from {
			f.SetOpset("", to)
		}
	}
	if m.Opset("") == from {
		m.SetOpset("", to)
	}
}

// origin returns the id that n, or what it comes from, had at the start.
func (c *conversion) origin(n *graph.Node) int {
	if id, made := c.origins[n.ID()]; made {
		return id
	}
	if n.ID() >= c.firstNew { // from a function that was inlined
		if calls := c.e.Origins(n); len(calls) > 0 {
			return calls[0]
		}
	}
	return n.ID()
}

func (c *conversion) convert(s *site, change adapter) {
	s.id = c.origin(s.Node)
	if _, blocked := c.blockers[s.id]; blocked {
		return
	}
	next := c.e.Model.NodeIDs()
	changed, err := c.e.Apply(s.Node, func(edit.Site) error { return change(s) })
	for id := next; id < c.e.Model.NodeIDs(); id++ {
		c.origins[id] = s.id
		if c.duties != nil {
			c.duties = append(c.duties, c.duties[s.Node.ID()])
		}
	}
	switch {
	case err != nil:
		c.blockers[s.id] = err.Error()
		if s.Node.ID() != s.id {
			c.blockers[s.id] = fmt.Sprintf("it needs %s, and %v", s.Node.Op(), err)
		}
		c.mustInline(s.Node.Graph().Function())
	case s.replaced:
		c.outcomes[s.id] = expanded
	case changed:
		c.outcomes[s.id] = max(c.outcomes[s.id], adapted)
	}
}

// finish describes the conversion in terms of the model as it was before.
func (c *conversion) finish(original *graph.Model) *Report {
	r := &Report{Adapted: map[string]int{}, Expanded: map[string]int{}, Inlined: c.inlined}
	for id, outcome := range c.outcomes {
		if n := original.NodeByID(id); n != nil && outcome == expanded {
			r.Expanded[n.Op()]++
		} else if n != nil {
			r.Adapted[n.Op()]++
		}
	}
	r.Warnings, r.Blockers = remarks(original, c.warnings), remarks(original, c.blockers)
	return r
}

func remarks(m *graph.Model, texts map[int]string) (list []Remark) {
	for _, id := range slices.Sorted(maps.Keys(texts)) {
		remark := Remark{Text: texts[id]}
		if n := m.NodeByID(id); n != nil {
			remark.Node, remark.Op = n.Path(), n.Op()
		}
		list = append(list, remark)
	}
	return list
}
