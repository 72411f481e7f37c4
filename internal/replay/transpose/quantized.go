package transpose

import (
	"bytes"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

// The runtime recognises these two by name, in any domain.
func isQ(n *graph.Node) bool  { return n != nil && n.Op() == "QuantizeLinear" }
func isDQ(n *graph.Node) bool { return n != nil && n.Op() == "DequantizeLinear" }

// What axisOf returns in place of an axis.
const (
	perTensor = -1
	noAxis    = -2 // blocked, or not known
)

// axisOf returns the axis along which a QuantizeLinear or DequantizeLinear has its scales.
func (o *optimizer) axisOf(n *graph.Node) int {
	if n == nil || n.Input(0) == nil {
		return noAxis
	}
	scale := o.Facts.Of(quant.Of(n).Scale)
	if scale.Rank() == 0 || scale.Rank() == 1 && scale.Dim(0).Is(1) {
		return perTensor
	}
	axis, ok := quant.Axis(n, o.Rank(n.Input(0)))
	if !ok || !scale.Ranked || quant.BlockSize(n) != 0 {
		return noAxis
	}
	return axis
}

// plainDQ returns the DequantizeLinear that computes v, if it is per tensor or per axis.
func (o *optimizer) plainDQ(v *graph.Value) *graph.Node {
	if dq := o.producer(v); isDQ(dq) && o.axisOf(dq) != noAxis {
		return dq
	}
	return nil
}

// moveDQ makes dq, whose scales lay along axis, read v. Places says where each former axis lies in v.
func (o *optimizer) moveDQ(dq *graph.Node, v *graph.Value, axis int, places []int64) {
	dq.SetInput(0, v)
	if axis >= 0 && axis < len(places) {
		dq.SetAttr(graph.IntAttr("axis", places[axis]))
	} else {
		dq.RemoveAttr("axis")
	}
	o.Facts.Set(dq.Output(0), o.shapedLike(dq.Output(0), v))
}

// shapedLike returns the fact of a tensor with the element type of one value and the shape of another.
func (o *optimizer) shapedLike(typed, shaped *graph.Value) *shape.Fact {
	if o.Rank(shaped) < 0 {
		return o.Facts.Of(typed).WithoutShape()
	}
	return shape.Tensor(o.Elem(typed), o.Dims(shaped)...)
}

// completeUnit quantizes the result of the Transpose or Unsqueeze that alone reads dq, which may be nil.
func (o *optimizer) completeUnit(dq *graph.Node) {
	axis := o.axisOf(dq)
	if axis == noAxis {
		return
	}
	next := o.soleReader(dq.Output(0))
	if next == nil {
		return
	}
	if axis != perTensor {
		rank := o.Rank(dq.Input(0))
		if p, ok := permOf(next); ok && len(p) == rank {
			axis = slices.Index(p, int64(axis))
		} else if next.Is("Unsqueeze") { // always of leading axes
			axis += o.Rank(next.Output(0)) - rank
		}
	}
	o.requantize(next.Output(0), dq, dq.Input(0), axis)
}

// requantize passes v through a new QuantizeLinear and DequantizeLinear with the
// parameters of model, by way of the element type of stored.
func (o *optimizer) requantize(v *graph.Value, model *graph.Node, stored *graph.Value, axis int) {
	spec := graph.NodeSpec{Op: "QuantizeLinear", Domain: model.Domain(), Inputs: slices.Concat([]*graph.Value{nil}, model.Inputs()[1:])}
	if axis != perTensor {
		spec.Attrs = []*graph.Attribute{graph.IntAttr("axis", int64(axis))}
	}
	q := o.add(spec, o.shapedLike(stored, v))
	for _, name := range []string{"saturate", "output_dtype"} {
		if a := model.Attr(name); a != nil && isQ(model) {
			q.SetAttr(a)
		}
	}
	spec.Op, spec.Inputs = "DequantizeLinear", slices.Concat(q.Outputs(), model.Inputs()[1:])
	splice(v, q, o.add(spec, o.typeOf(v)))
}

// repairUnit mends the quantized units that moving Transposes has broken, or left empty.
func (o *optimizer) repairUnit(n *graph.Node) {
	source := o.producer(n.Input(0))
	switch {
	case isQ(n) && isDQ(source):
		o.removeEmptyUnit(source, n)
	case n.Is("Transpose") && isDQ(source):
		if reader, several := o.readers(n.Output(0)); !several && !isQ(reader) {
			o.completeUnit(source)
		}
	case n.Is("Transpose") && source != nil:
		o.quantizeBefore(n)
	}
}

// quantizeBefore gives a Transpose that stopped at a QuantizeLinear a quantized input too.
func (o *optimizer) quantizeBefore(transpose *graph.Node) {
	q := o.soleReader(transpose.Output(0))
	if _, several := o.readers(transpose.Input(0)); several || !isQ(q) {
		return
	}
	axis := o.axisOf(q)
	if p, _ := permOf(transpose); axis >= 0 && axis < len(p) {
		axis = int(p[axis])
	} else if axis != perTensor {
		return
	}
	o.requantize(transpose.Input(0), q, q.Output(0), axis)
}

func (o *optimizer) removeEmptyUnit(dq, q *graph.Node) {
	in, out := dq.Input(0), q.Output(0)
	if o.soleReader(dq.Output(0)) == nil || !o.undoes(q, dq) {
		return
	}
	switch reader, _ := o.readers(out); {
	case o.soleReader(out) != nil:
		o.redirect(out, in)
	case reader == nil && out.IsOutput() && o.producer(in) != nil && o.soleReader(in) != nil:
		o.handOver(in, out)
	default:
		return
	}
	q.Remove()
	dq.Remove()
}

// undoes reports whether q gives back what dq read.
func (o *optimizer) undoes(q, dq *graph.Node) bool {
	elem := o.Elem(q.Output(0))
	return q.Domain() == dq.Domain() && elem.Valid() && elem == o.Elem(dq.Input(0)) &&
		o.sameBytes(q.Input(1), dq.Input(1)) && o.sameBytes(q.Input(2), dq.Input(2))
}

// sameBytes compares two parameters. An omitted one equals any number of zeros.
func (o *optimizer) sameBytes(a, b *graph.Value) bool {
	if a == nil {
		a, b = b, a
	}
	if a == b {
		return true
	}
	x, y := o.Facts.Constant(a), o.Facts.Constant(b)
	if x == nil {
		return false
	}
	if b == nil {
		return len(bytes.Trim(x.Bytes(), "\x00")) == 0
	}
	return y != nil && bytes.Equal(x.Bytes(), y.Bytes())
}
