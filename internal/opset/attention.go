package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
)

// keyCount returns the number of an Attention's keys, past ones included.
func (s *site) keyCount() sym.Expr {
	keys := sym.Int(0)
	for _, v := range []*graph.Value{s.in(1), s.in(ops.AttentionPastKey)} {
		if v != nil {
			keys = sym.Add(keys, s.fact(v).Dim(s.e.Rank(v)-2))
		}
	}
	return keys
}

func (s *site) maskCoversKeys() bool {
	mask := s.in(ops.AttentionMask)
	return mask == nil || s.e.Rank(mask) > 0 && edit.SameDim(s.fact(mask).Dim(s.e.Rank(mask)-1), s.keyCount())
}

// attentionFullMask broadcasts a mask of one column, which opset 24 would pad.
func attentionFullMask(s *site) error {
	mask := s.in(ops.AttentionMask)
	if s.maskCoversKeys() || s.e.Rank(mask) < 1 || s.e.Rank(s.in(1)) < 2 || !s.fact(mask).Dim(s.e.Rank(mask)-1).Is(1) {
		return nil
	}
	keys := s.dims(s.in(1), s.e.Rank(s.in(1))-2)
	if past := s.in(ops.AttentionPastKey); past != nil {
		keys = s.known(s.Op("Add", keys, s.dims(past, 2)))
	}
	s.e.SetInput(s.n, ops.AttentionMask, s.Op("Expand", mask, keys))
	return nil
}

func attentionShortMask(s *site) error {
	if !s.maskCoversKeys() {
		return s.needs("a mask that may be shorter than the keys")
	}
	return nil
}
