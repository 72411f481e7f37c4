// Package cpu holds the checks of the CPU provider's kernels that its profile cannot say as data.
package cpu

import (
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Dialect returns the provider's predicates.
func Dialect() unit.Dialect {
	return unit.Dialect{Name: "cpu", Predicates: []unit.Predicate{
		{Name: "cpu-pool-pads", Doc: "each pad is smaller than the kernel", Check: poolPads},
		{Name: "cpu-attributes", Doc: "the attributes have values that the kernel can be built with", Check: kernelAttributes},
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
	case n.Is("GRU", "LSTM", "RNN") && !ops.Has(n, "hidden_size"):
		demand = "the attribute hidden_size"
	case n.Is("GRU", "LSTM") && notPositive("clip"):
		demand = "a positive clip"
	case n.Is("LRN") && (notPositive("alpha") || notPositive("beta") || ops.Int(n, "size")%2 == 0):
		demand = "an odd size, and a positive alpha and beta"
	case n.Is("RegexFullMatch") && !ops.Has(n, "pattern"):
		demand = "the attribute pattern"
	default:
		return nil
	}
	return reason.New(reason.Attribute, nil, "ONNX Runtime's kernel needs %s", demand).WithRemedy("set the attributes accordingly")
}
