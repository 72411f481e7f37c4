package cure

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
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
		operator("drop-idle-tile", "remove a Tile that repeats nothing", "Tile", dropIdleTile, reason.InputValue),
		operator("spell-dequantize", "write a DequantizeLinear whose scale is not finite as Cast, Sub and Mul", "DequantizeLinear", spellDequantize,
			reason.Quantization),
		operator("couple-gates", "give an LSTM's forget gate the negated weights of its input gate, in place of input_forget", "LSTM", coupleGates,
			"lstm-input-forget"),
	})
}

func flattenFirst(s site) error {
	dims, fixed := s.sizes(s.n.Output(0), 0)
	if !fixed || len(dims) > 1 || s.rank() < 2 || s.in(0).Producer().Is("Flatten") {
		return nil
	}
	flat := s.onAxis(0).Op("Flatten", s.in(0))
	if s.readsGrid() {
		flat = s.onGrid(flat)
	}
	return s.replace(s.Reshape(flat, dims...))
}

// readsGrid reports whether the node's first input is dequantized from narrow integers on a known grid.
func (s site) readsGrid() bool {
	dq := s.in(0).Producer()
	_, known := gridOf(s.e, dq)
	return known && ops.IsDequantize(dq) && s.e.Elem(dq.Input(0)).IsInteger() && s.e.Elem(dq.Input(0)).Bits() <= 16
}

// onGrid quantizes and dequantizes x, whose values lie on that grid, so that the nodes on both sides stay quantized.
func (s site) onGrid(x *graph.Value) *graph.Value {
	dq := s.in(0).Producer()
	own, _ := gridOf(s.e, dq)
	g := paramsAt(s.Builder, own, s.e.Elem(dq.Input(0)))
	return s.Like(dq, s.Op(quantizerFor(dq), x, g.Scale, g.Zero), g.Scale, g.Zero)
}

func scaleAsVector(s site) error {
	mul := s.in(0).Producer()
	for i := 0; i < 2 && mul.Is("Mul") && s.rank() > 0; i++ {
		if factor := mul.Input(i); s.e.Rank(factor) == 0 {
			s.e.SetInput(mul, i, settled(s.e, s.e.At(mul).Reshape(factor, 1)))
		}
	}
	return nil
}

func expandOperands(s site) error {
	dims, fixed := s.sizes(s.n.Output(0), 0)
	if !fixed {
		return ErrNotFixed
	}
	for i, v := range slices.Clone(s.n.Inputs()) {
		if v.Constant() == nil && !s.e.SameShape(v, s.n.Output(0)) {
			s.e.SetInput(s.n, i, s.Op("Expand", v, s.Ints(dims...)))
		}
	}
	return nil
}

func dropIdleTile(s site) error {
	if repeats, known := s.e.Facts.Ints(s.in(1)); !known || !ops.AllAre(repeats, 1) || len(s.n.Inputs()) != 2 {
		return nil
	}
	return s.replace(s.in(0))
}

func spellDequantize(s site) error {
	scale := knownNumbers(s.e, s.in(1))
	if len(scale) != 1 || !math.IsInf(scale[0], 0) && !math.IsNaN(scale[0]) || !s.elem().IsInteger() || s.e.Elem(s.n.Output(0)) != s.e.Elem(s.in(1)) {
		return nil
	}
	steps := s.as(s.in(0), tensorvalue.Int32)
	if s.in(2) != nil {
		steps = s.Op("Sub", steps, s.as(asScalar(s.e, s.Builder, s.in(2)), tensorvalue.Int32))
	}
	return s.replace(s.Op("Mul", s.as(steps, s.e.Elem(s.in(1))), asScalar(s.e, s.Builder, s.in(1))))
}

// coupleGates rests on 1 - Sigmoid(x) = Sigmoid(-x).
func coupleGates(s site) error {
	const gates, forget = 4, 2 // the input gate comes first
	if s.int("input_forget") == 0 {
		return nil
	}
	for i, name := range ops.Strings(s.n, "activations") {
		if i%3 == 0 && !strings.EqualFold(name, "Sigmoid") {
			return errors.New("its gates are no Sigmoids")
		}
	}
	width, fixed := s.size(s.in(recurrentR), 2)
	if !fixed {
		return ErrNotFixed
	}
	inputs := slices.Clone(s.n.Inputs())
	for _, each := range [][2]int{{recurrentW, gates}, {recurrentR, gates}, {recurrentBias, 2 * gates}, {recurrentPeepholes, gates - 1}} {
		v, parts := s.in(each[0]), make([]*graph.Value, each[1])
		if v == nil {
			continue
		}
		for i := range int64(len(parts)) {
			if parts[i] = s.cut(v, 1, i*width, (i+1)*width); i%gates == forget {
				parts[i] = s.Op("Neg", parts[i-forget])
			}
		}
		inputs[each[0]] = s.Concat(1, parts...)
	}
	return s.replace(s.except("input_forget").Multi("LSTM", len(s.n.Outputs()), inputs...)...)
}
