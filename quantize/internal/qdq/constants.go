package qdq

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/quantize/internal/weights"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Weights holds the rounded weights of steps, in each width that a plan has asked for.
type Weights map[weightKey]weights.Rounded

type weightKey struct {
	step *Step
	bits int
}

// block is how many 4-bit weights share a scale.
const block = 32

// WeightBits returns the width that the target gives a step's weights under a plan, or 0 if it has none.
func (l *Layout) WeightBits(plan Plan, s *Step) int {
	if !s.HasWeights() {
		return 0
	}
	switch p, o := plan[s], s.operands[1]; {
	case p.Weights == Float:
		return Float
	case p.Weights == 4 && o.Int4 == "", p.Weights == 16 && o.MaxBits == 8:
		return 8
	default:
		return p.Weights
	}
}

// Round adds the weights that a plan needs and that are not there yet. Without data, it rounds to nearest.
func (l *Layout) Round(ctx context.Context, plan Plan, have Weights, data *weights.Data) error {
	var keys []weightKey
	var requests []weights.Request
	for _, s := range l.Steps {
		key := weightKey{s, l.WeightBits(plan, s)}
		if _, known := have[key]; known || key.bits == 0 || key.bits == Float {
			continue
		}
		request, err := l.request(s, key.bits)
		if err != nil {
			return err
		}
		keys, requests = append(keys, key), append(requests, request)
	}
	if len(requests) == 0 {
		return nil
	}
	rounded, err := weights.Round(ctx, l.Editor.Model, requests, data)
	if err != nil {
		return err
	}
	for i, key := range keys {
		have[key] = rounded[i]
	}
	return nil
}

func (l *Layout) request(s *Step, bits int) (weights.Request, error) {
	o, n := s.operands[1], s.Node
	r := weights.Request{Node: n, Bits: bits, PerChannel: o.Weights == profile.PerChannel}
	if depth, columns := matrixOf(n); bits == 4 && o.Int4 != profile.PerChannel && depth%block == 0 && columns > 1 {
		r.Block, r.LPBQ = block, o.Int4 == profile.LPBQ
	}
	bias := n.Input(2)
	if bias == nil || bias.Constant() == nil {
		return r, nil
	}
	numbers, err := tensors.Numbers(bias.Constant())
	if r.Bias = bias; s.bias() == 0 {
		return r, err
	}
	finest := l.finestScale(s)
	for _, x := range numbers {
		r.MinScales = append(r.MinScales, leastFactor(math.Abs(x), finest))
	}
	return r, err
}

// matrixOf returns the length and the number of the sums of a Gemm or MatMul.
func matrixOf(n *graph.Node) (depth, columns int64) {
	shape := n.Input(1).Constant().Shape()
	if n.Is("Gemm") && ops.Int(n, "transB") != 0 {
		return shape[1], shape[0]
	}
	return shape[0], shape[1]
}

// finestScale returns the least scale that input 0 of a step has under any plan, within a factor of 2.
func (l *Layout) finestScale(s *Step) float64 {
	finest := l.gridOf(s.Node.Input(0), 8, false).Scale
	if !l.HasWide() {
		return finest
	}
	return min(finest/256, l.gridOf(s.Node.Input(0), 16, false).Scale)
}

// leastFactor returns the least scale of a factor at which a bias, with room to spare, is an int32 at the product of the scales.
func leastFactor(bias, inputScale float64) float32 { return float32(bias / inputScale / (1 << 29)) }

// writeWeights writes the weights and the bias of a step, whose other inputs are on grids unless that is nil.
func (w *writer) writeWeights(s *Step, n *graph.Node, grids []Grid) error {
	var scales, bias []float64
	if len(grids) > 1 {
		scales = []float64{grids[1].Scale}
	}
	if s.HasWeights() {
		r := w.weights[weightKey{s, w.WeightBits(w.plan, s)}]
		if s.demand.FactorBits > 0 && grids != nil && (r.Block == 0 || r.Multiples != nil) {
			result := w.resultGrid(s, s.Results()[0], w.Bits(w.plan, s))
			r.Scales = withExactFactors(r.Scales, grids[0].Scale/result.Scale, s.demand.FactorBits)
		}
		w.copy.SetInput(n, 1, w.dequantizedWeights(s, n, r))
		if scales, _ = r.Scales.Float64s(); r.Block > 0 {
			scales = nil
		}
		for _, x := range r.Bias {
			bias = append(bias, float64(x))
		}
	}
	switch at := s.bias(); {
	case at > 0 && n.Input(at) != nil && grids != nil && scales != nil:
		return w.writeBias(s, n, bias, grids[0].Scale, scales)
	case bias != nil:
		value, err := tensors.New(tensorvalue.Float32, []int64{int64(len(bias))}, bias)
		w.copy.SetInput(n, 2, w.copy.At(n).Const(value))
		return err
	}
	return nil
}

// withExactFactors moves each scale so that its product with ratio has only so many significant bits. A chip that
// rounds that factor multiplies the result's zero point by it too, and so shifts a 16-bit channel by many steps.
func withExactFactors(scales *tensorvalue.Value, ratio float64, bits int) *tensorvalue.Value {
	numbers, _ := scales.Float64s() // they are float32
	for i, scale := range numbers {
		fraction, exponent := math.Frexp(scale * ratio)
		numbers[i] = math.Ldexp(math.Round(math.Ldexp(fraction, bits)), exponent-bits) / ratio
	}
	moved, _ := tensors.New(tensorvalue.Float32, scales.Shape(), numbers) // as many as there were
	return moved
}

func (w *writer) dequantizedWeights(s *Step, n *graph.Node, r weights.Rounded) *graph.Value {
	b, name, integers := w.copy.At(n), s.Node.Input(1).Name(), r.Integers
	zero := 0.0
	if s.operands[1].Unsigned && integers.Type() == tensorvalue.Int8 {
		zero, integers = 128, unsigned(integers)
	}
	attrs := []*graph.Attribute{graph.IntAttr("axis", int64(r.Axis))}
	if r.Block > 0 {
		attrs = append(attrs, graph.IntAttr("block_size", int64(r.Block)))
	}
	scale, shape := w.constant(name+"_scale", graph.NewTensor(r.Scales)), r.Scales.Shape()
	if r.Multiples != nil {
		// Only in this form does QNN keep to integers. It computes in float16 with scales of floats.
		p := quant.Params{Scale: scale, Zero: w.constant(name+"_scale_zero", filled(tensorvalue.Uint8, shape, 0))}
		multiples := w.constant(name+"_multiples", graph.NewTensor(r.Multiples))
		scale, shape = w.quantizer(b, "DequantizeLinear", name+"_block_scale", multiples, p, graph.IntAttr("axis", int64(1-r.Axis))), r.Multiples.Shape()
	}
	p := quant.Params{Scale: scale, Zero: w.constant(name+"_zero", filled(integers.Type(), shape, zero))}
	return w.quantizer(b, "DequantizeLinear", name+"_float", w.constant(name+"_"+integers.Type().String(), integers), p, attrs...)
}

// writeBias gives each reader its own, as the chip takes a bias to have the product of the reader's scales.
// The numbers are nil unless they replace the model's.
func (w *writer) writeBias(s *Step, n *graph.Node, numbers []float64, inputScale float64, factorScales []float64) (err error) {
	v := s.Node.Input(s.bias())
	if numbers == nil {
		if numbers, err = tensors.Numbers(v.Constant()); err != nil {
			return err
		}
	}
	scales := make([]float32, len(numbers))
	for i, x := range numbers {
		// A grouped ConvTranspose has a scale for each channel of a group.
		scales[i] = max(float32(inputScale)*float32(factorScales[i%len(factorScales)]), 0x1p-126)
		if numbers[i] = math.RoundToEven(x / float64(scales[i])); math.Abs(numbers[i]) > math.MaxInt32 {
			return fmt.Errorf("the bias of %s does not fit in int32; pin the node to float", s.Node.Path())
		}
	}
	integers, err := tensors.New(tensorvalue.Int32, v.Constant().Shape(), numbers)
	if err != nil {
		return err
	}
	scale, attrs := tensorvalue.Vector(scales...), []*graph.Attribute{graph.IntAttr("axis", 0)}
	if len(factorScales) == 1 && len(scales) > 0 {
		scale, attrs = tensorvalue.Scalar(scales[0]), nil
	}
	p := quant.Params{Scale: w.constant(v.Name()+"_scale", graph.NewTensor(scale)), Zero: w.constant(v.Name()+"_zero", filled(tensorvalue.Int32, scale.Shape(), 0))}
	stored := w.constant(v.Name()+"_int32", graph.NewTensor(integers))
	w.copy.SetInput(n, s.bias(), w.quantizer(w.copy.At(n), "DequantizeLinear", v.Name()+"_float", stored, p, attrs...))
	return nil
}

func filled(elem tensorvalue.Type, shape []int64, number float64) *graph.Tensor {
	return graph.DeferredTensor(elem, shape, func() (*tensorvalue.Value, error) {
		if number == 0 {
			return tensorvalue.Zeros(elem, shape)
		}
		return tensors.New(elem, shape, slices.Repeat([]float64{number}, int(ops.Product(shape))))
	})
}

// unsigned moves int8 weights up by 128.
func unsigned(t *graph.Tensor) *graph.Tensor {
	return graph.DeferredTensor(tensorvalue.Uint8, t.Shape(), func() (*tensorvalue.Value, error) {
		signed, err := t.Value()
		if err != nil {
			return nil, err
		}
		raw := slices.Clone(signed.Bytes())
		for i := range raw {
			raw[i] ^= 0x80
		}
		return tensorvalue.FromBytes(tensorvalue.Uint8, t.Shape(), raw)
	})
}

// onGrid rounds a constant to nearest when it is read, a piece at a time, as it may be a table of embeddings.
func onGrid(t *graph.Tensor, g Grid) *graph.Tensor {
	return graph.DeferredTensor(g.Elem, t.Shape(), func() (*tensorvalue.Value, error) {
		least, most := ops.IntegerRange(g.Elem)
		wide := g.Elem.Bits() == 16
		value, err := tensorvalue.Zeros(g.Elem, t.Shape())
		if err != nil {
			return nil, err
		}
		raw := value.Bytes()[:0]
		err = tensors.InPieces(t, tensorvalue.Float32, func(numbers []float64) {
			for _, x := range numbers {
				step := min(max(int32(math.RoundToEven(x/g.Scale)+g.Zero), int32(least)), int32(most))
				if raw = append(raw, byte(step)); wide {
					raw = append(raw, byte(step>>8))
				}
			}
		})
		return value, err
	})
}

// Step returns the mean scale of a step's weights at a width, or 0 if they have not been rounded so.
func (w Weights) Step(s *Step, bits int) float64 { return w[weightKey{s, bits}].MeanScale }
