package graph

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// A form is all of a node but its name and its edges. It never changes once a node has
// it, so clones share it, and so do the many nodes of a file that are written alike.
type form struct {
	op, domain string
	attrs      []*Attribute
	subgraphs  []*Graph // of attrs; a form that has any belongs to one node
	kept       wire.Fields
	present    fieldSet
	longDomain bool // the file spells the default domain out
}

// reform gives the node a form of its own, for the caller to change.
func (n *Node) reform() *form {
	n.form = new(*n.form)
	return n.form
}

// renameInSharding follows a rename into the node's sharding specs.
func (n *Node) renameInSharding(from, to string) {
	if len(n.kept) == 0 {
		return
	}
	if kept := shardingPath.rename(n.kept, from, to); !slices.Equal(kept, n.kept) {
		n.reform().kept = kept
	}
}

// setAttrs is for a node whose form is still its own. It takes a slice that is never changed again.
func (n *Node) setAttrs(attrs []*Attribute) {
	old := n.subgraphs
	n.attrs, n.subgraphs = attrs, nil
	for _, a := range attrs {
		for _, sub := range a.allGraphs() {
			sub.owner = n
			n.subgraphs = append(n.subgraphs, sub)
		}
	}
	for _, sub := range old {
		if sub.owner == n && !slices.Contains(n.subgraphs, sub) {
			sub.dissolve()
		}
	}
}

// withAttr puts a into a list of the caller's own, in place of any attribute of its name.
func withAttr(attrs []*Attribute, a *Attribute) []*Attribute {
	i := slices.IndexFunc(attrs, func(other *Attribute) bool { return other.name == a.name })
	if i < 0 {
		return append(attrs, a)
	}
	attrs[i] = a
	return attrs
}
