package fixedcache

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A class is what a value depends on. Each includes those before it.
type class uint8

const (
	constant   class = iota
	positional       // the number of cached tokens
	content          // the elements of the tokens, the caches or any other input
)

func (p *Plan) class(v *graph.Value) class {
	if v == nil {
		return constant
	}
	return p.classes[v.ID()]
}

func (p *Plan) classify() {
	p.classes = make([]class, p.model.ValueIDs())
	for _, v := range p.model.Graph().Inputs() {
		if p.classes[v.ID()] = content; slices.Contains(p.Masks, v.Name()) || slices.Contains(p.Positions, v.Name()) {
			p.classes[v.ID()] = positional
		}
	}
	for _, n := range p.nodes {
		c := constant
		for _, v := range query.Reads(n) {
			c = max(c, p.class(v))
		}
		if n.Is("Shape", "Size") {
			c = min(c, positional)
		}
		for _, v := range n.Outputs() {
			if v != nil {
				p.classes[v.ID()] = c
			}
		}
	}
}

// classOf returns that of a node's results.
func (p *Plan) classOf(n *graph.Node) (c class) {
	for _, v := range n.Outputs() {
		c = max(c, p.class(v))
	}
	return c
}

// A step is the sizes of one call.
type step struct{ past, tokens int64 }

// A layout is the shape of a value at every step. An axis that the value lacks is -1.
type layout struct {
	dims []int64 // with the factor alone for the three axes below
	// The token axis is a multiple of the new tokens, the past axis counts the cached ones, and the key axis both.
	tokenAxis, pastAxis, keyAxis int

	stride int64 // between two tokens along their axis, which may hold heads too
	zeroed bool  // the elements of keys that a token must not see are 0
}

func (l *layout) at(s step) []int64 {
	dims := slices.Clone(l.dims)
	for _, open := range [][2]int64{{int64(l.tokenAxis), s.tokens}, {int64(l.pastAxis), s.past}, {int64(l.keyAxis), s.past + s.tokens}} {
		if open[0] >= 0 {
			dims[open[0]] *= open[1]
		}
	}
	return dims
}

// axes returns those whose size changes, always in one order.
func (l *layout) axes() [3]int { return [3]int{l.tokenAxis, l.pastAxis, l.keyAxis} }

// hasPlainTokens reports whether some axis holds the tokens and nothing else.
func (l *layout) hasPlainTokens() bool { return l.tokenAxis >= 0 && l.dims[l.tokenAxis] == 1 }

func (p *Plan) layout(v *graph.Value) *layout { return &p.layouts[v.ID()] }

// probes are steps whose sizes tell the three axes apart. They only propose each layout. That it holds at every
// step follows from the proof of each node, and from the check of the shapes that it is given.
var probes = [3]step{{2, 1}, {4, 1}, {4, 3}}

// measure finds the layout of the content, and of the positional values that it reads.
func (p *Plan) measure() error {
	var tables [len(probes)]*facts.Table
	for i, s := range probes {
		var err error
		if tables[i], err = facts.Infer(p.model, facts.Options{Proven: true, Dims: map[string]int64{pastDim: s.past, tokensDim: s.tokens}}); err != nil {
			return err
		}
		for _, problem := range tables[i].Problems() {
			if s.tokens == 1 {
				return fmt.Errorf("%s cannot run at these sizes: %s", describe(problem.Node), problem.Message)
			}
			return fmt.Errorf("%s takes only one token at a time (%s); export the model with an open number of tokens", describe(problem.Node), problem.Message)
		}
	}
	p.layouts = make([]layout, p.model.ValueIDs())
	for _, n := range p.nodes {
		for _, v := range slices.Concat(n.Inputs(), n.Outputs()) {
			if v == nil || p.classOf(n) != content && p.class(v) != content || p.layout(v).stride != 0 {
				continue
			}
			if err := p.layout(v).fit(v, tables); err != nil {
				return fmt.Errorf("at %s, the shape of %q %w", describe(n), v.Name(), err)
			}
		}
	}
	return nil
}

func (l *layout) fit(v *graph.Value, tables [len(probes)]*facts.Table) error {
	var shapes [len(probes)][]int64
	for i, t := range tables {
		var static bool
		if shapes[i], static = t.Of(v).Static(); !static {
			return fmt.Errorf("is not known before it runs: %s", t.Origin(v))
		} else if len(shapes[i]) != len(shapes[0]) {
			return errors.New("changes its rank from step to step")
		}
	}
	*l = layout{dims: slices.Clone(shapes[0]), tokenAxis: -1, pastAxis: -1, keyAxis: -1, stride: 1}
	for axis, first := range shapes[0] {
		switch {
		case shapes[1][axis] == first && shapes[2][axis] != first:
			l.tokenAxis = axis
		case shapes[1][axis] == first:
		case first == probes[0].past:
			l.pastAxis, l.dims[axis] = axis, 1
		default:
			l.keyAxis, l.dims[axis] = axis, 1
		}
	}
	for i, s := range probes {
		if !slices.Equal(l.at(s), shapes[i]) {
			return fmt.Errorf("is %v with %d cached tokens and %d new, which does not give each token and each key a place of its own", shapes[i], s.past, s.tokens)
		}
	}
	return nil
}

// isShapeOperand reports whether an input only says what shape a node's result has.
func isShapeOperand(n *graph.Node, input int) bool { return input == 1 && n.Is("Reshape", "Expand") }

// broadcasts reports whether a node works element by element on inputs whose last axes line up.
func broadcasts(n *graph.Node) bool {
	return ops.IsElementwise(n) || n.Domain() != "" && slices.Contains([]string{"BiasGelu", "FastGelu", "Gelu", "QuickGelu"}, n.Op())
}
