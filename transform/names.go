package transform

import (
	"cmp"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// Rename gives a value another name: an input, an output, a weight or any other.
func Rename(m *graph.Model, from, to string) error {
	v, err := findValue(m, from)
	switch {
	case err != nil:
		return err
	case to == "":
		return badName("the new name of %q is empty", from)
	case to == v.Name():
		return nil
	}
	for g := v.Graph(); g != nil; g = g.Parent() {
		if g.Value(to) != nil {
			return badName("there is a value %q already; rename that one first", to)
		}
	}
	for g := range v.Graph().Graphs() {
		if inner := g.Value(to); inner != nil {
			inner.Rename(m.FreshName(to))
		}
	}
	v.Rename(to)
	return nil
}

// claimName gives v a name if that is free, or if v is on the interface and the holder is not.
func claimName(v *graph.Value, name string, holders map[string]*graph.Value) {
	public := func(v *graph.Value) bool { return v.IsOutput() || v.IsInput() && v.Constant() == nil }
	if holder := holders[name]; holder != nil {
		if public(holder) || !public(v) {
			return
		}
		holder.Rename(v.Graph().Model().FreshName(name))
	}
	v.Rename(name)
	holders[name] = v
}

// NameNodes gives every node a name that no other in the model has, and returns
// how many it changed. The first node of each name keeps it.
func NameNodes(m *graph.Model) int {
	return nameUniquely(query.Nodes(m, func(*graph.Node) bool { return true }))
}

// renameRepeatedNodes does the least that lets a runtime load g.
func renameRepeatedNodes(g *graph.Graph) {
	var named []*graph.Node
	for n := range g.Nodes() {
		if n.Name() != "" {
			named = append(named, n)
		}
	}
	nameUniquely(named)
}

func nameUniquely(nodes []*graph.Node) int {
	taken := map[string]bool{"": true}
	var needy []*graph.Node
	for _, n := range nodes {
		if taken[n.Name()] {
			needy = append(needy, n)
		}
		taken[n.Name()] = true
	}
	suffixes := map[string]int{}
	for _, n := range needy {
		base, name := cmp.Or(n.Name(), n.Op()), ""
		for taken[name] {
			suffixes[base]++
			name = base + "_" + strconv.Itoa(suffixes[base])
		}
		taken[name] = true
		n.SetName(name)
	}
	return len(needy)
}
