package transpose

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func (m move) transpose() bool {
	second, ok := permOf(m.node)
	return ok && len(second) == len(m.perm) && m.merge(second)
}

// merge joins the Transpose and the node, which does the same as a Transpose by second.
func (m move) merge(second perm) bool {
	source, result, both := m.before.Input(0), m.node.Output(0), perm(lists.Pick(m.perm, second))
	switch {
	case both.isIdentity():
		m.cancel(source, result)
		m.node.Remove()
	case m.node.Is("Transpose"):
		m.node.SetInput(0, source)
		m.node.SetAttr(graph.IntsAttr("perm", both...))
	default:
		merged := m.addTranspose(source, both, nil)
		merged.SetOutput(0, result)
		m.Absorb(merged, m.node)
		m.node.Remove()
	}
	removeIfUnused(m.before)
	return true
}

// cancel lets source serve those that need result, which holds the same.
func (o *optimizer) cancel(source, result *graph.Value) {
	switch {
	case !o.pinned(result):
		o.redirect(result, source)
	case o.producer(source) != nil && !o.pinned(source):
		o.handOver(source, result)
	default:
		o.add(graph.NodeSpec{Op: "Identity", Inputs: []*graph.Value{source}}, nil).SetOutput(0, result)
	}
}

func (m move) reshape() bool {
	return m.reshapeAroundChannels() || m.reshapeAsTranspose() || m.release.Has(release.TransposesSplitAxes) && m.reshapeSplitting()
}

// reshapeAsTranspose handles a Reshape that only moves dims of size 1.
func (m move) reshapeAsTranspose() bool {
	from, static := m.Facts.Of(m.node.Input(0)).Static()
	target, _ := m.Facts.Ints(m.node.Input(1))
	if !static || len(from) != len(m.perm) || len(target) != len(from) || len(from) == 0 || m.Rank(m.before.Input(0)) != len(from) {
		return false
	}
	unused := firstAxes(len(from))
	var second perm
	for _, size := range resolveTarget(from, target, ops.Int(m.node, "allowzero") != 0) {
		k := slices.IndexFunc(unused, func(axis int64) bool { return from[axis] == size || from[axis] != 1 && size != 1 })
		if k < 0 || from[unused[k]] != size {
			return false
		}
		second = append(second, unused[k])
		unused = slices.Delete(unused, k, k+1)
	}
	return m.merge(second)
}

// resolveTarget fills in the 0s and the -1 of a Reshape's target, which has the input's rank.
func resolveTarget(from, target []int64, allowZero bool) []int64 {
	to := slices.Clone(target)
	for i, size := range to {
		if size == 0 && !allowZero {
			to[i] = from[i]
		}
	}
	if open := slices.Index(to, -1); open >= 0 {
		total, _ := tensorvalue.Count(from)
		if rest, err := tensorvalue.Count(slices.Concat(to[:open], to[open+1:])); err == nil && rest > 0 {
			to[open] = total / rest
		}
	}
	return to
}

// reshapeSplitting handles a Reshape that splits each axis into a run of axes.
func (m move) reshapeSplitting() bool {
	source, sourceOK := m.Facts.Of(m.before.Input(0)).Static()
	to, toOK := m.Facts.Of(m.node.Output(0)).Static()
	if !sourceOK || !toOK || len(source) != len(m.perm) || len(to) <= len(source) || m.node.Input(1).Constant() == nil {
		return false
	}
	runs := splitRuns(lists.Pick(source, m.perm), to)
	if runs == nil {
		return false
	}
	reordered := perm(slices.Concat(lists.Pick(runs, m.perm.inverse())...))
	m.node.SetInput(0, m.before.Input(0))
	m.setList(m.node, "shape", lists.Pick(to, reordered))
	if !reordered.isIdentity() {
		m.transposeOutput(m.node.Output(0), reordered.inverse())
	}
	removeIfUnused(m.before)
	return true
}

// splitRuns returns, for each dim of from, the shortest run of axes of to that makes it up; or nil.
func splitRuns(from, to []int64) [][]int64 {
	runs := make([][]int64, len(from))
	next := 0
	for i, rest := range from {
		for len(runs[i]) == 0 || rest != 1 {
			if next == len(to) || to[next] <= 0 || rest%to[next] != 0 {
				return nil
			}
			rest /= to[next]
			runs[i] = append(runs[i], int64(next))
			next++
		}
	}
	if next < len(to) {
		return nil
	}
	return runs
}

// reshapeAroundChannels handles a Reshape that keeps batch and channels, if another Transpose lies ahead.
func (m move) reshapeAroundChannels() bool {
	if m.layout == nil || !m.layout.ThroughReshape || !m.layout.Tagged[m.node] || !m.leadsToTranspose(m.node) {
		return false
	}
	from, to := m.sizes(m.node.Input(0)), m.sizes(m.node.Output(0))
	if len(from) > 0 && len(to) < 2 && m.Rank(m.node.Output(0)) >= 0 && m.layout.Abort != nil {
		m.layout.Abort(m.node) // it reads the result's second dim unchecked
	}
	if len(from) != len(m.perm) || len(from) < 3 || len(from) > 4 || len(to) < 2 || from[0] != to[0] {
		return false
	}
	var after perm
	switch {
	case m.perm.is(toChannelsFirst(len(from))) && from[1] == to[1]:
		after = toChannelsFirst(len(to))
	case m.perm.is(toChannelsLast(len(from))) && from[len(from)-1] == to[len(to)-1]:
		after = toChannelsLast(len(to))
	default:
		return false
	}
	m.setList(m.node, "shape", lists.Pick(to, after.inverse()))
	return m.finish(after)
}

// sizes returns v's dims, with -1 for one that is not a number.
func (o *optimizer) sizes(v *graph.Value) []int64 {
	sizes := slices.Repeat([]int64{-1}, len(o.Dims(v)))
	for i, dim := range o.Dims(v) {
		if size, ok := dim.Int(); ok {
			sizes[i] = size
		}
	}
	return sizes
}
