package ops

import (
	"fmt"
	"math"

	"github.com/onnxtool/onnxtool/graph"
)

// A Clip holds the bounds of a Clip node. One that the node leaves out is infinite.
type Clip struct{ Min, Max float64 }

// ClipOf decodes a Clip node. Integer bounds beyond 2^53 are rounded.
func ClipOf(n *graph.Node, c Constants) (Clip, error) {
	low, err := clipBound(n, c, "min", math.Inf(-1))
	if err != nil {
		return Clip{}, err
	}
	high, err := clipBound(n, c, "max", math.Inf(1))
	return Clip{low, high}, err
}

func clipBound(n *graph.Node, c Constants, name string, absent float64) (float64, error) {
	if Has(n, name) {
		return float64(Float(n, name)), nil
	}
	if Operand(n, name) == nil {
		return absent, nil
	}
	values, err := floatsOperand(n, c, name)
	if err != nil {
		return 0, err
	}
	if len(values) != 1 {
		return 0, fmt.Errorf("%s has %d values, but must be a scalar", name, len(values))
	}
	return values[0], nil
}
