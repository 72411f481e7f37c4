package opset

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// keyCount returns the number of an Attention's keys, past ones included.
func (s *site) keyCount() sym.Expr {
	keys := sym.Int(0)
	for _, v := range []*graph.Value{s.In(1), s.In(ops.AttentionPastKey)} {
		if v != nil {
			keys = sym.Add(keys, s.Fact(v).Dim(s.Editor.Rank(v)-2))
		}
	}
	return keys
}

func (s *site) maskCoversKeys() bool {
	mask := s.In(ops.AttentionMask)
	return mask == nil || s.Editor.Rank(mask) > 0 && edit.SameDim(s.Fact(mask).Dim(s.Editor.Rank(mask)-1), s.keyCount())
}

// attentionFullMask broadcasts a mask of one column, which opset 24 would pad.
func attentionFullMask(s *site) error {
	mask := s.In(ops.AttentionMask)
	if s.maskCoversKeys() || s.Editor.Rank(mask) < 1 || s.Editor.Rank(s.In(1)) < 2 || !s.Fact(mask).Dim(s.Editor.Rank(mask)-1).Is(1) {
		return nil
	}
	keys := s.DimsAt(s.In(1), s.Editor.Rank(s.In(1))-2)
	if past := s.In(ops.AttentionPastKey); past != nil {
		keys = s.Known(s.Op("Add", keys, s.DimsAt(past, 2)))
	}
	s.Editor.SetInput(s.Node, ops.AttentionMask, s.Op("Expand", mask, keys))
	return nil
}

func attentionShortMask(s *site) error {
	if !s.maskCoversKeys() {
		return s.needs("a mask that may be shorter than the keys")
	}
	return nil
}
