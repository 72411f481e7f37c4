// Package cpu holds the checks of the CPU provider's kernels that its profile cannot say as data.
package cpu

import (
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Dialect returns the provider's predicates.
func Dialect() unit.Dialect {
	return unit.Dialect{Name: "cpu", Predicates: []unit.Predicate{
		{Name: "cpu-pool-pads", Doc: "each pad is smaller than the kernel", Check: poolPads},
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
