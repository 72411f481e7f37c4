package prepare

import (
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// quantizeWeights quantizes the float weights and bias of a Conv, ConvTranspose
// or Gemm between a DequantizeLinear and a QuantizeLinear. It adds the nodes that
// do so, and the next round folds all but the DequantizeLinears.
func (r *replay) quantizeWeights(n *graph.Node) {
	if !n.Is("Conv", "ConvTranspose", "Gemm") {
		return
	}
	data, weights, bias := parent(n, 0), parent(n, 1), n.Input(2)
	if !ops.IsDequantize(data) || !r.isScalar(data.Input(1)) || !endsInQuantize(n) ||
		bias != nil && (bias.Initializer() == nil || r.Rank(bias) != 1) {
		return
	}
	if !ops.IsDequantize(weights) {
		t := localInitializer(n, 1)
		if t == nil || t.Type() != tensorvalue.Float32 {
			return
		}
		weights = r.quantizeTensor(n, t)
	}
	if bias != nil && (r.isScalar(weights.Input(1)) || r.scalesOutputChannels(weights, n)) {
		r.quantizeBias(n, data.Input(1), weights.Input(1))
	}
}

func endsInQuantize(n *graph.Node) bool {
	next := onlyReader(n)
	for next.Is("Relu", "Clip") {
		next = onlyReader(next)
	}
	return ops.IsQuantize(next)
}

// scalesOutputChannels reports whether dq has one scale for each element of n's bias.
func (r *replay) scalesOutputChannels(dq, n *graph.Node) bool {
	scales := r.Dims(quant.Of(dq).Scale)
	if len(scales) != 1 || !scales[0].Is(n.Input(2).Initializer().Len()) || quant.BlockSize(dq) != 0 {
		return false
	}
	want := 0
	if n.Is("ConvTranspose") || n.Is("Gemm") && ops.Int(n, "transB") == 0 {
		want = 1
	}
	if !ops.Has(dq, "axis") {
		return want == 1
	}
	axis, ok := quant.Axis(dq, r.Rank(dq.Input(0)))
	return ok && axis == want
}

// quantizeTensor makes n's weights int8 over their whole range, and returns their DequantizeLinear.
func (r *replay) quantizeTensor(n *graph.Node, t *graph.Tensor) *graph.Node {
	parameters := sync.OnceValues(func() ([2]float64, error) {
		numbers, err := tensors.Numbers(t)
		var low, high float32
		for _, number := range numbers {
			low, high = min(low, float32(number)), max(high, float32(number))
		}
		grid := quant.Covering(tensorvalue.Int8, low, high)
		return [2]float64{grid.Scale, grid.Zero}, err
	})
	parameter := func(i int, elem tensorvalue.Type) *graph.Value {
		return r.deferNumbers(n, elem, nil, func() ([]float64, error) {
			both, err := parameters()
			return both[i : i+1], err
		})
	}
	scale, zero := parameter(0, tensorvalue.Float32), parameter(1, tensorvalue.Int8)
	quantized := r.addFor(n, "_weight_q", "QuantizeLinear", nil, n.Input(1), scale, zero)
	r.setInput(n, 1, r.addFor(n, "_weight_dq", "DequantizeLinear", nil, quantized, scale, zero))
	return parent(n, 1)
}

// quantizeBias makes n's bias int32, at the product of the other two scales.
func (r *replay) quantizeBias(n *graph.Node, dataScale, weightScale *graph.Value) {
	scale := r.addFor(n, "_scale", "Mul", nil, dataScale, weightScale)
	if r.Rank(dataScale) > r.Rank(weightScale) { // the runtime declares the product like the second factor
		r.Facts.Set(scale, r.Facts.Of(weightScale).WithoutValue())
		r.Infer(scale.Producer())
		r.newConflicts = append(r.newConflicts, scale.Producer())
	}
	bias := r.addFor(n, "_bias_div", "Div", nil, n.Input(2), scale)
	bias = r.addFor(n, "_bias_div_round", "Round", nil, bias)
	bias = r.addFor(n, "_bias_int32", "Cast", graph.IntAttr("to", int64(tensorvalue.Int32)), bias)
	var axis *graph.Attribute
	if !r.isScalar(weightScale) {
		axis = graph.IntAttr("axis", 0)
	}
	r.setInput(n, 2, r.addFor(n, "_bias_dq", "DequantizeLinear", axis, bias, scale))
}

// addFor adds a helper of n, with one attribute or none, and returns its result.
func (r *replay) addFor(n *graph.Node, suffix, op string, attr *graph.Attribute, inputs ...*graph.Value) *graph.Value {
	spec := graph.NodeSpec{Op: op, Name: n.Name() + suffix, Inputs: inputs}
	if attr != nil {
		spec.Attrs = []*graph.Attribute{attr}
	}
	return r.addBeside(n, spec).Output(0)
}
