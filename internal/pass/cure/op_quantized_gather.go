package cure

import (
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// expandQuantizedGather keeps the table packed.
func expandQuantizedGather(s site) error {
	table, scales, zeros := s.In(0), s.In(2), s.In(3)
	width, fixed := s.Size(s.Node.Output(0), -1)
	rowAxis, _ := ops.Axis(s.Int("gather_axis"), 2)
	blockAxis, _ := ops.Axis(s.Int("quantize_axis"), 2)
	bits, block, last := s.Int("bits"), s.Int("block_size"), s.Editor.Rank(s.In(1))
	switch {
	case s.Rank() != 2 || s.Editor.Rank(scales) != 2 || rowAxis != 0 || blockAxis != 1 || last < 0:
		return errors.New("it does not pick rows of a matrix that has its blocks along them")
	case !fixed || width < 1:
		return ErrNotFixed
	case width > maxTable:
		return errTooLarge
	case block < 1 || bits != 2 && bits != 4 && bits != 8:
		return errors.New("its blocks or its bits are not valid")
	}
	g := quantizedGather{s, s.Editor.Elem(scales), last}
	var rows, origins *graph.Value
	if s.Elem() == tensorvalue.Uint8 {
		rows, origins = g.unpacked(table, bits, width), s.Scalar(g.elem, math.Exp2(float64(bits-1)))
		if zeros != nil {
			origins = g.repeated(g.unpacked(zeros, bits, (width+block-1)/block), block, width)
		}
	} else {
		if table.Constant() == nil || width%2 != 0 {
			return errors.New("its table is not a constant with rows of whole bytes")
		}
		if rows = g.unpacked(g.asBytes(table.Constant()), 4, width); s.Elem() == tensorvalue.Int4 {
			rows = s.By("Sub", rows, 8)
		}
		if zeros != nil {
			origins = g.repeated(s.Op("Gather", s.converted(zeros, g.elem), s.In(1)), block, width)
		}
	}
	rows = s.Chain("Sub", rows, origins)
	return s.Replace(s.Op("Mul", rows, g.repeated(s.Op("Gather", scales, s.In(1)), block, width)))
}

type quantizedGather struct {
	site
	elem tensorvalue.Type // of the result
	last int              // the axis along its rows
}

// unpacked gives the picked rows of a table as so many floats each. Every step is exact in 16 bits.
func (g quantizedGather) unpacked(table *graph.Value, bits, count int64) *graph.Value {
	rows := g.Cast(g.Op("Gather", table, g.In(1)), g.elem)
	if bits == 8 {
		return rows
	}
	perByte, levels := 8/bits, math.Exp2(float64(bits))
	shifts := g.Table(g.elem, []int64{count}, func(i int64) float64 { return math.Exp2(-float64(i % perByte * bits)) })
	shifted := g.Op("Floor", g.Op("Mul", g.repeated(rows, perByte, count), shifts))
	return g.Op("Sub", shifted, g.By("Mul", g.Op("Floor", g.By("Mul", shifted, 1/levels)), levels))
}

// asBytes reads a table of 4-bit numbers two to a byte. Signed ones rise by 8.
func (g quantizedGather) asBytes(t *graph.Tensor) *graph.Value {
	shape, signed := []int64{t.Shape()[0], t.Shape()[1] / 2}, g.Elem() == tensorvalue.Int4
	return g.Deferred(tensorvalue.Uint8, shape, func() (*tensorvalue.Value, error) {
		value, err := t.Value()
		if err != nil {
			return nil, err
		}
		packed := value.Bytes()
		for i := 0; signed && i < len(packed); i++ {
			packed[i] ^= 0x88
		}
		return tensorvalue.FromBytes(tensorvalue.Uint8, shape, packed)
	})
}

// repeated has each element of a row so many times, up to a length.
func (g quantizedGather) repeated(rows *graph.Value, times, length int64) *graph.Value {
	places := make([]int64, length)
	for i := range places {
		places[i] = int64(i) / times
	}
	return g.Pick(rows, g.last, places)
}
