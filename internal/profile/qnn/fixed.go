package qnn

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The provider gives the 16-bit result of a Sigmoid or Tanh a scale of its own choice. The nodes of the
// partition learn of that, but whoever reads the integers outside it takes them for the model's.

func fixedScales(g *unit.Graph) (faults []unit.Fault) {
	for _, u := range g.Units {
		if u.Is("Sigmoid", "Tanh") && isRescaled(g, u) && leavesUnchanged(g, u.Output(0).Value) {
			why := reason.New("fixed-scale", u.Output(0).Value,
				"a 16-bit Sigmoid or Tanh is written with the provider's scale, and read outside the partition with the model's (on the emulator)").
				WithRemedy("quantize its result over all of [0, 1] or [-1, 1]")
			faults = append(faults, unit.Fault{Node: u.Node, Reason: *why})
		}
	}
	return faults
}

func isRescaled(g *unit.Graph, u *unit.Unit) bool {
	const half = 1 << 15
	o, scale, zero := u.Output(0), 1.0/half, 0.0
	switch {
	case o.Layout != quant.PerTensor || o.Elem.Bits() != 16:
		return false
	case o.Elem == tensorvalue.Uint16 && u.Is("Sigmoid"):
		scale /= 2
	case o.Elem == tensorvalue.Uint16:
		zero = half
	}
	if own := g.Numbers(quant.Of(o.Quantizer).Zero); len(own) == 1 {
		zero -= own[0]
	}
	return math.Abs(zero) > unnoticed*half || differ([]float64{scale}, g.Numbers(quant.Of(o.Quantizer).Scale), unnoticed)
}

// leavesUnchanged reports whether integers leave the partition as they are, or transposed. Any other operator converts them.
func leavesUnchanged(g *unit.Graph, v *graph.Value) bool {
	return v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		i := slices.IndexFunc(g.Units, func(u *unit.Unit) bool { return slices.Contains(u.Nodes, use.Node) })
		return i < 0 || g.Units[i].Is("Transpose") && leavesUnchanged(g, g.Units[i].Output(0).Value)
	})
}
