package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

// A move takes a Transpose from before a node to after it.
type move struct {
	*optimizer
	before *graph.Node // the Transpose
	perm   perm
	node   *graph.Node
	inputs []int // of node, which change their layout
}

// finish undoes the Transpose on the node's inputs, and transposes its outputs by after.
func (m move) finish(after perm) bool {
	for _, i := range m.inputs {
		m.transposeInput(m.node, i, m.perm.inverse())
	}
	for _, v := range m.node.Outputs() {
		if v != nil && !after.isIdentity() {
			m.transposeOutput(v, after)
		}
	}
	return true
}

// finishReduced is finish for a node that drops axes of its input unless it has keepdims.
func (m move) finishReduced(axes []int64) bool {
	if ops.Int(m.node, "keepdims") != 0 {
		return m.finish(m.perm)
	}
	return m.finish(m.perm.without(axes))
}

// moveAxis renumbers the node's axis for the input of the Transpose.
func (m move) moveAxis(written int64) (moved []int64, ok bool) {
	axis, ok := ops.Axis(written, len(m.perm))
	if !ok {
		return nil, false
	}
	m.node.SetAttr(graph.IntAttr("axis", m.perm[axis]))
	return m.perm[axis : axis+1], true
}

// moveAxes does the same for a list of axes. Their order matters only to a Slice.
func (m move) moveAxes(written []int64) (moved []int64, ok bool) {
	axes, ok := fromFront(written, len(m.perm))
	if !ok {
		return nil, false
	}
	if moved = lists.Pick(m.perm, axes); !m.node.Is("Slice") {
		slices.Sort(moved)
	}
	m.setList(m.node, "axes", moved)
	return moved, true
}

func (m move) elementwise() bool { return m.finish(m.perm) }

func (m move) broadcast() bool {
	missing := make([]int, len(m.inputs))
	for k, i := range m.inputs {
		rank := m.Rank(m.node.Input(i))
		if missing[k] = len(m.perm) - rank; rank < 0 || missing[k] < 0 {
			return false
		}
	}
	for k, i := range m.inputs {
		if missing[k] > 0 {
			m.unsqueezeInput(m.node, i, missing[k])
		}
	}
	return m.finish(m.perm)
}

func (m move) alongAxis() bool {
	_, ok := m.moveAxis(ops.Int(m.node, "axis"))
	return ok && m.finish(m.perm)
}

func (m move) softmax() bool {
	if m.graph.Opset("") >= 13 {
		return m.alongAxis()
	}
	// The older operator folds its input into a matrix, so no axis may cross the fold.
	fold, ok := ops.Axis(ops.Int(m.node, "axis"), len(m.perm))
	return ok && !slices.ContainsFunc(m.perm[:fold], func(axis int64) bool { return axis >= int64(fold) }) && m.finish(m.perm)
}

func (m move) quantize() bool {
	if m.Rank(m.node.Input(1)) == 0 || m.node.Domain() == "" && m.node.Opset() < 13 {
		return m.finish(m.perm)
	}
	_, ok := m.moveAxis(quant.WrittenAxis(m.node))
	return ok && m.finish(m.perm)
}

func (m move) argExtreme() bool {
	axes, ok := m.moveAxis(ops.Int(m.node, "axis"))
	return ok && m.finishReduced(axes)
}

func (m move) reduce() bool {
	written, known := m.list(m.node, "axes")
	switch {
	case !known:
		return false
	case len(written) > 0:
		axes, ok := m.moveAxes(written)
		return ok && m.finishReduced(axes)
	case ops.Int(m.node, "noop_with_empty_axes") != 0:
		return m.finish(m.perm)
	}
	return m.finishReduced(m.perm)
}

// gather handles only a constant scalar index, which drops the axis.
func (m move) gather() bool {
	if index := m.node.Input(1).Constant(); index == nil || len(index.Shape()) > 0 {
		return false
	}
	axes, ok := m.moveAxis(ops.Int(m.node, "axis"))
	return ok && m.finish(m.perm.without(axes))
}

func (m move) squeeze() bool {
	written, _ := m.list(m.node, "axes")
	if written == nil {
		return false
	}
	axes, ok := m.moveAxes(written)
	return ok && m.finish(m.perm.without(axes))
}

func (m move) unsqueeze() bool {
	written, _ := m.list(m.node, "axes")
	axes, ok := fromFront(written, len(m.perm)+len(written))
	if written == nil || !ok {
		return false
	}
	m.finish(nil)
	m.transposeOutput(m.node.Output(0), m.perm.with(axes)) // even if that does nothing
	return true
}

func (m move) slice() bool {
	axes, known := m.list(m.node, "axes")
	if known && axes == nil {
		count := int64(len(m.node.Attr("starts").Ints()))
		if starts := m.node.Input(1); starts != nil {
			count, known = m.Facts.Of(starts).Dim(0).Int()
		}
		if count < 0 || count > int64(len(m.perm)) {
			return false
		}
		axes = firstAxes(int(count))
	}
	if known {
		_, known = m.moveAxes(axes)
	}
	return known && m.finish(m.perm)
}

func (m move) pad() bool {
	begins := m.perm.inverse()
	indices := slices.Clone(begins)
	for _, axis := range begins {
		indices = append(indices, axis+int64(len(begins)))
	}
	switch pads := m.node.Attr("pads").Ints(); {
	case m.node.Input(1) != nil:
		m.permuteList(m.node, 1, indices)
	case len(pads) == len(indices):
		m.setList(m.node, "pads", lists.Pick(pads, indices))
	default:
		return false
	}
	return m.finish(m.perm)
}

func (m move) tile() bool {
	repeats := m.node.Input(1)
	if t := repeats.Constant(); repeats == nil || t != nil && t.Len() != int64(len(m.perm)) {
		return false
	}
	m.permuteList(m.node, 1, m.perm.inverse())
	return m.finish(m.perm)
}

// shape takes the whole shape of the Transpose's input, and gathers the dims that were asked for.
func (m move) shape() bool {
	start, end := ops.ShapeRange(m.node, len(m.perm))
	m.node.RemoveAttr("start")
	m.node.RemoveAttr("end")
	m.finish(nil)
	v := m.node.Output(0)
	asked, whole := m.perm[start:max(start, end)], m.typeOf(v) // whose length is as unknown as it was
	if len(asked) != len(m.perm) {
		whole = shape.Tensor(m.Elem(v), sym.Int(int64(len(m.perm))))
	}
	gather := m.addGather(nil, asked, whole)
	splice(v, gather, gather)
	m.Facts.Set(v, shape.Tensor(m.Elem(v), sym.Int(int64(len(asked)))))
	return true
}

// eitherLayout handles a pool that can work channels-first or channels-last.
func (m move) eitherLayout() bool {
	wanted, flipped := toChannelsFirst(len(m.perm)), int64(1)
	if ops.Int(m.node, "channels_last") != 0 {
		wanted, flipped = wanted.inverse(), 0
	}
	if len(m.perm) < 2 || !m.perm.is(wanted) {
		return false
	}
	m.node.SetAttr(graph.IntAttr("channels_last", flipped))
	return m.finish(m.perm)
}
