package view

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// fold finds the nodes that only make constants for others, and so get no cell.
func (p *Picture) fold() {
	p.folded = make([]bool, p.model.NodeIDs())
	for g := range p.model.Graphs() {
		nodes, _ := g.Sorted() // a cycle is drawn too
		for _, n := range nodes {
			p.folded[n.ID()] = n != p.Around && p.makesConstants(n) && !slices.ContainsFunc(p.Overlays, func(o Overlay) bool { return o.mustShow(n) })
		}
	}
}

func (p *Picture) makesConstants(n *graph.Node) bool {
	read, known := false, true
	for _, v := range n.Outputs() {
		if v == nil {
			continue
		}
		if v.IsOutput() {
			return false
		}
		read, known = read || len(v.Uses()) > 0, known && p.facts.Of(v).IsConstant()
	}
	if len(bodies(n)) > 0 || ops.IsRandom(n) {
		return false
	}
	if len(n.Inputs()) == 0 {
		return n.Is("Constant")
	}
	varies := slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return v != nil && !p.isConstant(v) })
	// What follows from fixed shapes is constant too, but must be seen if a runtime leaves it to the CPU.
	refused := slices.ContainsFunc(p.Overlays, func(o Overlay) bool { return o.Marks[n].Class == OnCPU })
	return read && (!varies || known && !refused)
}

// isConstant reports whether a value is shown inside its readers, and not as a line.
func (p *Picture) isConstant(v *graph.Value) bool {
	if n := v.Producer(); n != nil {
		return p.folded[n.ID()]
	}
	return query.HasInitializer(v)
}

// findHosts gives each folded node to the first cell that needs it.
func (p *Picture) findHosts() {
	p.hosts = make([]*cell, p.model.NodeIDs())
	for _, c := range p.cells {
		if c.node == nil || p.hosts[c.node.ID()] != nil {
			continue
		}
		p.hosts[c.node.ID()] = c
		for wanted := slices.Clone(c.node.Inputs()); len(wanted) > 0; wanted = wanted[1:] {
			if wanted[0] == nil {
				continue
			}
			if n := wanted[0].Producer(); n != nil && p.folded[n.ID()] && p.hosts[n.ID()] == nil {
				p.hosts[n.ID()], c.guests = c, append(c.guests, n)
				wanted = append(wanted, n.Inputs()...)
			}
		}
	}
}
