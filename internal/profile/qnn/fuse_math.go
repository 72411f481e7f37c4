package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// fusion returns the parts with the operator that leads from in to out.
func fusion(in, out unit.Operand, parts ...*unit.Unit) ([]*unit.Unit, *unit.Unit) {
	if in.Value == nil || out.Value == nil {
		return nil, nil
	}
	return parts, &unit.Unit{Node: parts[0].Node, Inputs: []unit.Operand{in}, Outputs: []unit.Operand{out}}
}

// plain reports whether all units are there, and each is a single node.
func plain(units ...*unit.Unit) bool {
	return !slices.ContainsFunc(units, func(u *unit.Unit) bool { return u == nil || u.Quantized() })
}

// other returns the input of a binary operator that is not v, or nil if v is neither.
func other(u *unit.Unit, v *graph.Value) *graph.Value {
	switch {
	case u == nil || v == nil:
	case same(u.Input(0).Value, v):
		return u.Input(1).Value
	case same(u.Input(1).Value, v):
		return u.Input(0).Value
	}
	return nil
}

// same also holds for the copies of a DequantizeLinear that the runtime makes for each reader.
func same(a, b *graph.Value) bool {
	p, q := a.Producer(), b.Producer()
	return a == b || ops.IsDequantize(p) && ops.IsDequantize(q) && slices.Equal(p.Inputs(), q.Inputs())
}

func result(u *unit.Unit) *graph.Value {
	if u == nil {
		return nil
	}
	return u.Output(0).Value
}

func gelu(g *unit.Graph, erf *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	if erf.Quantized() {
		return nil, nil
	}
	return spelledGelu(g, erf)
}

// spelledGelu matches the wiring alone, as the provider looks at none of the constants.
func spelledGelu(g *unit.Graph, erf *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	scale := g.Producer(erf.Input(0).Value)
	if !scale.Is("Div", "Mul") || scale.Input(0).Value == nil {
		return nil, nil
	}
	x := scale.Input(0)
	tail := geluTail(g, erf, x.Value)
	parts := append([]*unit.Unit{scale, erf}, tail...)
	if tail == nil {
		return nil, nil
	}
	parts, whole := fusion(x, tail[len(tail)-1].Output(0), parts...)
	if whole != nil {
		whole.Inputs = append(whole.Inputs, outerOperands(parts, x.Value)...)
	}
	return parts, whole
}

// outerOperands returns what the parts read, other than x and each other's results.
func outerOperands(parts []*unit.Unit, x *graph.Value) []unit.Operand {
	var outer []unit.Operand
	for _, part := range parts {
		for _, o := range part.Inputs {
			if !same(o.Value, x) && !slices.ContainsFunc(parts, func(u *unit.Unit) bool { return result(u) == o.Value }) {
				outer = append(outer, o)
			}
		}
	}
	return outer
}

// geluTail returns the Add and the two Muls that follow the Erf, the last one last.
func geluTail(g *unit.Graph, erf *unit.Unit, x *graph.Value) []*unit.Unit {
	if half := g.Next(erf, "Mul"); half != nil { // x * (erf/2 + 1/2)
		add := g.Next(half, "Add")
		if last := g.Next(add, "Mul"); same(other(last, result(add)), x) {
			return []*unit.Unit{half, add, last}
		}
		return nil
	}
	add := g.Next(erf, "Add")
	mul := g.Next(add, "Mul")
	factor := other(mul, result(add))
	if half := g.Producer(factor); half.Is("Mul") && other(half, x) != nil { // x/2 * (erf + 1)
		return []*unit.Unit{add, half, mul}
	}
	if last := g.Next(mul, "Mul"); last != nil && (same(factor, x) || same(other(last, result(mul)), x)) {
		return []*unit.Unit{add, mul, last}
	}
	return nil
}

func requantize(g *unit.Graph, dq *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	q := g.Reader(result(dq))
	if !plain(dq, q) || !ops.IsQuantize(q.Node) {
		return nil, nil
	}
	for _, u := range []*unit.Unit{dq, q} {
		if !u.Input(1).Constant() || !u.Input(2).Constant() {
			return nil, nil
		}
	}
	return fusion(g.Integers(dq.Node), g.Integers(q.Node), dq, q)
}

func castQuantize(g *unit.Graph, cast *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	in, q := cast.Input(0), g.Reader(result(cast))
	if !plain(q) || !ops.IsQuantize(q.Node) || ops.IsDequantize(in.Value.Producer()) || in.Constant() {
		return nil, nil
	}
	return fusion(in, g.Integers(q.Node), cast, q)
}

func roundTrip(g *unit.Graph, quantize *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	dq := g.Next(quantize, "DequantizeLinear")
	if !plain(dq) {
		return nil, nil
	}
	for i := range 3 {
		if v := quantize.Output(i).Value; g.Reader(v) != dq || dq.Input(i).Value != v {
			return nil, nil
		}
	}
	return fusion(quantize.Input(0), dq.Output(0), quantize, dq)
}

// dynamicProduct matches what dynamic quantization makes of a MatMul or a Conv. The provider computes it in floats.
func dynamicProduct(g *unit.Graph, product *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	quantize := g.Of(product.Input(0).Value.Producer())
	if !quantize.Is("DynamicQuantizeLinear") || product.Input(2).Value != quantize.Output(2).Value {
		return nil, nil
	}
	for i, reader := range []string{product.Node.Op(), "Mul", product.Node.Op()} {
		v := quantize.Output(i).Value
		if v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return !use.Node.Is(reader) }) {
			return nil, nil
		}
	}
	parts := rescaling(g, product, quantize.Output(1).Value)
	if parts == nil || !integerWeights(product) {
		return nil, nil
	}
	last := parts[len(parts)-1]
	if !quantize.Fused() { // the first of its products takes it
		parts = append(parts, quantize)
	}
	return fusion(quantize.Input(0), last.Output(0), parts...)
}

func integerWeights(product *unit.Unit) bool {
	if !product.Input(1).Constant() || product.Input(3).Value != nil && !product.Input(3).Constant() {
		return false
	}
	if product.Is("ConvInteger") {
		return product.Input(1).Rank() == 4 && ops.String(product.Node, "auto_pad") == "NOTSET"
	}
	return product.Input(1).Rank() == 2
}

// rescaling returns the product, its Cast, the Mul of the two scales, the Mul by that, and the Add of a bias if any.
func rescaling(g *unit.Graph, product *unit.Unit, inputScale *graph.Value) []*unit.Unit {
	cast := g.Next(product, "Cast")
	rescale := g.Next(cast, "Mul")
	both := other(rescale, result(cast))
	scales := g.Producer(both)
	if !scales.Is("Mul") || g.Reader(both) != rescale || !perChannel(product, other(scales, inputScale), true) {
		return nil
	}
	parts := []*unit.Unit{product, cast, scales, rescale}
	if add := g.Next(rescale, "Add"); add != nil {
		if !perChannel(product, other(add, result(rescale)), false) {
			return nil
		}
		parts = append(parts, add)
	}
	return parts
}

// perChannel reports whether v is a constant with one element for each output channel of the product.
func perChannel(product *unit.Unit, v *graph.Value, orScalar bool) bool {
	weights := product.Input(1).Shape()
	if v == nil || v.Constant() == nil || len(weights) < 2 {
		return false
	}
	channels, full := weights[1], []int64{1, weights[1]}
	if product.Is("ConvInteger") {
		channels, full = weights[0], []int64{1, weights[0], 1, 1}
	}
	dims := v.Constant().Shape()
	scalar := len(dims) == 0 || slices.Equal(dims, []int64{1})
	return orScalar && scalar || slices.Equal(dims, []int64{channels}) || slices.Equal(dims, full)
}

// scaleOfScales matches weights in blocks whose scales come from a per-channel DequantizeLinear of their own.
func scaleOfScales(g *unit.Graph, product *unit.Unit) ([]*unit.Unit, *unit.Unit) {
	weights := product.Input(1)
	if weights.Layout != quant.PerBlock {
		return nil, nil
	}
	scales := g.Producer(weights.Quantizer.Input(1))
	if !scales.Is("DequantizeLinear") || !scales.Input(0).Constant() || g.Integers(scales.Node).Layout != quant.PerChannel {
		return nil, nil
	}
	parts := []*unit.Unit{product, scales}
	if q := g.Producer(weights.Value); q.Is("QuantizeLinear") && q.Input(0).Constant() {
		parts = append(parts, q)
	} else if !weights.Constant() {
		return nil, nil
	}
	return fusion(product.Input(0), product.Output(0), parts...)
}
