package fixedcache

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// pairCaches finds for each cache the output that begins with the very same elements.
func (p *Plan) pairCaches() error {
	g := p.model.Graph()
	for i := range p.Caches {
		c := &p.Caches[i]
		past := g.Value(c.Input)
		c.Shape = p.layout(past).at(step{past: p.context})
		for _, y := range g.Outputs() {
			if c.Output == "" && p.class(y) == content && p.extends(y, past) {
				c.Output = y.Name()
			}
		}
		if c.Output == "" {
			return fmt.Errorf("no output holds the cache %q as it came, followed by the new tokens", c.Input)
		}
	}
	return nil
}

// extends follows numbered elements of the past to y.
func (p *Plan) extends(y, past *graph.Value) bool {
	s, l := probes[0], p.layout(past)
	if to := p.layout(y); to.axes() != [3]int{-1, -1, l.pastAxis} || !slices.Equal(to.dims, l.dims) {
		return false
	}
	numbers := make([]int32, ops.Product(l.at(s)))
	for i := range numbers {
		numbers[i] = int32(i + 1)
	}
	numbered, _ := tensorvalue.New(l.at(s), numbers) // the count fits
	moved, err := p.carried(y, map[*graph.Value]*tensorvalue.Value{past: numbered})
	if err != nil {
		return false
	}
	got, _ := tensorvalue.Data[int32](moved)
	run := len(numbers) / int(ops.Product(l.dims[:l.pastAxis]))
	longer := run / int(s.past) * int(s.past+s.tokens)
	for i := 0; i*run < len(numbers); i++ {
		if !slices.Equal(got[i*longer:][:run], numbers[i*run:][:run]) {
			return false
		}
	}
	return true
}

// carried computes v at the first probe from the known values, with zeros for all that is not merely moved.
func (p *Plan) carried(v *graph.Value, known map[*graph.Value]*tensorvalue.Value) (*tensorvalue.Value, error) {
	n, l := v.Producer(), p.layout(v)
	switch {
	case known[v] != nil:
		return known[v], nil
	case n == nil || !carries(n, 0) || l.pastAxis < 0 && l.keyAxis < 0 || p.class(v) != content:
		return tensorvalue.Zeros(tensorvalue.Int32, l.at(probes[0]))
	}
	inputs := make([]*tensorvalue.Value, len(n.Inputs()))
	for i, x := range n.Inputs() {
		var err error
		if isShapeOperand(n, i) {
			inputs[i] = tensorvalue.Vector(l.at(probes[0])...)
		} else if !carries(n, i) {
			inputs[i] = stored{}.Constant(x)
		} else if inputs[i], err = p.carried(x, known); err != nil {
			return nil, err
		}
	}
	if ops.IsCast(n) {
		return inputs[0], nil
	}
	results, err := eval.Run(n, inputs)
	if err != nil {
		return nil, err
	}
	known[v] = results[v.Index()]
	return known[v], nil
}

// findLogits takes the output of that name, or else the only one with a row for each token.
func (p *Plan) findLogits() error {
	var found []*graph.Value
	for _, y := range p.model.Graph().Outputs() {
		if p.class(y) != content || y.IsInput() {
			continue
		}
		if l := p.layout(y); len(l.dims) == 3 && l.axes() == [3]int{1, -1, -1} && l.dims[0]*l.dims[1] == 1 {
			if found = append(found, y); y.Name() == LogitsName {
				found = found[len(found)-1:]
				break
			}
		}
	}
	if len(found) != 1 {
		return errors.New("it is not clear which output gives the logits, in the shape [batch, tokens, vocabulary]; name it logits with `onnxtool edit --rename`")
	}
	p.Logits, p.Vocabulary = found[0].Name(), p.layout(found[0]).dims[2]
	return nil
}

// findTail goes back from the logits to the earliest value through which alone the tokens reach them.
func (p *Plan) findTail() {
	g := p.model.Graph()
	var presents []*graph.Value
	for _, c := range p.Caches {
		presents = append(presents, g.Value(c.Output))
	}
	_, needed := query.Ancestry(presents, nil)
	p.last = g.Value(p.Logits)
	live, passed := map[*graph.Value]bool{p.last: true}, map[*graph.Node]bool{}
	for _, n := range slices.Backward(p.nodes) {
		if !slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool { return live[v] }) {
			continue
		} else if needed[n] {
			return
		}
		for _, y := range n.Outputs() {
			delete(live, y)
		}
		for i, x := range n.Inputs() {
			if p.class(x) == constant || isShapeOperand(n, i) {
				continue
			} else if l := p.layout(x); p.class(x) == positional || l.tokenAxis < 0 || l.keyAxis >= 0 {
				return
			}
			live[x] = true
		}
		passed[n] = true
		for x := range live {
			if len(live) == 1 && p.layout(x).hasPlainTokens() {
				p.last, p.tail = x, maps.Clone(passed)
			}
		}
	}
}
