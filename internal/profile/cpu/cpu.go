// Package cpu holds the checks of the CPU provider's kernels that its profile cannot say as data.
package cpu

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Dialect returns the provider's predicates.
func Dialect() unit.Dialect {
	return unit.Dialect{Name: "cpu", Predicates: []unit.Predicate{
		{Name: "cpu-pool-pads", Doc: "each pad is smaller than the kernel", Check: poolPads},
		{Name: "cpu-attributes", Doc: "the attributes have values that the kernel can be built with", Check: kernelAttributes},
		{Name: "cpu-divisor", Doc: "a constant divisor of integers holds no 0", Check: divisor},
		{Name: "cpu-resize-axes", Doc: "constant scales interpolate only along axes that the kernel can", Check: resizeAxes},
		{Name: "cpu-named-bias", Doc: "a bias is not omitted by an empty name", Check: namedBias},
	}}
}

func poolPads(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	kernel, pads := u.Node.Attr("kernel_shape").Ints(), u.Node.Attr("pads").Ints()
	for i, pad := range pads {
		if len(kernel) > 0 && pad >= kernel[i%len(kernel)] {
			return reason.New(reason.Attribute, nil, "pads is %v; each must be smaller than the kernel, %v", pads, kernel).
				WithRemedy("pad with a Pad node that the runtime cannot fuse, or use a larger kernel")
		}
	}
	return nil
}

func namedBias(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if len(u.Node.Inputs()) != 3 || u.Node.Input(2) != nil {
		return nil
	}
	return reason.New(reason.Arity, nil, "ONNX Runtime crashes if its bias is omitted by an empty name").
		WithRemedy("drop the empty name")
}

func divisor(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if y := u.Input(1); !y.Elem.IsInteger() || !y.Constant() || !slices.Contains(g.Numbers(y.Value), 0) {
		return nil
	}
	return reason.New(reason.Attribute, nil, "its integer divisor holds 0, which ONNX Runtime's kernel refuses").WithRemedy("correct the constant")
}

func resizeAxes(g *unit.Graph, u *unit.Unit) *reason.Reason {
	rank := u.Input(0).Rank()
	if scales := ops.Operand(u.Node, "scales"); rank < 1 || scales != nil && scales.Constant() == nil {
		return nil
	}
	r, err := ops.ResizeOf(u.Node, g.Facts, rank)
	if err != nil || r.Scales == nil || r.Mode == "nearest" {
		return nil
	}
	_, scales := r.Output(make([]int64, rank))
	keeps := func(channels int) bool { return scales[0] == 1 && scales[channels] == 1 }
	switch linear := r.Mode == "linear"; {
	case rank == 2, rank == 3 && linear, (rank == 4 || rank == 5 && linear) && keeps(1):
		return nil
	case rank == 4 && keeps(3) && (linear || r.Antialias || min(scales[1], scales[2]) >= 1):
		return nil
	}
	return reason.New(reason.Attribute, nil, "ONNX Runtime's kernel has no %s interpolation by the scales %v", r.Mode, scales).
		WithRemedy("reshape the input to [N,C,H,W], and scale only H and W")
}

// kernelAttributes knows values that ONNX allows, and that the constructor of a kernel refuses.
func kernelAttributes(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	n := u.Node
	notPositive := func(name string) bool { return ops.Has(n, name) && ops.Float(n, name) <= 0 }
	var demand string
	switch {
	case n.Is("Attention") && notPositive("scale"):
		demand = "a positive scale"
	case n.Is("Cast") && ops.Has(n, "saturate") && ops.Int(n, "saturate") == 0 && (!ops.Elem(n, "to").IsFloat() || ops.Elem(n, "to").Bits() > 8):
		demand = "saturate to be 1 unless the result is an 8-bit float"
	case n.Is("Clip") && ops.Has(n, "min") && ops.Has(n, "max") && ops.Float(n, "min") > ops.Float(n, "max"):
		demand = "min to be at most max"
	case ops.IsRecurrent(n) && !ops.Has(n, "hidden_size"):
		demand = "the attribute hidden_size"
	case n.Is("GRU", "LSTM") && notPositive("clip"):
		demand = "a positive clip"
	case n.Op() == "LRN" && (notPositive("alpha") || notPositive("beta") || ops.Int(n, "size")%2 == 0):
		demand = "an odd size, and a positive alpha and beta"
	case n.Is("RegexFullMatch") && !ops.Has(n, "pattern"):
		demand = "the attribute pattern"
	case n.Is("Resize") && ops.Int(n, "antialias") != 0 && ops.String(n, "mode") == "nearest":
		demand = "mode linear or cubic for antialias"
	case n.Is("Resize") && ops.Int(n, "exclude_outside") != 0 && ops.String(n, "mode") != "cubic" && ops.Int(n, "antialias") == 0:
		demand = "mode cubic or antialias for exclude_outside"
	default:
		return nil
	}
	return reason.New(reason.Attribute, nil, "ONNX Runtime's kernel needs %s", demand).WithRemedy("set the attributes accordingly")
}
