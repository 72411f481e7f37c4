package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// This file has the patterns of several nodes on which the compiler fails, though each node compiles alone.

// softmaxScale returns the factor that the provider moves from a Mul into the Softmax after it.
func softmaxScale(g *unit.Graph, softmax *unit.Unit) (scale float64, fused bool) {
	mul := g.Producer(softmax.Input(0).Value)
	if !mul.Is("Mul") || !plain(mul, softmax) || !mul.Built || g.Reader(result(mul)) != softmax {
		return 0, false
	}
	factor := mul.Input(1)
	if factor.Rank() != 0 {
		factor = mul.Input(0)
	}
	if factor.Rank() != 0 || !factor.Constant() || factor.Elem != tensorvalue.Float32 {
		return 0, false
	}
	if numbers := g.Numbers(factor.Value); len(numbers) == 1 {
		return numbers[0], true
	}
	return 0, false
}

func isScaledSoftmax(g *unit.Graph, u *unit.Unit) bool {
	_, fused := softmaxScale(g, u)
	return fused
}

// isMisscaledSoftmax also holds where the provider takes the last axis for the default of an old opset.
func isMisscaledSoftmax(g *unit.Graph, u *unit.Unit) bool {
	scale, fused := softmaxScale(g, u)
	return fused && (scale < 0 || !ops.Has(u.Node, "axis") && unit.LastAxis(g, u) != nil)
}

// weighsNormFirst matches weight * (x * Reciprocal(Sqrt(ReduceMean(Pow(x, 2)) + epsilon))), with every operand in just that place.
// The compiler fuses that, whoever else reads the steps, and then fails. It is how PyTorch's newer exporter writes the norm of many language models.
func weighsNormFirst(g *unit.Graph, last *unit.Unit) bool {
	if !last.Input(0).Constant() {
		return false
	}
	from := func(u *unit.Unit, input int, op string) *unit.Unit {
		if u == nil {
			return nil
		}
		if step := g.Of(u.Input(input).Value.Producer()); step.Is(op) && step.Built && plain(step) {
			return step
		}
		return nil
	}
	scale := from(last, 1, "Mul")
	add := from(from(from(scale, 1, "Reciprocal"), 0, "Sqrt"), 0, "Add")
	mean := from(add, 0, "ReduceMean")
	square := from(mean, 0, "Pow")
	if square == nil || square.Input(0).Value != scale.Input(0).Value || !slices.Equal(g.Numbers(square.Input(1).Value), []float64{2}) {
		return false
	}
	rank := mean.Input(0).Rank()
	r, err := ops.ReduceOf(mean.Node, g.Facts, rank)
	return err == nil && slices.Equal(r.Axes, []int{rank - 1}) && len(g.Numbers(add.Input(1).Value)) == 1
}

// splitsLineChannels matches a Conv that is one product of matrices, as after a global pool, whose result [N, H, W, C]
// becomes [N, H, W, G, C/G]. Selective kernels and split attention end that way. A further reshape, as in a detector's head, undoes the split.
func splitsLineChannels(g *unit.Graph, conv *unit.Unit) bool {
	in, out, weights := conv.Input(0).Shape(), conv.Output(0).Shape(), conv.Input(1).Shape()
	if !conv.ChannelsLast() || len(in) != 4 || len(out) != 4 || len(weights) != 4 || weights[1] == 1 && in[3] > 1 {
		return false
	}
	image := in[1:3]
	if !slices.Contains(image, 1) || !slices.Equal(image, out[1:3]) || image[0] > 1 && weights[2] > 1 || image[1] > 1 && weights[3] > 1 {
		return false
	}
	return slices.ContainsFunc(result(conv).Uses(), func(use graph.Use) bool {
		dims, _ := g.Facts.Of(use.Node.Output(0)).Static()
		return ops.IsReshape(use.Node) && len(dims) == 5 && slices.Equal(dims[:3], out[:3]) && !ops.IsReshape(pattern.Reader(use.Node.Output(0)))
	})
}

// comparesBroadcastBound reports whether a Min or Max broadcasts a value against a constant,
// and its result is compared to choose or make floats.
func comparesBroadcastBound(g *unit.Graph, u *unit.Unit) bool {
	size := ops.Product(u.Output(0).Shape())
	broadcast := func(o unit.Operand) bool {
		return !o.Constant() && ops.Product(o.Shape()) < size && !o.Value.Producer().Is("ArgMax", "ArgMin") // those give unsigned integers
	}
	if !slices.ContainsFunc(u.Inputs, unit.Operand.Constant) || !slices.ContainsFunc(u.Inputs, broadcast) {
		return false
	}
	return slices.ContainsFunc(result(u).Uses(), func(use graph.Use) bool {
		return use.Node.Is("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual") && givesFloats(g, use.Node.Output(0))
	})
}

// givesFloats reports whether a condition, or its negation, is cast to float32 or chooses among such values.
func givesFloats(g *unit.Graph, condition *graph.Value) bool {
	if not := g.Reader(condition); not.Is("Not") {
		condition = result(not)
	}
	return slices.ContainsFunc(condition.Uses(), func(use graph.Use) bool {
		return use.Node.Is("Cast", "Where") && g.Facts.Of(use.Node.Output(0)).Elem == tensorvalue.Float32
	})
}

// groupNormGain returns the Mul by channel after an InstanceNormalization that the compiler takes for a group norm:
// one between two Reshapes, of a single image that comes with its channels last.
func groupNormGain(g *unit.Graph, norm *unit.Unit) *unit.Unit {
	step, moved := g.Of(norm.Input(0).Value.Producer()), false
	var image []int64
	for ; step.Is("Transpose", "Reshape"); step = g.Of(step.Input(0).Value.Producer()) {
		if step.Is("Reshape") {
			image = step.Input(0).Shape()
		}
		moved = step.Is("Transpose")
	}
	groups := norm.Input(1).Shape()
	if !moved || norm.Input(0).Rank() != 3 || len(image) != 4 || image[0] != 1 || len(groups) != 1 || groups[0] >= image[1] {
		return nil
	}
	for step = g.Reader(result(norm)); step.Is("Transpose", "Reshape"); {
		step = g.Reader(result(step))
	}
	if !step.Is("Mul") || step.Output(0).Rank() != 4 || constantSize(step) != image[1] {
		return nil
	}
	return step
}

// constantSize returns how many elements the first constant operand has, or 0.
func constantSize(u *unit.Unit) int64 {
	if i := slices.IndexFunc(u.Inputs, unit.Operand.Constant); i >= 0 {
		return ops.Product(u.Inputs[i].Shape())
	}
	return 0
}

func losesGroupGain(g *unit.Graph, norm *unit.Unit) bool {
	return groupNormGain(g, norm) != nil && (!quant.AllAre(g.Facts, norm.Node.Input(1), 1) || !quant.AllAre(g.Facts, norm.Node.Input(2), 0))
}

func lacksGroupBias(g *unit.Graph, norm *unit.Unit) bool {
	gain := groupNormGain(g, norm)
	bias := g.Next(gain, "Add")
	return gain != nil && (bias == nil || constantSize(bias) == 1)
}
