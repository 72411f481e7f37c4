package cure

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// misreadCures respell what a provider takes and then misreads.
func misreadCures() []*Cure {
	return slices.Concat(sharingCures(), transposedCures(), []*Cure{
		operator("flatten-first", "put a Flatten, which no Transpose passes, before a Reshape to a vector", "Reshape", flattenFirst, reason.Context),
		operator("scale-as-vector", "give the scalar of the Mul before a Softmax the shape [1], so that the two are not fused", "Softmax", scaleAsVector,
			reason.Context, "scaled-softmax"),
		operator("expand-operands", "expand the inputs of a Min or Max to the shape of its result", "Min Max", expandOperands, reason.Context),
		operator("negate-one-factor", "negate one factor of a product of a tensor with itself, and the result", "MatMul Einsum", negateOneFactor, "own-transpose"),
		operator("count-padding", "let an AveragePool count its padding, and multiply by what that takes away", "AveragePool", countPadding, "pool-all-border"),
		operator("reduce-then-squeeze", "let a reduction keep its axes, and remove them with a Squeeze",
			"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare", reduceThenSqueeze, "scattered-axes"),
		operator("drop-idle-tile", "remove a Tile that repeats nothing", "Tile", dropIdleTile, reason.InputValue),
		operator("spell-dequantize", "write a DequantizeLinear whose scale is not finite as Cast, Sub and Mul", "DequantizeLinear", spellDequantize,
			reason.Quantization),
		operator("couple-gates", "give an LSTM's forget gate the negated weights of its input gate, in place of input_forget", "LSTM", coupleGates,
			"lstm-input-forget"),
	})
}

func flattenFirst(s site) error {
	dims, fixed := s.Sizes(s.Node.Output(0), 0)
	if !fixed || len(dims) > 1 || s.Rank() < 2 || s.In(0).Producer().Is("Flatten") {
		return nil
	}
	return s.Replace(s.Reshape(s.roundedAs(s.In(0), s.OnAxis(0).Op("Flatten", s.In(0))), dims...))
}

func scaleAsVector(s site) error {
	mul := s.In(0).Producer()
	for i := 0; i < 2 && mul.Is("Mul") && s.Rank() > 0; i++ {
		if factor := mul.Input(i); s.Editor.Rank(factor) == 0 {
			s.Editor.SetInput(mul, i, settled(s.Editor, s.Editor.At(mul).Reshape(factor, 1)))
		}
	}
	return nil
}

func expandOperands(s site) error {
	dims, fixed := s.Sizes(s.Node.Output(0), 0)
	if !fixed {
		return ErrNotFixed
	}
	for i, v := range slices.Clone(s.Node.Inputs()) {
		if v.Constant() == nil && !s.Editor.SameShape(v, s.Node.Output(0)) {
			s.Editor.SetInput(s.Node, i, s.Op("Expand", v, s.Ints(dims...)))
		}
	}
	return nil
}

func negateOneFactor(s site) error {
	if !s.Elem().IsFloat() || len(s.Node.Inputs()) != 2 {
		return nil
	}
	return s.Replace(s.Op("Neg", s.Like(s.Node, s.Op("Neg", s.In(0)), s.In(1))))
}

func reduceThenSqueeze(s site) error {
	r, err := s.reduction()
	if err != nil || r.KeepDims || len(r.Axes) == 0 {
		return err
	}
	return s.reduced(s.over(s.Node.Op(), s.In(0), r.Axes), r)
}

func countPadding(s site) error {
	w, dims, err := s.fixedWindow()
	if err != nil || s.Int("count_include_pad") != 0 || w.Ceil {
		return err
	}
	factors, err := s.borderFactors(w, dims)
	if err != nil {
		return err
	}
	pool := s.Except("auto_pad").With(graph.IntAttr("count_include_pad", 1), graph.IntsAttr("pads", slices.Concat(w.Begin, w.End)...))
	return s.Replace(s.Op("Mul", pool.Op("AveragePool", s.In(0)), factors))
}

func dropIdleTile(s site) error {
	if repeats, known := s.Editor.Facts.Ints(s.In(1)); !known || !ops.AllAre(repeats, 1) || len(s.Node.Inputs()) != 2 {
		return nil
	}
	return s.Replace(s.In(0))
}

func spellDequantize(s site) error {
	scale := knownNumbers(s.Editor, s.In(1))
	if len(scale) != 1 || !math.IsInf(scale[0], 0) && !math.IsNaN(scale[0]) || !s.Elem().IsInteger() || s.Editor.Elem(s.Node.Output(0)) != s.Editor.Elem(s.In(1)) {
		return nil
	}
	steps := s.converted(s.In(0), tensorvalue.Int32)
	if s.In(2) != nil {
		steps = s.Op("Sub", steps, s.converted(s.AsScalar(s.In(2)), tensorvalue.Int32))
	}
	return s.Replace(s.Op("Mul", s.converted(steps, s.Editor.Elem(s.In(1))), s.AsScalar(s.In(1))))
}

// coupleGates rests on 1 - Sigmoid(x) = Sigmoid(-x).
func coupleGates(s site) error {
	const gates, forget = 4, 2 // the input gate comes first
	if s.Int("input_forget") == 0 {
		return nil
	}
	for i, name := range ops.Strings(s.Node, "activations") {
		if i%3 == 0 && !strings.EqualFold(name, "Sigmoid") {
			return errors.New("its gates are no Sigmoids")
		}
	}
	width, fixed := s.Size(s.In(recurrentR), 2)
	if !fixed {
		return ErrNotFixed
	}
	inputs := slices.Clone(s.Node.Inputs())
	for _, each := range [][2]int{{recurrentW, gates}, {recurrentR, gates}, {recurrentBias, 2 * gates}, {recurrentPeepholes, gates - 1}} {
		v, parts := s.In(each[0]), make([]*graph.Value, each[1])
		if v == nil {
			continue
		}
		for i := range int64(len(parts)) {
			if parts[i] = s.Cut(v, 1, i*width, (i+1)*width); i%gates == forget {
				parts[i] = s.Op("Neg", parts[i-forget])
			}
		}
		inputs[each[0]] = s.Concat(1, parts...)
	}
	return s.Replace(s.Except("input_forget").Multi("LSTM", len(s.Node.Outputs()), inputs...)...)
}
