package cure

import (
	"cmp"
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func attentionCures() []*Cure {
	codes := lacking(reason.Arity, reason.Attribute)
	return []*Cure{
		operator("expand-attention", "write ONNX Runtime's Attention as MatMul and Softmax", "com.microsoft::Attention", expandAttention, codes...),
		operator("expand-multi-head", "write a MultiHeadAttention as MatMul and Softmax", "com.microsoft::MultiHeadAttention", expandMultiHead, codes...),
		operator("expand-grouped-query", "write a GroupQueryAttention as MatMul and Softmax", "com.microsoft::GroupQueryAttention", expandGroupedQuery, codes...),
		operator("expand-rotary", "write ONNX Runtime's RotaryEmbedding as Gather, Mul and Add", "com.microsoft::RotaryEmbedding", expandRotary, codes...),
	}
}

// An attention holds operands as [batch, heads, tokens, size]. Past tokens, mask and bias may be nil.
type attention struct {
	query, key, value, pastKey, pastValue, mask, bias *graph.Value
}

func expandAttention(s site) error {
	const weights, bias, mask, past, attentionBias = 1, 2, 3, 4, 5
	if s.Int("do_rotary") != 0 || s.Int("past_present_share_buffer") != 0 {
		return errors.New("it rotates its keys, or shares a buffer for them")
	}
	width, fixed := s.Size(s.In(weights), 1)
	widths := ops.Ints(s.Node, "qkv_hidden_sizes")
	if len(widths) != 3 {
		widths = []int64{width / 3, width / 3, width / 3}
	}
	if !fixed || s.Rank() != 3 {
		return ErrNotFixed
	}
	var parts [3]*graph.Value
	start := int64(0)
	for i, width := range widths {
		y := s.Op("MatMul", s.In(0), s.Cut(s.In(weights), 1, start, start+width))
		var err error
		if parts[i], err = s.heads(y, s.In(bias), start); err != nil {
			return err
		}
		start += width
	}
	a := attention{query: parts[0], key: parts[1], value: parts[2], mask: s.In(mask), bias: s.In(attentionBias)}
	if s.In(past) != nil {
		a.pastKey, a.pastValue = s.Squeeze(s.Cut(s.In(past), 0, 0, 1), 0), s.Squeeze(s.Cut(s.In(past), 0, 1, 2), 0)
	}
	y, keys, values, err := s.attend(a)
	if err != nil {
		return err
	}
	return s.Replace(y, s.Concat(0, s.Unsqueeze(keys, 0), s.Unsqueeze(values, 0)))
}

func expandMultiHead(s site) error {
	const bias, mask, attentionBias, pastKey, pastValue, pastLength = 3, 4, 5, 6, 7, 8
	if s.Rank() != 3 || s.In(2) == nil || s.In(pastLength) != nil {
		return errors.New("its inputs are packed, or share a buffer")
	}
	var parts [3]*graph.Value
	start := int64(0)
	for i := range parts {
		if parts[i] = s.In(i); s.Editor.Rank(parts[i]) == 4 { // split into heads already, and biased
			continue
		}
		var err error
		if parts[i], err = s.heads(s.In(i), s.In(bias), start); err != nil {
			return err
		}
		width, _ := s.Size(s.In(i), 2)
		start += width
	}
	y, keys, values, err := s.attend(attention{parts[0], parts[1], parts[2], s.In(pastKey), s.In(pastValue), s.In(mask), s.In(attentionBias)})
	if err != nil {
		return err
	}
	return s.Replace(y, keys, values)
}

// heads adds to [batch, tokens, width] its part of a bias, if any, and splits the width.
func (s site) heads(x, bias *graph.Value, start int64) (*graph.Value, error) {
	count := s.Int("num_heads")
	width, fixed := s.Size(x, 2)
	if !fixed || count < 1 || width%count != 0 {
		return nil, ErrNotFixed
	}
	if bias != nil {
		x = s.Op("Add", x, s.Cut(bias, 0, start, start+width))
	}
	return s.Transpose(s.Reshape(x, 0, 0, count, width/count), 0, 2, 1, 3), nil
}

// attend returns the result, and all the keys and values.
func (s site) attend(a attention) (y, keys, values *graph.Value, err error) {
	keys, values = a.key, a.value
	if a.pastKey != nil && a.pastValue != nil {
		keys, values = s.Concat(2, a.pastKey, keys), s.Concat(2, a.pastValue, values)
	}
	if s.Editor.Rank(keys) != 4 {
		return nil, nil, nil, edit.ErrNoRank
	}
	scores := s.Chain("Add", s.scores(a.query, keys), s.Wide(a.bias))
	if a.mask != nil {
		seen, err := s.visibleKeys(a.mask, keys)
		if err != nil {
			return nil, nil, nil, err
		}
		filter := cmp.Or(s.Float("mask_filter_value"), -10000)
		scores = s.Op("Add", scores, s.Op("Where", seen, s.Number(scores, 0), s.Number(scores, filter)))
	}
	if s.Int("unidirectional") != 0 {
		queries := s.places(a.query, 2)
		if a.pastKey != nil {
			queries = s.Op("Add", queries, s.DimsFrom(a.pastKey, 2, 3))
		}
		later := s.Op("Greater", s.places(keys, 2), s.Unsqueeze(queries, 1))
		scores = s.Op("Add", scores, s.Op("Where", later, s.Number(scores, -math.MaxFloat32), s.Number(scores, 0)))
	}
	y = s.Op("MatMul", s.converted(s.OnAxis(3).Op("Softmax", scores), s.Elem()), values)
	return s.planes(s.Transpose(y, 0, 2, 1, 3), 3), keys, values, nil
}

// scores gives the scaled product of each query with each key, in 32 bits or more.
func (s site) scores(queries, keys *graph.Value) *graph.Value {
	scale := s.Float("scale")
	if size, _ := s.Size(queries, 3); scale == 0 {
		scale = 1 / math.Sqrt(float64(size))
	}
	return s.By("Mul", s.Op("MatMul", s.Wide(queries), s.Swap(s.Wide(keys), 2, 3)), scale)
}

// places gives 0, 1, ... for one dim of x.
func (s site) places(x *graph.Value, axis int) *graph.Value {
	if size, fixed := s.Size(x, axis); fixed && size <= maxTable {
		return s.counting(tensorvalue.Int64, size, 0)
	}
	size := s.Squeeze(s.DimsFrom(x, axis, axis+1), 0)
	return s.Op("Range", s.Number(size, 0), size, s.Number(size, 1))
}

// visibleKeys turns a mask of lengths, of keys, or of queries and keys into bools that broadcast with the scores.
func (s site) visibleKeys(mask, keys *graph.Value) (*graph.Value, error) {
	switch rank := s.Editor.Rank(mask); {
	case rank == 1 && edit.SameDim(s.Editor.Dims(mask)[0], s.Editor.Dims(keys)[0]):
		return s.Op("Less", s.converted(s.places(keys, 2), tensorvalue.Int32), s.Unsqueeze(mask, 1, 2, 3)), nil
	case rank == 2 || rank == 3:
		return s.By("Greater", s.Unsqueeze(mask, ops.Span(1, 5-rank)...), 0), nil
	}
	return nil, errors.New("its mask holds neither one length for each sequence nor a flag for each key")
}
