package opset

import (
	"cmp"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func (s *site) hasOneScale() bool {
	return s.Fact(s.In(1)).Count().Is(1) || s.Editor.Rank(s.In(1)) == 0
}

// olderQuantization keeps a QuantizeLinear or DequantizeLinear if the next opset
// can say the same. Otherwise it becomes ONNX Runtime's, or else arithmetic.
func olderQuantization(s *site) error {
	s.dropIdleQuantization()
	perAxis := s.to < 13 && !s.hasOneScale() && s.Editor.Rank(s.In(1)) > 0
	err := cmp.Or(s.checkAttributes(), s.checkTypes())
	if err == nil && !perAxis {
		return nil
	}
	if !s.StandardOnly && s.fitsRuntime() {
		s.warn(fmt.Sprintf("opset %d cannot state this quantization, so the node is now ONNX Runtime's own (com.microsoft)", s.target))
		axis := graph.IntAttr("axis", quant.WrittenAxis(s.Node))
		return s.replace(s.With(axis).Op(schema.Microsoft+"::"+s.Node.Op(), s.Node.Inputs()...))
	}
	if s.quantizeByArithmetic() {
		s.warn(fmt.Sprintf("opset %d cannot state this quantization, so the node is now arithmetic, which no accelerator takes for quantized", s.target))
		return nil
	}
	return cmp.Or(err, s.needs("a scale for each channel"))
}

// dropIdleQuantization removes the attributes that say nothing new.
func (s *site) dropIdleQuantization() {
	scale, result := s.Editor.Elem(s.In(1)), s.Editor.Elem(s.Node.Output(0))
	if s.lost("axis") && (s.hasOneScale() || s.Editor.Rank(s.In(1)) < 0) {
		s.DropAttrs("axis")
	}
	if s.lost("saturate") && result.IsInteger() {
		s.DropAttrs("saturate")
	}
	if s.lost("precision") && ops.Elem(s.Node, "precision") == scale {
		s.DropAttrs("precision")
	}
	if !s.lost("output_dtype") || s.Int("output_dtype") == 0 {
		return
	}
	dims, fixed := s.Fact(s.In(1)).Static()
	if s.Node.Is("QuantizeLinear") && s.In(2) == nil && fixed {
		if zeros, err := tensorvalue.Zeros(result, dims); err == nil {
			s.Editor.SetInput(s.Node, 2, s.Const(zeros))
		}
	}
	if s.Node.Is("QuantizeLinear") && s.In(2) != nil || s.Node.Is("DequantizeLinear") && result == scale {
		s.DropAttrs("output_dtype")
	}
}

// fitsRuntime reports whether ONNX Runtime's operator of the same name has a kernel for the node.
func (s *site) fitsRuntime() bool {
	for _, a := range s.Node.Attrs() {
		if a.Name() != "axis" && !isNeutral(a, s.old.Attribute(a.Name())) {
			return false
		}
	}
	return s.Editor.Elem(s.In(1)) == tensorvalue.Float32 && s.checkTypesOf(schema.Lookup(schema.Microsoft, s.Node.Op(), 1)) == nil
}

// quantizeByArithmetic handles integers of 8 bits or more, and constants of fewer.
func (s *site) quantizeByArithmetic() bool {
	p, quantized, result := quant.Of(s.Node), s.Editor.Elem(quant.Integers(s.Node)), s.Editor.Elem(s.Node.Output(0))
	scale, ok := s.aligned(p.Scale)
	if !ok || !quantized.IsInteger() || !s.canHold(result) || !s.canHold(s.Editor.Elem(p.Scale)) {
		return false
	}
	x, zero := s.In(0), s.Number(scale, 0)
	if p.Zero != nil {
		if zero, ok = s.aligned(p.Zero); !ok {
			return false
		}
	}
	if x, ok = s.asFloat(x); !ok {
		return false
	}
	if ops.IsDequantize(s.Node) {
		return s.replace(s.As(s.Op("Mul", s.Op("Sub", x, zero), scale), result)) == nil
	}
	least, most := ops.IntegerRange(quantized)
	steps := s.Op("Add", s.Op("Round", s.Op("Div", x, scale)), zero)
	low := s.Number(steps, least)
	clipped := s.Op("Where", s.Op("Greater", steps, low), s.By("Min", steps, most), low) // NaN becomes the least
	return s.replace(s.Cast(clipped, result)) == nil
}

// asFloat gives x as float32. A constant of a type that the target lacks is stored as int8 first.
func (s *site) asFloat(x *graph.Value) (*graph.Value, bool) {
	if s.canHold(s.Editor.Elem(x)) {
		return s.As(x, tensorvalue.Float32), true
	}
	packed := x.Constant()
	if packed == nil || !packed.Type().IsInteger() {
		return nil, false
	}
	return s.Cast(s.Tensor(tensors.Converted(packed, tensorvalue.Int8)), tensorvalue.Float32), true
}

// aligned gives a scale or zero point as floats that broadcast with the input.
func (s *site) aligned(parameter *graph.Value) (*graph.Value, bool) {
	v, ok := s.asFloat(parameter)
	if !ok {
		return nil, false
	}
	block := quant.BlockSize(s.Node)
	if block == 0 && s.hasOneScale() {
		return s.Known(s.Op("Reshape", v, s.Ints())), true
	}
	axis, ok := quant.Axis(s.Node, s.Editor.Rank(s.In(0)))
	if !ok {
		return nil, false
	}
	if block == 0 {
		return s.Known(s.Reshape(v, s.column(axis)...)), true
	}
	blocks := s.Known(s.Op("Div", s.indices(s.In(0), axis), s.Integer(block)))
	return s.OnAxis(axis).Op("Gather", v, blocks), true
}
