package check

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// checkDefaults finds what fails when the model is run with the default values of its inputs.
// Those are no constants, so the other checks know only their declared types.
func (c *checker) checkDefaults() {
	if !slices.ContainsFunc(c.model.Graph().Inputs(), steersByDefault) || HasErrors(c.findings) {
		return
	}
	frozen := c.model.Clone()
	for _, v := range slices.Clone(frozen.Graph().Inputs()) {
		if steersByDefault(v) && c.options.Shapes[v.Name()] == nil {
			frozen.Graph().RemoveInput(v)
		}
	}
	inner, err := newChecker(frozen, c.options)
	if err != nil { // the options name a dim that only such an input has, so it is meant to be fed
		return
	}
	copy(inner.faulty, c.faulty)
	for g := range frozen.Graph().Graphs() {
		for n := range g.Nodes() {
			inner.checkShapes(n)
		}
		inner.checkCalls(g)
	}
	for _, f := range inner.findings {
		for _, rule := range []*Rule{&attributeValue, &inputValue, &shapeMismatch} {
			if f.Code == rule.Code {
				c.reportWith(rule, atNode(c.model.NodeByID(f.Node.ID())), "correct the default value, or remove it so that the input must be fed",
					"with the inputs' default values, %s", f.Message)
			}
		}
	}
}

// steersByDefault reports whether an input has a default that may be an index, a size or a ratio, and not just a weight.
func steersByDefault(v *graph.Value) bool {
	const fewest = 9 // in a vector of weights; scales and regions have up to 8
	t := v.Initializer()
	return t != nil && v.Constant() == nil && (!t.Type().IsFloat() || t.Len() < fewest)
}
