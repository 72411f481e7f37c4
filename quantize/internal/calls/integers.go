package calls

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Grid is the scale and the zero point of a tensor that passes between graphs as integers.
type Grid struct{ Scale, Zero *tensorvalue.Value }

// Numbers returns the scale and the zero point.
func (g *Grid) Numbers() (scale float32, zero int64) {
	scales, _ := g.Scale.Float64s() // each is one number
	zeros, _ := g.Zero.Float64s()
	return float32(scales[0]), int64(zeros[0])
}

func gridOf(quantizer *graph.Node) *Grid {
	p := quant.Of(quantizer)
	if p.Zero == nil || p.Scale.Constant() == nil || p.Zero.Constant() == nil || p.Scale.Constant().Len() != 1 {
		return nil
	}
	scale, err := p.Scale.Constant().Value()
	zero, other := p.Zero.Constant().Value()
	if err != nil || other != nil {
		return nil
	}
	return &Grid{scale, zero}
}

// GridOf returns that on which attention reads an input of a quantized graph, or nil if it reads floats.
func GridOf(m *graph.Model, input string) *Grid {
	x := m.Graph().Value(input)
	if !x.IsInput() {
		return nil
	}
	for _, use := range x.Uses() {
		if !ops.IsQuantize(use.Node) {
			continue
		} else if concat := concatAfter(use.Node); concat != nil && ops.IsQuantize(pattern.Reader(concat.Output(0))) {
			return gridOf(pattern.Reader(concat.Output(0)))
		}
		return gridOf(use.Node)
	}
	return nil
}

// concatAfter returns the Concat that alone reads what a QuantizeLinear has rounded, or nil.
func concatAfter(quantizer *graph.Node) *graph.Node {
	if back := pattern.Reader(quantizer.Output(0)); ops.IsDequantize(back) {
		return pattern.Next(back, "Concat")
	}
	return nil
}

// Take makes the graph take an input, if it has it, as integers on the grid.
func (g *Grid) Take(e *edit.Editor, input string) {
	x := e.Model.Graph().Value(input)
	if !x.IsInput() {
		return
	}
	b, uses := e.In(e.Model.Graph()), slices.Clone(x.Uses())
	scale, zero := b.Const(g.Scale), b.Const(g.Zero)
	x.SetType(graph.TensorType(g.Zero.Type(), x.Type().Shape...))
	numbers := b.Op("DequantizeLinear", x, scale, zero)
	for _, use := range uses {
		n := use.Node
		if n.SetInput(use.Index, numbers); !ops.IsQuantize(n) {
			continue
		}
		if own := gridOf(n); concatAfter(n) != nil || own != nil && own.Scale.Equal(g.Scale) && own.Zero.Equal(g.Zero) {
			for _, back := range slices.Clone(n.Output(0).Uses()) {
				back.Node.SetInputs(x, scale, zero)
			}
		}
	}
}

// Give makes the graph give an output, if it has it, as integers on the grid.
func (g *Grid) Give(e *edit.Editor, output string) {
	main := e.Model.Graph()
	i := slices.IndexFunc(main.Outputs(), func(y *graph.Value) bool { return y.Name() == output })
	if i < 0 {
		return
	}
	y, b := main.Outputs()[i], e.In(main)
	shape := y.Type().Shape
	scale, zero, numbers := b.Const(g.Scale), b.Const(g.Zero), y
	// ONNX Runtime would move a Transpose that attention reads too onto the bare integers, where no provider takes it.
	if transpose := transposeBefore(y); transpose != nil {
		numbers = b.Like(transpose, b.Op("DequantizeLinear", b.Op("QuantizeLinear", transpose.Input(0), scale, zero), scale, zero))
	}
	integers := b.Op("QuantizeLinear", numbers, scale, zero)
	main.SetOutput(i, integers)
	y.Rename(e.Model.FreshName(output + "_float"))
	integers.Rename(output)
	integers.SetType(graph.TensorType(g.Zero.Type(), shape...))
}

// transposeBefore returns the quantized Transpose that gives y, or nil.
func transposeBefore(y *graph.Value) *graph.Node {
	if back := edit.Producer(y, "DequantizeLinear"); back != nil {
		if quantizer := edit.Producer(back.Input(0), "QuantizeLinear"); quantizer != nil {
			return edit.Producer(quantizer.Input(0), "Transpose")
		}
	}
	return nil
}
