package graph

import "slices"

// A Use is one input of a node, which may lie in a nested graph.
type Use struct {
	Node  *Node
	Index int
}

// maxSearchedUses is the length up to which a list of uses is searched rather than indexed.
const maxSearchedUses = 128

func (n *Node) addUse(i int, v *Value) {
	n.edges[i] = v
	if v == nil {
		return
	}
	if places := v.rest().places; places != nil {
		places[Use{n, i}] = len(v.uses)
	}
	v.uses = append(v.uses, Use{n, i})
}

// dropUse moves the value's last use into the gap.
func (n *Node) dropUse(i int) {
	v, use := n.edges[i], Use{n, i}
	if v == nil {
		return
	}
	at, last := v.placeOf(use), v.uses[len(v.uses)-1]
	v.uses[at] = last
	v.uses = v.uses[:len(v.uses)-1]
	if places := v.rest().places; places != nil {
		places[last] = at
		delete(places, use)
	}
}

func (v *Value) placeOf(use Use) int {
	switch last := len(v.uses) - 1; {
	case v.uses[last] == use:
		return last
	case last < maxSearchedUses:
		return slices.Index(v.uses, use)
	case v.rest().places == nil:
		v.own().places = make(map[Use]int, len(v.uses))
		for at, each := range v.uses {
			v.rare.places[each] = at
		}
	}
	return v.rare.places[use]
}
