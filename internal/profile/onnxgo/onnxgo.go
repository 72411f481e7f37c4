// Package onnxgo holds what the profile of onnx-go's gorgonia backend cannot say as data.
package onnxgo

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Dialect returns the backend's predicates.
func Dialect() unit.Dialect {
	return unit.Dialect{Name: "onnxgo", Predicates: []unit.Predicate{
		{Name: "onnxgo-inputs", Doc: "no value is read twice, and no input is skipped", Check: distinctInputs},
		{Name: "onnxgo-broadcast", Doc: "equal shapes, a scalar, a vector along the last axis alone, or ranks 2 and 2 or 3 and 4", Check: broadcast},
		{Name: "onnxgo-conv", Doc: "kernel_shape is given, and all pads are equal", Check: conv},
		{Name: "onnxgo-pool", Doc: "dilations is left out, and all pads are equal", Check: pool},
		{Name: "onnxgo-gemm", Doc: "C is a row, or of the result's shape", Check: gemm},
		{Name: "onnxgo-axis", Doc: "axes are not negative", Check: axis},
		{Name: "onnxgo-unsqueeze", Doc: "new axes only at the front and the back", Check: unsqueeze},
		{Name: "onnxgo-softmax", Doc: "along the last axis, which is named unless the rank is 2", Check: softmax},
		{Name: "onnxgo-reshape", Doc: "-1 only if the rank does not rise", Check: reshape},
		{Name: "onnxgo-constant", Doc: "in the attribute value", Check: constant},
		{Name: "onnxgo-in-place", Doc: "nothing else reads the input, which it overwrites", Check: inPlace},
	}}
}

// The backend keeps one edge for each pair of nodes.
func distinctInputs(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	inputs := u.Node.Inputs()
	for i, v := range inputs {
		if v == nil {
			return reason.New(reason.Arity, nil, "input %d is skipped by an empty name", i)
		}
		if slices.Contains(inputs[:i], v) {
			return reason.New(reason.Arity, v, "it reads one value twice")
		}
	}
	return nil
}

func broadcast(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, other := range u.Inputs[min(1, len(u.Inputs)):] {
		lower, higher := u.Inputs[0], other
		if lower.Rank() > higher.Rank() {
			lower, higher = higher, lower
		}
		small, large := lower.Dims, higher.Dims
		if v := lower.Value; len(small) < len(large) && (v.Producer().Is("Constant") || len(small) == 0 && !lower.Constant()) {
			return reason.New(reason.ConstantInput, v, "it broadcasts neither a Constant node nor a computed scalar; use an initializer")
		}
		// A vector is laid along every axis of its length.
		alongLast := len(small) == 1 && len(large) > 1 && (small[0] == sym.Int(1) || slices.Index(large, small[0]) == len(large)-1)
		ranks := [2]int{len(small), len(large)}
		if !slices.Equal(small, large) && len(small) > 0 && !alongLast && ranks != [2]int{2, 2} && ranks != [2]int{3, 4} {
			return reason.New(reason.Shape, other.Value, "it cannot broadcast these shapes, of ranks %d and %d", ranks[0], ranks[1])
		}
	}
	return nil
}

func conv(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Node.Attr("kernel_shape") == nil {
		return reason.New(reason.Attribute, nil, "kernel_shape is left out; it must be given")
	}
	return unit.EqualPads(g, u)
}

func pool(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Node.Attr("dilations") != nil {
		return reason.New(reason.Attribute, nil, "dilations is given; it must be left out, even at its default")
	}
	return unit.EqualPads(g, u)
}

func gemm(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	c, result := u.Input(2), u.Output(0)
	if c.Value != nil && (c.Rank() < 1 || c.Dim(c.Rank()-1) != result.Dim(1)) {
		return reason.New(reason.Shape, c.Value, "C is neither a row nor of the result's shape")
	}
	return nil
}

func axis(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if slices.Min(append([]int64{u.Node.Attr("axis").Int()}, u.Node.Attr("axes").Ints()...)) < 0 {
		return reason.New(reason.Attribute, nil, "an axis is negative; it must count from the front")
	}
	return nil
}

func unsqueeze(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	axes, first := u.Node.Attr("axes").Ints(), int64(0)
	for slices.Contains(axes, first) {
		first++
	}
	if slices.ContainsFunc(axes, func(a int64) bool { return a > first && a < first+int64(u.Input(0).Rank()) }) {
		return reason.New(reason.Attribute, nil, "axes is %v; a new axis must not lie between the old ones", axes)
	}
	return nil
}

// The backend flattens to two axes at any opset, and ignores the axis at rank 2.
func softmax(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	rank, named := int64(u.Input(0).Rank()), ops.Int(u.Node, "axis")
	if named == rank-1 || rank == 2 && named == -1 || rank > 2 && named > 0 && u.Node.Opset() < 13 {
		return nil
	}
	return reason.New(reason.Attribute, nil, "axis is %d; it must be %d", named, rank-1)
}

func reshape(g *unit.Graph, u *unit.Unit) *reason.Reason {
	target, _ := g.Integral(u.Input(1).Value)
	if slices.Contains(target, -1) && len(target) > u.Input(0).Rank() {
		return reason.New(reason.InputValue, u.Input(1).Value, "the target holds -1 and raises the rank")
	}
	return nil
}

func constant(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Node.Attr("value") == nil {
		return reason.New(reason.Attribute, nil, "it must be written as the attribute value")
	}
	return nil
}

func inPlace(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if v := u.Node.Input(0); len(v.Uses()) > 1 || v.IsOutput() {
		return reason.New(reason.Context, v, "it overwrites its input, which something else reads too")
	}
	return nil
}
