package builders

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// xnnpackActivation can hold only in the second pass, once the node before is channels-last.
func xnnpackActivation(g *unit.Graph, u *unit.Unit) *reason.Reason {
	before := g.Of(u.Input(0).Value.Producer())
	if before != nil && before.Built && before.ChannelsLast() && !before.Quantized() && isOp(before, "Conv", "MaxPool", "AveragePool") {
		return nil
	}
	return reason.New(reason.Context, nil, "is taken only right after a Conv or a pool that is taken").
		WithRemedy("nothing is needed: the CPU provider runs it on the same processor")
}

func xnnpackSoftmax(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if ops.Version(u.Node) < 13 || u.Input(0).Value == nil {
		return nil
	}
	if why := unit.LastAxis(g, u); why != nil {
		return why
	}
	return fixedAxes(u, -1)
}

func xnnpackGemmBias(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if bias := u.Input(2); bias.Value != nil && !slices.Contains(u.Input(1).Shape(), dim(bias, 0)) {
		return reason.New(reason.Shape, bias.Value, "the first dim of the bias is no dim of the weights").
			WithRemedy("make the bias a vector, with an element for each column")
	}
	return nil
}
