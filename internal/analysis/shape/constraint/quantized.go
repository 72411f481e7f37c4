package constraint

import (
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// checkQuantizationParameters checks that a node's scale, zero point and output type fit each other.
func (s *site) checkQuantizationParameters() {
	x, scale, zero := s.in(0), s.in(1), s.in(2)
	block, stated := quant.BlockSize(s.node), quant.StatedType(s.node)
	switch blocked := block > 0; {
	case !blocked && scale.Rank() > 1:
		s.fail(InputShape, "without block_size the scale must be a scalar or a vector")
	case !blocked && x.Rank() == 0 && sym.Differ(scale.Count(), sym.Int(1)):
		s.fail(InputShape, "a scalar has only one scale")
	case blocked && x.Ranked && scale.Ranked && scale.Rank() != x.Rank():
		s.fail(InputShape, "with block_size the scale must have the input's rank")
	case scale.Ranked && zero.Ranked && (sym.Differ(scale.Count(), zero.Count()) || zero.Rank() > max(scale.Rank(), 1) || blocked && zero.Rank() != scale.Rank()):
		s.fail(InputShape, "the zero point must have the scale's shape")
	case ops.IsQuantize(s.node) && stated.Valid() && zero.Elem.Valid() && stated != zero.Elem:
		s.fail(TypeMismatch, "output_dtype is %s, but the zero point is %s", stated, zero.Elem)
	case blocked:
		axis, ok := quant.Axis(s.node, x.Rank())
		for i := 0; ok && i < x.Rank(); i++ {
			want := x.Dim(i)
			if i == axis {
				want = sym.FloorDiv(sym.Add(want, sym.Int(block-1)), sym.Int(block))
			}
			if want.IsInt() && sym.Differ(scale.Dim(i), want) {
				s.fail(InputShape, "with blocks of %d along axis %d, dim %d of the scale must be %s", block, axis, i, want)
			}
		}
	}
}

// checkOneOrEach checks inputs that, if they are vectors, hold one value or one for each row or column.
func (s *site) checkOneOrEach(size sym.Expr, inputs ...int) {
	for _, i := range inputs {
		if f := s.in(i); f.Rank() == 1 && sym.Differ(f.Dim(0), sym.Int(1)) && sym.Differ(f.Dim(0), size) {
			s.fail(InputShape, "input %d (%s) must have 1 or %s values", i, s.op.Input(i).Name, size)
		}
	}
}

// checkPackedWeights checks that the tensors of a MatMulNBits have the sizes that its attributes give them.
func (s *site) checkPackedWeights(onlyConstants bool) {
	bits, block, columns := s.intAttr("bits"), s.intAttr("block_size"), s.intAttr("N")
	if bits < 2 || bits > 8 || block < 16 || block&(block-1) != 0 {
		s.fail(AttributeValue, "it needs from 2 to 8 bits, and blocks of a power of two from 16, but has %d and %d", bits, block)
		return
	}
	blocks := (s.intAttr("K") + block - 1) / block
	sizes := []int64{1: blocks * block * bits / 8, 2: blocks, 3: blocks}
	if s.in(3).Elem.IsInteger() {
		sizes[3] = (blocks*bits + 7) / 8
	}
	for i := 1; i < len(sizes); i++ {
		if onlyConstants && !s.isStored(i) {
			continue
		}
		if want := columns * sizes[i]; (i != 1 || s.in(i).Elem == tensorvalue.Uint8) && sym.Differ(s.in(i).Count(), sym.Int(want)) {
			s.fail(InputShape, "by its attributes, input %d (%s) must have %d elements", i, s.op.Input(i).Name, want)
		}
	}
}
