package equalize

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/quantize/internal/product"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// apply divides the strand's values by the factors. Changed constants are new ones, since others may read the old.
func (s *strand) apply(e *edit.Editor, factors []float32) {
	inverses := make([]float32, len(factors))
	for i, factor := range factors {
		inverses[i] = 1 / factor
	}
	for _, n := range s.sources {
		scaleWeights(e, n, nil, inverses)
	}
	for _, n := range s.sinks {
		scaleWeights(e, n, factors, nil)
	}
	for _, c := range s.constants {
		by := inverses
		if c.multiply {
			by = factors
		}
		inner := int(ops.Product(c.Node.Input(c.Index).Constant().Shape()[c.axis+1:]))
		change(e, c.Use, func(data []float32) {
			for i := range data {
				data[i] *= by[i/inner%len(by)]
			}
		})
	}
	if s.entry != nil {
		b := e.At(s.sinks[0])
		// The sinks may read a value that has taken the entry's place.
		x := s.sinks[0].Input(0)
		divided := b.Op("Mul", x, perChannel(b, x, s.points[0].axis, inverses, 1))
		for _, n := range s.sinks {
			e.SetInput(n, 0, divided)
		}
	}
	if s.exit != nil {
		b, uses := e.After(s.exit.Producer()), slices.Clone(s.exit.Uses())
		restored := b.Op("Mul", s.exit, perChannel(b, s.exit, s.points[0].axis, factors, 1))
		for _, use := range uses {
			if use.Index != 0 || !slices.Contains(s.sinks, use.Node) {
				e.SetInput(use.Node, use.Index, restored)
			}
		}
	}
	for _, n := range s.clips {
		bounds, _ := ops.ClipOf(n, e.Facts) // isRectifier has read them
		b, x := e.At(n), n.Input(0)
		e.Replace(n.Output(0), b.Op("Min", b.Op("Relu", x), perChannel(b, x, s.values[x][0], inverses, bounds.Max)))
	}
}

// perChannel adds the numbers times a factor as a constant that lies along an axis of x.
func perChannel(b edit.Builder, x *graph.Value, axis int, numbers []float32, times float64) *graph.Value {
	dims := slices.Repeat([]int64{1}, b.Editor.Rank(x))
	dims[axis] = int64(len(numbers))
	return b.Table(tensorvalue.Float32, dims, func(i int64) float64 { return times * float64(numbers[i]) })
}

// scaleWeights multiplies a product's weights by a factor for each channel of its input, or of its output.
func scaleWeights(e *edit.Editor, n *graph.Node, inputs, outputs []float32) {
	view, _ := product.Of(n) // the finder has seen it
	change(e, graph.Use{Node: n, Index: 1}, func(data []float32) {
		rows, columns := slices.Repeat([]float32{1}, view.Depth), slices.Repeat([]float32{1}, view.Columns)
		for group := range view.Groups {
			for row := 0; inputs != nil && row < view.Depth; row++ {
				rows[row] = inputs[view.Input(group, row)]
			}
			for column := 0; outputs != nil && column < view.Columns; column++ {
				columns[column] = outputs[view.Output(group, column)]
			}
			outer, inner := rows, columns
			if view.RowStep == 1 {
				outer, inner = columns, rows
			}
			for _, a := range outer {
				for i, b := range inner {
					data[i] *= a * b
				}
				data = data[len(inner):]
			}
		}
	})
}

// change gives a node a changed copy of a constant, which is computed when it is read.
func change(e *edit.Editor, use graph.Use, edit func(data []float32)) {
	t := use.Node.Input(use.Index).Constant()
	e.SetInput(use.Node, use.Index, e.At(use.Node).Deferred(t.Type(), t.Shape(), func() (*tensorvalue.Value, error) {
		value, err := t.Value()
		if err != nil {
			return nil, err
		}
		data, err := tensorvalue.Data[float32](value)
		if err == nil {
			edit(data)
		}
		return value, err
	}))
}
