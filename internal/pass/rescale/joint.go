package rescale

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A joint is a node, with the law that ties the exponents at which it reads its operands to that of its results.
type joint struct {
	node *graph.Node
	ops.Scaling
	operands []operand
	result   *class // nil if the results keep their scale
	// givesOutput says that a result must get its own scale back, as it is an output of the model.
	givesOutput bool
	cost        int
}

// An operand is a floating-point input of a joint.
type operand struct {
	input  int
	value  *graph.Value
	window window
	class  *class // nil for a value that keeps its scale, and for a knob
	// knob marks a constant that the node can have at any scale, at no cost.
	knob bool
	// price is that of reading the value at another exponent than its own.
	price int
	at    int // the exponent at which the node reads it
}

// What a solution costs.
const (
	priceOfKnob = 1
	priceOfNode = 100
	// A copy of a large weight, or a node that may break up a fusion.
	priceOfUpset = 4 * priceOfNode
	// For each bit by which an operand leaves its window.
	priceOfMisfit = 1000
	priceOfError  = 1 << 30
)

func (j *joint) operand(input int) *operand {
	if i := slices.IndexFunc(j.operands, func(o operand) bool { return o.input == input }); i >= 0 {
		return &j.operands[i]
	}
	return nil
}

// Exp and Log turn a factor into a term, which takes one more node.
func (j *joint) isExp() bool { return j.node.Is("Exp") }
func (j *joint) isLog() bool { return j.node.Is("Log") }

// settle chooses the exponents of the operands for those of the classes, and returns what they cost.
func (j *joint) settle() (cost int) {
	for i := range j.operands {
		j.operands[i].at = 0
	}
	result := j.result.at()
	for _, input := range j.Alike {
		if o := j.operand(input); o != nil {
			o.at = result
		}
	}
	first := j.operand(0)
	if first != nil && j.Invariant {
		first.at = first.window.nearest(first.class.at())
	}
	if j.share(j.Root*result) != 0 {
		cost += priceOfError
	}
	for _, tied := range j.Tied {
		if o := j.operand(tied.Input); o != nil {
			o.at = tied.Exponent * first.at
		}
	}
	for _, o := range j.operands {
		if cost += priceOfMisfit * o.window.distance(o.at); o.at != o.class.at() {
			cost += o.price
		}
	}
	if j.isExp() && result != 0 || j.isLog() && first != nil && first.at != 0 {
		cost += priceOfNode
	}
	if result != 0 && j.givesOutput {
		cost += priceOfNode
	}
	return cost
}

// share divides a total among the factors, and returns what cannot be divided. The cheapest
// operands go first, as far as their windows let them, and then the first takes the rest.
func (j *joint) share(total int) (rest int) {
	if len(j.Factors) == 0 {
		return 0
	}
	for _, f := range j.Factors {
		o := j.operand(f.Input)
		o.at = o.window.nearest(o.class.at())
		total -= f.Exponent * o.at
	}
	for _, f := range j.Factors {
		o := j.operand(f.Input)
		step := o.window.nearest(o.at+total/f.Exponent) - o.at
		o.at, total = o.at+step, total-step*f.Exponent
	}
	f := j.Factors[0]
	j.operand(f.Input).at += total / f.Exponent
	return total % f.Exponent
}

// A move gives a class another exponent.
type move struct {
	class *class
	to    int
}

// moves lists the changes of one class that could spare the joint a node.
func (j *joint) moves() (list []move) {
	add := func(c *class, to int) {
		if c == nil {
			return
		}
		if m := (move{c, c.window.nearest(to)}); m.to != c.exponent && !slices.Contains(list, m) {
			list = append(list, m)
		}
	}
	j.settle()
	lacking := j.Root * j.result.at() // if no factor but a knob were to move
	for _, f := range j.Factors {
		if o := j.operand(f.Input); o.knob {
			lacking -= f.Exponent * o.window.nearest(o.at)
		} else {
			lacking -= f.Exponent * o.class.at()
		}
	}
	for _, o := range j.operands {
		add(o.class, o.at)
		if j.isLog() {
			add(o.class, 0)
		}
		if !o.knob && slices.Contains(j.Alike, o.input) {
			add(j.result, o.class.at())
		}
	}
	for _, f := range j.Factors {
		o := j.operand(f.Input)
		add(o.class, o.class.at()+lacking/f.Exponent)
	}
	if len(j.Factors) > 0 {
		add(j.result, j.result.at()-lacking/j.Root)
	}
	if j.isExp() || j.givesOutput {
		add(j.result, 0)
	}
	return list
}
