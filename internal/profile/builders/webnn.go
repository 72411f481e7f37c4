package builders

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// WebNN wants a scale and a zero point of one shape, and of the input's rank. The provider reshapes them only in some cases.

func webNNScaleRank(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if scale := u.Input(1); scale.Rank() > u.Input(0).Rank() {
		return reason.New(reason.ScaleShape, scale.Value, "its scale has a higher rank than its input").WithRemedy("make the scale a scalar")
	}
	return nil
}

func webNNScales(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	x, scale, zero := u.Input(0), u.Input(1), u.Input(2)
	switch {
	case scale.Rank() == 0 && x.Rank() > 0 && zero.Value == nil:
		return reason.New(reason.Arity, nil, "it has no zero point, and the provider makes up one of the wrong shape").
			WithRemedy("give it a zero point")
	case scale.Rank() == 1 && x.Rank() == 1 && zero.Value != nil && !slices.Equal(scale.Shape(), zero.Shape()):
		return reason.New(reason.ScaleShape, scale.Value, "its scale and its zero point differ in shape").WithRemedy("make both scalars")
	case isPerAxis(u) && dim(scale, 0) != dim(x, int(ops.Int(u.Node, "axis"))):
		return reason.New(reason.ScaleShape, scale.Value, "its scale is a list of one, which the provider takes for one for each channel").
			WithRemedy("make the scale and the zero point scalars")
	}
	return nil
}

func isPerAxis(u *unit.Unit) bool {
	return u.Input(1).Rank() == 1 && u.Input(0).Rank() > 1 && ops.Int(u.Node, "block_size") == 0
}

func webNNLastAxis(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if isPerAxis(u) && unit.LastAxis(g, u) == nil {
		return reason.New(reason.ScaleShape, u.Input(1).Value, "its scales lie along the last axis, and the provider leaves them a rank too low").
			WithRemedy("use a newer ONNX Runtime, or one scale for the whole tensor")
	}
	return nil
}

// webNNOuterConstants holds because a partition of a subgraph gets no operand for them. Only lists of sizes are read as they are.
func webNNOuterConstants(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if o.Constant() && o.Value.Graph() != u.Node.Graph() && (i == 0 || !readsAtOnce(u)) {
			return reason.New(reason.OuterConstant, o.Value, "it lies in a subgraph and reads a weight of an outer graph, which the provider loses").
				WithRemedy("move the weight into the subgraph")
		}
	}
	return nil
}

// readsAtOnce reports whether the builder turns all inputs but the first into options.
func readsAtOnce(u *unit.Unit) bool {
	return ops.IsReduce(u.Node) || u.Is("Clip", "CumSum", "Dropout", "Expand", "Pad", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Tile", "Trilu", "Unsqueeze")
}

func webNNTotalLength(g *unit.Graph, u *unit.Unit) *reason.Reason {
	want := dim(u.Input(0), 1)
	if want == 1 {
		want = dim(u.Input(3), 2)
	}
	if total, _ := g.Integral(u.Input(6).Value); !ops.AllAre(total, want) {
		return reason.New(reason.InputValue, u.Input(6).Value, "total_sequence_length must be the number of tokens, or for one token the cache's length")
	}
	return nil
}
