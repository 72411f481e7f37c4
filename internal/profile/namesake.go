package profile

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// namesake returns the entry of an operator that has the node's name in another domain, or nil.
func (t *Target) namesake(n *graph.Node) *Op {
	standard, _ := t.Entry(n.Op())
	vendor, _ := t.Entry(schema.Microsoft + "::" + n.Op())
	return cmp.Or(standard, vendor)
}

// mistake judges a unit as its namesake.
func (j *judge) mistake(u *unit.Unit) Decision {
	d := j.apply(u, j.target.namesake(u.Node))
	if d.Verdict == Accepted {
		d.Fatal = reason.New(reason.NoBuilder, nil, "the provider mistakes %s for its own %s, and then cannot compile it", OpName(u.Node), u.Node.Op())
		d.Fatal.Remedy = "inline the function, or give it another name"
	}
	return d
}
