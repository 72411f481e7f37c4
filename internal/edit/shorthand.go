package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Reshape adds a Reshape to a constant target, in which 0 copies a dim and -1 takes the rest.
func (b Builder) Reshape(x *graph.Value, target ...int64) *graph.Value {
	return b.With(graph.IntsAttr("shape", target...)).Op("Reshape", x)
}

// Transpose adds a Transpose.
func (b Builder) Transpose(x *graph.Value, perm ...int) *graph.Value {
	return b.With(graph.IntsAttr("perm", lists.Convert[int64](perm)...)).Op("Transpose", x)
}

// Squeeze adds a Squeeze.
func (b Builder) Squeeze(x *graph.Value, axes ...int) *graph.Value {
	return b.Along("Squeeze", x, axes...)
}

// Unsqueeze adds an Unsqueeze.
func (b Builder) Unsqueeze(x *graph.Value, axes ...int) *graph.Value {
	return b.Along("Unsqueeze", x, axes...)
}

// Along adds an operator that takes axes, such as a reduction.
func (b Builder) Along(op string, x *graph.Value, axes ...int) *graph.Value {
	return b.With(graph.IntsAttr("axes", lists.Convert[int64](axes)...)).Op(op, x)
}

// Cast adds a Cast.
func (b Builder) Cast(x *graph.Value, to tensorvalue.Type) *graph.Value {
	return b.With(graph.IntAttr("to", int64(to))).Op("Cast", x)
}

// Concat adds a Concat.
func (b Builder) Concat(axis int, parts ...*graph.Value) *graph.Value {
	return b.OnAxis(axis).Op("Concat", parts...)
}

// Slice adds a Slice. Steps may be nil; any but 1 needs opset 10.
func (b Builder) Slice(x *graph.Value, starts, ends []int64, axes []int, steps []int64) *graph.Value {
	b = b.With(graph.IntsAttr("starts", starts...), graph.IntsAttr("ends", ends...), graph.IntsAttr("axes", lists.Convert[int64](axes)...))
	// Runtimes' patterns look for the steps, so they are written wherever the opset has them.
	if b.Opset() >= 10 {
		if steps == nil {
			steps = slices.Repeat([]int64{1}, len(starts))
		}
		b = b.With(graph.IntsAttr("steps", steps...))
	}
	return b.Op("Slice", x)
}

// Split adds a Split into parts of the given sizes.
func (b Builder) Split(x *graph.Value, axis int, sizes ...int64) []*graph.Value {
	return b.OnAxis(axis).With(graph.IntsAttr("split", sizes...)).Multi("Split", len(sizes), x)
}

// Like adds a node of n's operator, with n's attributes and then the builder's,
// on other inputs. It returns the first output. N must hold no subgraph.
// The node has n's notes, and takes its name too if the next Prune removes n.
func (b Builder) Like(n *graph.Node, inputs ...*graph.Value) *graph.Value {
	b.attrs = slices.Concat(n.Attrs(), b.attrs)
	v := b.Op(query.OpName(n), inputs...)
	v.Producer().SetDoc(n.Doc())
	v.Producer().SetMetadata(n.Metadata())
	b.Editor.heirs = append(b.Editor.heirs, [2]*graph.Node{v.Producer(), n})
	return v
}

// Cut slices one axis.
func (b Builder) Cut(x *graph.Value, axis int, start, end int64) *graph.Value {
	return b.Slice(x, []int64{start}, []int64{end}, []int{axis}, nil)
}

// Backwards slices one axis from start down to but not including end.
func (b Builder) Backwards(x *graph.Value, axis int, start, end int64) *graph.Value {
	return b.Slice(x, []int64{start}, []int64{end}, []int{axis}, []int64{-1})
}

// Pick takes some indices of an axis: with nothing, a Slice or a Gather, whichever is the least that does.
func (b Builder) Pick(x *graph.Value, axis int, indices []int64) *graph.Value {
	step := int64(1)
	if len(indices) > 1 {
		step = indices[1] - indices[0]
	}
	for i, index := range indices {
		if step < 1 || index != indices[0]+int64(i)*step {
			return b.OnAxis(axis).Op("Gather", x, b.Ints(indices...))
		}
	}
	if size, _ := b.Size(x, axis); size == int64(len(indices)) {
		return x
	}
	return b.Slice(x, []int64{indices[0]}, []int64{indices[len(indices)-1] + 1}, []int{axis}, []int64{step})
}

// Swap exchanges two axes. If x lacks one, the result is a node that is not valid.
func (b Builder) Swap(x *graph.Value, i, j int) *graph.Value {
	if i == j {
		return x
	}
	perm := ops.Span(0, max(b.Editor.Rank(x), i+1, j+1))
	perm[i], perm[j] = j, i
	return b.Transpose(x, perm...)
}

// Clip adds a Clip between two numbers.
func (b Builder) Clip(x *graph.Value, low, high float64) *graph.Value {
	return b.With(graph.FloatAttr("min", float32(low)), graph.FloatAttr("max", float32(high))).Op("Clip", x)
}

// AsScalar gives a value of one element the rank 0.
func (b Builder) AsScalar(v *graph.Value) *graph.Value {
	if b.Editor.Rank(v) == 0 {
		return v
	}
	return b.Op("Reshape", v, b.Ints())
}
