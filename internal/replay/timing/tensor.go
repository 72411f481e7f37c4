package timing

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The geometry of Qualcomm's NPU.
const (
	vectorBytes = 128
	tileHeight  = 8
	tileDepth   = 32
	tileRow     = 8 // bytes of one channel along the width
	tileBytes   = tileHeight * tileRow * tileDepth
	threads     = 4
)

// A tensor is a value as the chip holds it. Sizes are floats, as their products may be beyond any integer.
type tensor struct {
	value     *graph.Value // beyond any node that only quantizes it; nil if it is omitted
	dims      []float64
	elem      tensorvalue.Type
	quantized bool
	constant  bool
}

// dim counts from the end if i is negative, and is 1 for an axis that the tensor lacks.
func (t tensor) dim(i int) float64 {
	if i < 0 {
		i += len(t.dims)
	}
	if i < 0 || i >= len(t.dims) {
		return 1
	}
	return t.dims[i]
}

// before returns the product of all dims but the last few.
func (t tensor) before(last int) float64 { return ops.Product(t.dims[:max(len(t.dims)-last, 0)]) }

func (t tensor) elements() float64 { return t.before(0) }
func (t tensor) rows() float64     { return t.before(1) }

// width is the bytes of an element on the chip, which has floats of 16 bits and integers of at most 32.
func (t tensor) width() float64 {
	if t.elem.IsFloat() {
		return 2
	}
	return min(max(float64(t.elem.Bits())/8, 1), 4)
}

func (t tensor) bytes() float64 { return t.elements() * t.width() }

func (t tensor) vectors() float64 { return t.rows() * math.Ceil(t.dim(-1)*t.width()/vectorBytes) }

func (t tensor) pieces() float64 { return t.before(3) * math.Ceil(t.dim(-3)/tileHeight) }

func (t tensor) serial() float64 { return t.vectors() / min(max(t.pieces(), 1), threads) }

// positions counts the rows, with those that fill up the tiles. A single line of rows is folded to a tile's height.
func (t tensor) positions() float64 {
	across := tileRow / t.width()
	if t.dim(-3) == 1 {
		return t.before(3) * roundUp(t.dim(-2), tileHeight*across)
	}
	return t.pieces() * tileHeight * roundUp(t.dim(-2), across)
}

func (t tensor) tiles() float64 {
	return t.positions() * roundUp(t.dim(-1), tileDepth) * t.width() / tileBytes
}

// shaped returns the tensor with other dims.
func (t tensor) shaped(dims ...float64) tensor {
	t.dims = dims
	return t
}

func (t tensor) numbers() string {
	switch {
	case t.elem.IsFloat():
		return "float"
	case t.elem == tensorvalue.Bool:
		return "bool"
	case t.elem.Bits() <= 8:
		return "8"
	case t.elem.Bits() == 16:
		return "16"
	}
	return "int"
}

func roundUp(x, multiple float64) float64 { return math.Ceil(x/multiple) * multiple }
