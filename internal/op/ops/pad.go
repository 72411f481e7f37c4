package ops

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Pad is what a Pad node adds around its input.
type Pad struct {
	Mode       string  // constant, reflect, edge or wrap
	Begin, End []int64 // one for each dim of the input; a negative amount crops
}

// PadOf decodes a Pad node whose input has the given rank.
func PadOf(n *graph.Node, c Constants, rank int) (Pad, error) {
	name := "pads"
	if Has(n, "paddings") { // opset 1
		name = "paddings"
	}
	p := Pad{Mode: String(n, "mode")}
	pads, knownPads := IntsOperand(n, c, name)
	written, knownAxes := Axes(n, c)
	if !knownPads || !knownAxes {
		return p, ErrNotConstant
	}
	axes, err := axesOrAll(written, rank)
	if err != nil {
		return p, err
	}
	if written != nil && len(written)+len(pads) == 0 {
		axes = nil
	}
	if len(pads) != 2*len(axes) {
		return p, fmt.Errorf("pads has %d values, but %d axes need %d", len(pads), len(axes), 2*len(axes))
	}
	p.Begin, p.End = make([]int64, rank), make([]int64, rank)
	for i, axis := range axes {
		p.Begin[axis], p.End[axis] = pads[i], pads[len(axes)+i]
	}
	return p, nil
}

// PadValue returns what a Pad node fills with in constant mode. Before opset 11
// that is a float32, whatever the input's type. The value is nil, and known,
// when the node leaves it to be zero.
func PadValue(n *graph.Node, c Constants) (value *tensorvalue.Value, known bool) {
	if v := n.Input(2); v != nil {
		value = c.Constant(v)
		return value, value != nil
	}
	if Has(n, "value") {
		return tensorvalue.Scalar(Float(n, "value")), true
	}
	return nil, true
}
