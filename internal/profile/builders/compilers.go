package builders

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// This file holds the predicates of oneDNN and MIGraphX.

func partOfGelu(g *unit.Graph, u *unit.Unit) *reason.Reason {
	near := func(v *graph.Value, want float64) bool {
		numbers := g.Numbers(v)
		return len(numbers) == 1 && math.Abs(numbers[0]-want) <= 1e-5*want
	}
	if div := u.Input(0).Value.Producer(); div.Is("Div") {
		if gelu, ok := pattern.MatchGelu(div); ok && near(gelu.Root, math.Sqrt2) && near(gelu.One, 1) && near(gelu.Half, 0.5) {
			return nil
		}
	}
	return reason.New(reason.Context, nil, "is taken only as part of a Gelu")
}

func noBroadcast(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	first := u.Input(0)
	for _, o := range u.Inputs {
		if first.Value == nil || o.Value == nil || first.Rank() < 0 || o.Rank() < 0 {
			continue
		}
		differs := o.Rank() != first.Rank()
		for axis := range o.Rank() {
			differs = differs || dim(o, axis) != dim(first, axis)
		}
		if differs {
			return reason.New(reason.Shape, o.Value, "its inputs differ in shape").WithRemedy("use Add")
		}
	}
	return nil
}

func oneExponent(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if ops.Product(u.Input(1).Shape()) != 1 {
		return reason.New(reason.Shape, u.Input(1).Value, "it has more than one exponent")
	}
	return nil
}

func migraphxSmall(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	const most = 300
	for i, o := range u.Inputs {
		elements := 1.0
		for axis := 0; o.Value != nil && axis < o.Rank(); axis++ {
			elements *= math.Abs(float64(dim(o, axis))) // a dim that is not fixed counts as 1
		}
		if elements > most {
			return reason.New(reason.Shape, o.Value, "input %d has more than %d elements", i, most)
		}
	}
	return nil
}
