package cure

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The inputs of a MoE. Each bias follows its weights.
const (
	moeTokens = iota
	moeRouter
	moeUp
	_
	moeDown
	_
	moeThird
)

func expertCures() []*Cure {
	c := operator("expand-experts", "write a MoE as products of every expert with all tokens, and keep the results of those that chose it",
		"com.microsoft::MoE", expandExperts, lacking()...)
	c.Costly = true
	return []*Cure{c}
}

// expandExperts follows ONNX Runtime's kernel for the CPU, and leaves the forms that this lacks.
func expandExperts(s site) error {
	if s.In(moeThird) != nil || s.In(moeThird+1) != nil || s.Int("use_sparse_mixer") != 0 || s.Int("swiglu_limit_after_activation") != 0 {
		return errors.New("it has a third layer, a sparse mixer or a late limit, which nothing on the CPU defines")
	} else if s.Elem() != tensorvalue.Float32 {
		return errors.New("in 16 bits, ONNX Runtime's CPU kernel gives other results than in float32")
	}
	width, fixedWidth := s.Size(s.In(moeTokens), s.Rank()-1)
	down, fixed := s.Sizes(s.In(moeDown), 0)
	if _, fixedUp := s.Sizes(s.In(moeUp), 0); !fixedWidth || !fixed || !fixedUp || len(down) != 3 || s.Editor.Rank(s.In(moeRouter)) != 2 {
		return ErrNotFixed
	} else if down[0]*down[0] > maxTable {
		return errTooLarge
	}
	x := s.Unsqueeze(s.OnAxis(s.Rank()-1).Op("Flatten", s.In(moeTokens)), 0)
	hidden, err := s.expertActivation(s.expertLayer(x, moeUp, width))
	if err != nil {
		return err
	}
	shares := s.Unsqueeze(s.Transpose(s.expertShares(down[0]), 1, 0), 2)
	weighted := s.Op("Mul", s.expertLayer(hidden, moeDown, down[1]*down[2]/width), shares)
	chosen := s.Op("Where", s.By("Greater", shares, 0), weighted, s.Number(weighted, 0)) // another expert's infinity must not count
	y := s.With(graph.IntAttr("keepdims", 0)).Along("ReduceSum", chosen, 0)
	if s.Rank() == 2 {
		return s.Replace(y)
	}
	return s.replaceReshaped(y)
}

// expertLayer gives [experts, tokens, results]. The weights lie as [experts, results, width], whatever shape they state.
func (s site) expertLayer(x *graph.Value, weights int, width int64) *graph.Value {
	dims, _ := s.Sizes(s.In(weights), 0)
	w := s.shaped(s.In(weights), []int64{dims[0], ops.Product(dims[1:]) / width, width})
	y := s.Op("MatMul", x, settled(s.Editor, s.Transpose(w, 0, 2, 1)))
	if bias := s.In(weights + 1); bias != nil {
		return s.Op("Add", y, settled(s.Editor, s.Unsqueeze(bias, 1)))
	}
	return y
}

func (s site) expertActivation(x *graph.Value) (*graph.Value, error) {
	switch name := s.Text("activation_type"); {
	case name == "identity":
		return x, nil
	case name == "relu":
		return s.Op("Relu", x), nil
	case name == "gelu":
		return s.gelu(x, "tanh"), nil
	case name == "silu":
		return s.Op("Mul", x, s.Op("Sigmoid", x)), nil
	case name != "swiglu" || s.Int("swiglu_fusion") != 1:
		return nil, fmt.Errorf("nothing on the CPU defines this form of the activation %q", name)
	}
	size, _ := s.Size(x, 2)
	every := func(first int64) *graph.Value { return s.Slice(x, []int64{first}, []int64{size}, []int{2}, []int64{2}) }
	gate, linear := every(0), every(1)
	if limit := s.Float("swiglu_limit"); ops.Has(s.Node, "swiglu_limit") {
		gate, linear = s.By("Min", gate, limit), s.Clip(linear, -limit, limit)
	}
	gate = s.Op("Mul", gate, s.Op("Sigmoid", s.By("Mul", gate, s.Float("activation_alpha"))))
	return s.Op("Mul", gate, s.By("Add", linear, s.Float("activation_beta"))), nil
}

// expertShares gives [tokens, experts], with 0 for those that a token does not choose. It counts
// the rivals that beat each expert, since of two equal ones the later wins, unlike in a TopK.
func (s site) expertShares(experts int64) *graph.Value {
	odds := s.OnAxis(1).Op("Softmax", s.In(moeRouter))
	own, rival := s.Unsqueeze(odds, 2), s.Unsqueeze(odds, 1)
	isLater := s.Table(tensorvalue.Float32, []int64{experts, experts}, func(i int64) float64 { return float64(min(max(i%experts-i/experts, 0), 1)) })
	ties := s.Op("Where", s.Op("Less", rival, own), s.Number(odds, 0), isLater)
	beats := s.Op("Where", s.Op("Greater", rival, own), s.Number(odds, 1), ties)
	place := s.With(graph.IntAttr("keepdims", 0)).Along("ReduceSum", beats, 2)
	shares := s.Op("Where", s.By("Less", place, float64(s.Int("k"))), odds, s.Number(odds, 0))
	if s.Int("normalize_routing_weights") == 0 {
		return shares
	}
	return s.Op("Div", shares, s.Along("ReduceSum", shares, 1))
}
