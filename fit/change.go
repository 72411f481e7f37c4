package fit

import (
	"hash/maphash"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// A change is what a cure has done to a model.
type change struct {
	// digest is the same for two changes of one model if they give the same model, down to its ids.
	digest  uint64
	touched []int // the ids of the nodes that were there, and are gone or differ
}

var digestSeed = maphash.MakeSeed()

// A digester hashes what a model does not share with the one that it was cloned from.
type digester struct {
	maphash.Hash
	cure *cure.Cure
}

func changeOf(before, after *edit.Editor, c *cure.Cure) (made change) {
	d, m := &digester{cure: c}, after.Model
	d.SetSeed(digestSeed)
	d.numbers(m.IRVersion(), m.NodeIDs(), m.ValueIDs())
	for _, opset := range m.Opsets() {
		maphash.WriteComparable(&d.Hash, opset)
	}
	for g := range m.Graphs() {
		d.results(g.Inputs())
		d.results(g.Outputs())
		for n := range g.Nodes() {
			old := before.Model.NodeByID(n.ID())
			if d.numbers(n.ID()); query.Unchanged(old, n) {
				continue
			} else if d.node(n); old != nil {
				made.touched = append(made.touched, n.ID())
			}
		}
	}
	made.digest, made.touched = d.Sum64(), append(made.touched, removedNodes(before.Model, m)...)
	return made
}

func removedNodes(before, after *graph.Model) (ids []int) {
	for id := range before.NodeIDs() {
		if after.NodeByID(id) == nil && before.NodeByID(id) != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func (d *digester) numbers(list ...int) {
	for _, number := range list {
		maphash.WriteComparable(&d.Hash, number)
	}
}

func (d *digester) node(n *graph.Node) {
	maphash.WriteComparable(&d.Hash, [2]string{n.Domain(), n.Op()})
	d.numbers(len(n.Attrs()), len(n.Inputs()))
	for _, a := range n.Attrs() {
		query.HashAttribute(&d.Hash, a)
		d.tensor(a.Tensor())
	}
	for _, v := range n.Inputs() {
		d.numbers(idOf(v))
		d.tensor(v.Initializer())
	}
	d.results(n.Outputs())
}

func (d *digester) results(values []*graph.Value) {
	d.numbers(len(values))
	for _, v := range values {
		t := v.Type()
		d.numbers(idOf(v), int(t.Kind), int(t.Elem), len(t.Shape))
		for _, dim := range t.Shape {
			maphash.WriteComparable(&d.Hash, dim)
		}
	}
}

// tensor reads no weight: one cure does not make two different ones for the same place.
func (d *digester) tensor(t *graph.Tensor) {
	const small = 64
	if t == nil {
		return
	}
	d.numbers(int(t.Type()), len(t.Shape()))
	for _, size := range t.Shape() {
		d.numbers(int(size))
	}
	if t.Len() > small {
		maphash.WriteComparable(&d.Hash, d.cure)
	} else {
		_, _ = t.WriteTo(&d.Hash) // one that cannot be read is the same in both
	}
}

func idOf(v *graph.Value) int {
	if v == nil {
		return -1
	}
	return v.ID()
}
