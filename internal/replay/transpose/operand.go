package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// transposeInput makes n read input i transposed by p, with as few new nodes as the runtime manages.
func (o *optimizer) transposeInput(n *graph.Node, i int, p perm) {
	v := n.Input(i)
	if v == nil {
		return
	}
	if w, ok := o.editableWeight(v); ok {
		o.transposeWeight(w, graph.Use{Node: n, Index: i}, p)
		return
	}
	dq, source := o.lookPastDQ(v)
	earlier, _ := permOf(source)
	switch {
	case earlier == nil || len(earlier) != len(p):
	case earlier.is(p.inverse()):
		o.bypass(source, dq, graph.Use{Node: n, Index: i}, p.inverse())
		return
	case dq == nil:
		n.SetInput(i, o.addTranspose(source.Input(0), lists.Pick(earlier, p), o.permuted(v, p)).Output(0))
		removeIfUnused(source)
		return
	}
	if twin := o.transposeOf(v, p); twin != nil {
		n.SetInput(i, twin.Output(0))
		return
	}
	n.SetInput(i, o.addTranspose(v, p, o.permuted(v, p)).Output(0))
	o.completeUnit(dq)
}

func (o *optimizer) transposeWeight(w weight, reader graph.Use, p perm) {
	t := w.value.Constant()
	if t.Len() == 1 || len(t.Shape()) != len(p) {
		return
	}
	o.rewrite(w, reader, transposedTensor(t, p), func() *graph.Node {
		return o.addTranspose(w.value, p.inverse(), o.typeOf(w.value))
	})
	if w.dq != nil {
		o.moveDQ(w.dq, w.value, o.axisOf(w.dq), p.inverse())
	}
}

// transposeOf returns the newest node that already transposes v by p, or nil.
func (o *optimizer) transposeOf(v *graph.Value, p perm) *graph.Node {
	var found *graph.Node
	for _, use := range v.Uses() {
		n := use.Node
		if q, ok := permOf(n); ok && q.is(p) && o.producer(n.Output(0)) == n && (found == nil || n.ID() > found.ID()) {
			found = n
		}
	}
	return found
}

// lookPastDQ returns the producer of v. If that is a DequantizeLinear which can
// follow a change of axes, it returns that and the producer of its input.
func (o *optimizer) lookPastDQ(v *graph.Value) (dq, source *graph.Node) {
	if dq = o.plainDQ(v); dq != nil {
		v = dq.Input(0)
	}
	return dq, o.producer(v)
}

// bypass makes reader, or else the dq between them, read the input of source.
// Places says where each axis of source's output lies in that input.
func (o *optimizer) bypass(source, dq *graph.Node, reader graph.Use, places []int64) {
	if dq != nil {
		o.moveDQ(dq, source.Input(0), o.axisOf(dq), places)
	} else {
		reader.Node.SetInput(reader.Index, source.Input(0))
	}
	removeIfUnused(source)
}

// unsqueezeInput gives input i of n, whose rank is known, leading axes of size 1.
func (o *optimizer) unsqueezeInput(n *graph.Node, i, count int) {
	v, reader, axes := n.Input(i), graph.Use{Node: n, Index: i}, firstAxes(count)
	places := oldAxes(o.Rank(v), axes)
	if w, ok := o.editableWeight(v); ok {
		t, axis := w.value.Constant(), o.axisOf(w.dq)
		o.rewrite(w, reader, reshapedTensor(t, unsqueezed(t.Shape(), axes, 1)), func() *graph.Node {
			return o.addWithAxes("Squeeze", w.value, axes, o.typeOf(w.value))
		})
		if w.dq != nil {
			o.moveDQ(w.dq, w.value, axis, places)
		}
		return
	}
	dq, source := o.lookPastDQ(v)
	if source.Is("Squeeze") {
		if squeezed, _ := o.list(source, "axes"); slices.Equal(squeezed, axes) {
			o.bypass(source, dq, reader, places)
			return
		}
	}
	unsqueeze := o.addWithAxes("Unsqueeze", v, axes, shape.Tensor(o.Elem(v), unsqueezed(o.Dims(v), axes, sym.Int(1))...))
	n.SetInput(i, unsqueeze.Output(0))
	if p, ok := permOf(o.producer(v)); ok && len(p) == len(places) {
		o.transposeInput(unsqueeze, 0, p.inverse())
		o.transposeOutput(unsqueeze.Output(0), p.with(axes))
	}
	o.completeUnit(dq)
}

// permuteList reorders a vector that n reads, such as one with an element for each axis.
func (o *optimizer) permuteList(n *graph.Node, i int, indices []int64) {
	v := n.Input(i)
	if t := v.Constant(); t != nil && slices.Equal(t.Shape(), []int64{int64(len(indices))}) {
		n.SetInput(i, o.At(n).Tensor(pickedTensor(t, indices)))
	} else {
		n.SetInput(i, o.addGather(v, indices, o.typeOf(v)).Output(0))
	}
}

// transposeOutput makes v a Transpose by p of what its producer computes from now on.
func (o *optimizer) transposeOutput(v *graph.Value, p perm) {
	n := o.addTranspose(nil, p, o.permuted(v, p.inverse()))
	splice(v, n, n)
}
