package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// olderPredicates are those that only the profiles of earlier versions name.
func olderPredicates() []unit.Predicate {
	return []unit.Predicate{
		{Name: "qnn-beside-transpose", Doc: "a Transpose of the layout at its start or its end", Check: besideTranspose},
		{Name: "qnn-column-bias", Doc: "a bias that is not broadcast along the columns", Check: columnBias},
		{Name: "qnn-float32-scales", Doc: "scales of float32", Check: float32Scales},
		{Name: "qnn-gelu-order", Doc: "not in the order x * ((erf + 1) / 2)", Check: geluOrder},
		{Name: "qnn-whole-rotation", Doc: "tables as wide as half a head, unless rotary_embedding_dim is given", Check: wholeRotation},
	}
}

func besideTranspose(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Is("Transpose") || g.Producer(u.Output(0).Value).Is("Transpose") {
		return nil
	}
	return reason.New(reason.Rank, nil, "the provider takes a SpaceToDepth through 6 axes only beside a convolution or a Transpose of the layout")
}

func columnBias(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if bias := u.Input(2); bias.Value != nil && ops.Float(u.Node, "beta") != 0 && lastDim(bias) != lastDim(u.Output(0)) {
		return reason.New(reason.Shape, bias.Value, "the bias must have one element for each column")
	}
	return nil
}

func float32Scales(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, operands := range [...][]unit.Operand{u.Inputs, u.Outputs} {
		for _, o := range operands {
			if o.Quantizer == nil {
				continue
			}
			if scale := quant.Of(o.Quantizer).Scale; g.Facts.Of(scale).Elem == tensorvalue.Float16 {
				return reason.New(reason.Type, scale, "a scale is float16; the provider takes float32")
			}
		}
	}
	return nil
}

// geluOrder refuses the spelling in which the input is the last factor, as PyTorch's newer exporter writes it below opset 20.
func geluOrder(g *unit.Graph, u *unit.Unit) *reason.Reason {
	x := u.Input(0).Value
	tail := geluTail(g, g.Next(g.Of(u.Node), "Erf"), x)
	if len(tail) > 0 && tail[0].Is("Add") && other(tail[1], x) == nil {
		return reason.New(reason.NoBuilder, nil, "the provider takes Erf only in a Gelu, and does not know the spelling x * ((erf + 1) / 2)")
	}
	return nil
}

// quantizedGelu matches a Gelu in which each step is a quantized unit.
func quantizedGelu(g *unit.Graph, erf *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	parts, whole := spelledGelu(g, erf)
	if slices.ContainsFunc(parts, func(u *unit.Unit) bool { return !u.Quantized() }) {
		return nil, nil
	}
	return parts, whole
}

func wholeRotation(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	head := lastDim(u.Input(0))
	if u.Input(0).Rank() == 3 {
		head /= max(ops.Int(u.Node, "num_heads"), 1)
	}
	if width := 2 * lastDim(u.Input(2)); ops.Int(u.Node, "rotary_embedding_dim") == 0 && width != head {
		return reason.New(reason.Shape, u.Input(2).Value, "the tables turn %d of a head's %d elements, and rotary_embedding_dim does not say so", width, head)
	}
	return nil
}
