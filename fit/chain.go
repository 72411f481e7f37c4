package fit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/transform"
)

// A chain divides the main graph into levels, which run on the provider and on the CPU by turns.
type chain struct {
	uncut *state
	work
	off    map[*graph.Node]bool // what must run on the CPU
	levels map[*graph.Node]int  // lacks what is computed from constants alone
	count  int
}

func isForProvider(level int) bool { return level%2 == 0 }

func (s *search) newChain(uncut *state) *chain {
	c := &chain{uncut: uncut, work: s.workOf(uncut), off: map[*graph.Node]bool{}}
	for _, p := range uncut.problems {
		for _, n := range p.in(uncut.editor.Model) {
			// Control flow can cost the provider all other nodes, but not once that is in a model of its own.
			if !p.mild && (p.code != reason.Subgraph || len(cure.Outermost(n).Subgraphs()) > 0) {
				c.off[cure.Outermost(n)] = true
			}
		}
	}
	return c
}

// assign gives each node the earliest level that suits it, and returns how many there are. Only
// MACs begin a level for the provider, and one with too few of them goes to the CPU.
func (c *chain) assign() int {
	for {
		c.levels, c.count = map[*graph.Node]int{}, 0
		macs := map[int]float64{}
		for n := range c.uncut.editor.Model.Graph().Nodes() {
			level, varies := c.earliest(n)
			if !varies {
				continue
			}
			if isForProvider(level) && c.off[n] || !isForProvider(level) && !c.off[n] && c.macs[n] > 0 {
				level++
			}
			c.levels[n], c.count = level, max(c.count, level+1)
			macs[level] += c.macs[n]
		}
		if macs[0] == 0 {
			return 0
		}
		idle := 2
		for idle < c.count && macs[idle] >= leastShare*c.total {
			idle += 2
		}
		if idle >= c.count {
			return c.count
		}
		for n, level := range c.levels {
			c.off[n] = c.off[n] || level == idle
		}
	}
}

// earliest returns the last level that n reads from, and whether n depends on anything but constants.
func (c *chain) earliest(n *graph.Node) (level int, varies bool) {
	for _, v := range query.Reads(n) {
		from, computed := c.levels[v.Producer()]
		level, varies = max(level, from), varies || computed || v.IsInput() && v.Initializer() == nil
	}
	return level, varies || ops.IsRandom(n) || len(n.Subgraphs()) > 0
}

// source returns the value that is handed on for v, and its level: -1 for an input, and ok is false for a constant.
// Each model dequantizes for itself, so that its units are whole.
func (c *chain) source(v *graph.Value) (from *graph.Value, level int, ok bool) {
	level, ok = c.levels[v.Producer()]
	switch n := v.Producer(); {
	case ok && ops.IsDequantize(n) && !v.IsOutput() && !slices.ContainsFunc(n.Inputs()[1:], func(v *graph.Value) bool { return v != nil && v.Constant() == nil }):
		return c.source(n.Input(0))
	case v.IsInput():
		return v, -1, v.Initializer() == nil
	}
	return v, level, ok
}

// extract returns some levels as a model. The last level also has the outputs that no node computes.
func (c *chain) extract(first, last int) (*graph.Model, error) {
	e := c.uncut.editor
	o := transform.ExtractOptions{Types: map[string]graph.Type{}}
	note := func(list *[]string, v *graph.Value) {
		if !slices.Contains(*list, v.Name()) {
			*list = append(*list, v.Name())
		}
		if !v.IsInput() && !v.IsOutput() {
			o.Types[v.Name()] = e.Facts.TypeOf(v)
		}
	}
	within := func(level int) bool { return first <= level && level <= last }
	for _, v := range e.Model.Graph().Outputs() {
		if level, computed := c.levels[v.Producer()]; computed && within(level) || !computed && last == c.count-1 {
			if note(&o.Outputs, v); v.IsInput() && v.Initializer() == nil {
				note(&o.Inputs, v)
			}
		}
	}
	for n := range e.Model.Graph().Nodes() {
		reader, varies := c.levels[n]
		for _, v := range query.Reads(n) {
			switch from, level, ok := c.source(v); {
			case !varies || !ok:
			case within(reader) && level < first:
				note(&o.Inputs, from)
			case reader > last && within(level):
				note(&o.Outputs, from)
			}
		}
	}
	return transform.Extract(e.Model, o)
}
