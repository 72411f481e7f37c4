package rescale

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A class is values that have one factor, such as a residual stream with all that is added to it.
type class struct {
	window   window
	step     int // of which the exponent is a multiple, as that of a square is of 2
	exponent int
	joints   []*joint
	into     *class // that it has been merged into
	moving   bool
}

// at returns the exponent of a class, which is 0 for none.
func (c *class) at() int {
	if c == nil {
		return 0
	}
	return c.exponent
}

func (c *class) root() *class {
	for c != nil && c.into != nil {
		if c.into.into != nil {
			c.into = c.into.into
		}
		c = c.into
	}
	return c
}

// merge joins two classes, unless no factor suits both. A Mul will then stand between them.
func merge(a, b *class) {
	if a, b = a.root(), b.root(); a == nil || b == nil || a == b {
		return
	}
	both := class{window: a.window.meet(b.window), step: max(a.step, b.step)}
	if both.step%min(a.step, b.step) != 0 {
		both.step = a.step * b.step
	}
	if !both.window.divided(both.step).isEmpty() {
		*a, b.into = both, a
	}
}

// A plan gives each value an exponent. Any choice is right, as a Mul can make up each difference; a good one needs few.
// It starts with each class as near to its own scale as its window allows. Then it pushes each Mul along
// the graph, until it meets a weight that can take the factor, a norm that forgets it, or its own inverse.
type plan struct {
	*Survey
	joints  []*joint
	classes []*class // by the id of a value

	cost    int
	journal []move // of the exponents that classes had
	effort  int    // that is left for one Mul
}

// These bound the search for each Mul, in moves that follow from each other and in joints looked at.
const (
	maxDepth  = 8
	maxEffort = 20000
)

func newPlan(s *Survey) *plan {
	p := &plan{Survey: s, classes: make([]*class, len(s.values))}
	for _, n := range s.nodes {
		if !n.Is("Constant") {
			p.joints = append(p.joints, p.join(n))
		}
	}
	for id, c := range p.classes {
		if c = c.root(); c != nil {
			steps := c.window.divided(c.step)
			p.classes[id], c.exponent = c, c.step*min(steps.nearest(0), steps.high)
		}
	}
	for _, j := range p.joints {
		attach := func(c *class) *class {
			if c = c.root(); c != nil && (len(c.joints) == 0 || c.joints[len(c.joints)-1] != j) {
				c.joints = append(c.joints, j)
			}
			return c
		}
		j.result = attach(j.result)
		for i := range j.operands {
			j.operands[i].class = attach(j.operands[i].class)
		}
		j.cost = j.settle()
		p.cost += j.cost
	}
	for _, j := range p.joints {
		p.effort, p.journal = maxEffort, p.journal[:0]
		p.relieve(j, maxDepth)
	}
	return p
}

// join makes the joint of a node, and the class of its results.
func (p *plan) join(n *graph.Node) *joint {
	j := &joint{node: n, Scaling: p.scalingOf(n)}
	for i, v := range n.Inputs() {
		if p.isFloat(v) && !readsNoElement(graph.Use{Node: n, Index: i}) {
			j.operands = append(j.operands, p.newOperand(n, i))
		}
	}
	if len(j.Factors)+len(j.Alike) == 0 && (!j.isExp() || !p.canScale(n.Output(0))) {
		return j
	}
	slices.SortStableFunc(j.Factors, func(a, b ops.Power) int { return j.operand(a.Input).price - j.operand(b.Input).price })
	j.result = &class{window: anyExponent, step: 1}
	for _, v := range n.Outputs() {
		if p.isFloat(v) {
			j.result.window, p.classes[v.ID()] = j.result.window.narrowed(p.windowOf(v)), j.result
			j.givesOutput = j.givesOutput || v.IsOutput()
		}
	}
	if len(j.Factors) > 0 {
		var reachable window
		for _, f := range j.Factors {
			reachable = reachable.plus(j.operand(f.Input).window.times(f.Exponent))
		}
		j.result.window = j.result.window.narrowed(reachable.divided(j.Root))
	}
	if len(j.Factors) == 1 {
		j.result.step = max(j.Factors[0].Exponent, -j.Factors[0].Exponent)
	}
	alike := slices.DeleteFunc(slices.Clone(j.operands), func(o operand) bool { return !slices.Contains(j.Alike, o.input) })
	for _, o := range alike {
		j.result.window = j.result.window.narrowed(o.window)
	}
	for _, o := range alike {
		merge(o.class, j.result)
	}
	return j
}

// scalingOf is ops.ScalingOf for the nodes that can be given factors, and the zero value for the others.
func (p *plan) scalingOf(n *graph.Node) ops.Scaling {
	law := ops.ScalingOf(n, p.facts)
	if n.Is("Log") {
		law.Invariant = true
	}
	isOther := func(f ops.Power) bool { return !p.isFloat(n.Input(f.Input)) }
	isFixed := func(v *graph.Value) bool { return p.isFloat(v) && !p.canScale(v) }
	law.Alike = slices.DeleteFunc(law.Alike, func(input int) bool { return !p.isFloat(n.Input(input)) })
	converts := ops.IsCast(n) && !p.isFloat(n.Output(0))
	if converts || slices.ContainsFunc(law.Factors, isOther) || slices.ContainsFunc(n.Outputs(), isFixed) || law.Invariant && !p.isFloat(n.Input(0)) {
		return ops.Scaling{}
	}
	return law
}

// canScale reports whether a result may have a factor: it is a float that was measured, and that no subgraph reads.
func (p *plan) canScale(v *graph.Value) bool {
	_, measured := p.Ranges[v.Name()]
	return p.isFloat(v) && (measured || !v.IsUsed()) && !isCaptured(v)
}

func isCaptured(v *graph.Value) bool {
	return query.IsCaptured(v) || v.IsOutput() && !slices.Contains(v.Graph().Outputs(), v)
}

// A constant of up to so many bytes is copied for each reader that wants another scale.
const smallConstant = 16 << 10

func (p *plan) newOperand(n *graph.Node, input int) operand {
	v := n.Input(input)
	o := operand{input: input, value: v, window: p.windowAt(n, input), price: priceOfNode}
	switch t := v.Constant(); {
	case t != nil && (len(v.Uses()) == 1 || t.ByteSize() <= smallConstant):
		o.knob, o.price = true, priceOfKnob
	case t != nil: // shared weights, such as tied embeddings, stay one tensor if all their readers can agree
		if o.price = priceOfUpset; p.classes[v.ID()] == nil {
			p.classes[v.ID()] = &class{window: p.windowOf(v), step: 1}
		}
	case !p.InHalves(v) || ops.IsDequantized(v):
		o.price = priceOfUpset
	}
	o.class = p.classes[v.ID()]
	return o
}

// relieve takes moves that lower the whole cost, for as long as the joint needs a node.
func (p *plan) relieve(j *joint, depth int) {
	for depth > 0 && j.cost >= priceOfNode && slices.ContainsFunc(j.moves(), func(m move) bool { return p.try(j, m, depth) }) {
	}
}

// try makes a move for a joint, with those that it calls for, and takes them back unless they pay.
func (p *plan) try(from *joint, m move, depth int) bool {
	if m.class.moving || p.effort <= 0 {
		return false
	}
	before, mark := p.cost, len(p.journal)
	p.journal = append(p.journal, move{m.class, m.class.exponent})
	worse := p.shift(m)
	m.class.moving = true
	for _, j := range append(worse, from) {
		p.relieve(j, depth-1)
	}
	if m.class.moving = false; p.cost < before {
		return true
	}
	for _, undo := range slices.Backward(p.journal[mark:]) {
		p.shift(undo)
	}
	p.journal = p.journal[:mark]
	return false
}

// shift makes a move, and returns the joints that cost more for it.
func (p *plan) shift(m move) (worse []*joint) {
	m.class.exponent = m.to
	for _, j := range m.class.joints {
		cost := j.settle()
		if cost > j.cost {
			worse = append(worse, j)
		}
		p.cost, j.cost = p.cost+cost-j.cost, cost
		p.effort--
	}
	return worse
}

// Obstacle says what holds a value at its scale, or is "" if nothing does.
func Obstacle(v *graph.Value) string {
	commutes := func(n *graph.Node) bool {
		law := ops.ScalingOf(n, ops.Given(n, nil))
		return law.Invariant || len(law.Factors)+len(law.Alike) > 0 || n.Is("Constant", "Pow", "Exp", "Log")
	}
	switch {
	case v.IsInput():
		return fmt.Sprintf("%q is an input of the model, so only its caller can scale it", v.Name())
	case isCaptured(v):
		return fmt.Sprintf("a subgraph reads %q", v.Name())
	case v.IsOutput():
		return fmt.Sprintf("%q is an output of the model, so it must have its true size", v.Name())
	}
	for _, n := range (Finding{Value: v}).Nodes() {
		if !commutes(n) {
			return fmt.Sprintf("%s commutes with no factor, so %q must have its true size", n.Op(), v.Name())
		}
	}
	return ""
}
