package fixedcache

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/lower"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A demand is an output, added for the analysis, that must be true at every position.
type demand struct{ output, otherwise string }

// WithWholeCaches returns m, or a copy whose attention keeps the keys that have left its window. The results are the same.
func WithWholeCaches(m *graph.Model) *graph.Model {
	const attribute = "sliding_window_cache"
	evicts := func(n *graph.Node) bool { return n.Op() == "GroupQueryAttention" && n.Attr(attribute).Int() != 0 }
	if len(query.Nodes(m, evicts)) > 0 {
		m = m.Clone()
		for _, n := range query.Nodes(m, evicts) {
			n.RemoveAttr(attribute)
		}
	}
	return m
}

// lowerAttention writes fused attention as Concat, MatMul and Softmax, with a cache that still grows.
func (p *Plan) lowerAttention(e *edit.Editor) error {
	for _, n := range slices.Collect(p.model.Graph().Nodes()) {
		var rewrite edit.Rewrite
		switch query.OpName(n) {
		case "Attention":
			rewrite = inlineAttention
		case "com.microsoft::GroupQueryAttention":
			rewrite = p.lowerGroupedQuery
		case "com.microsoft::MultiHeadAttention":
			rewrite = lowerMultiHead
		default:
			if strings.HasSuffix(n.Op(), "Attention") {
				return fmt.Errorf("%s is a fused attention that cannot be taken apart; start from an export that was not optimized", describe(n))
			}
			continue
		}
		name := describe(n)
		e.Flush()
		if _, err := e.Apply(n, rewrite); err != nil {
			return fmt.Errorf("%s cannot be taken apart: %w", name, err)
		}
	}
	return nil
}

func inlineAttention(s edit.Site) error {
	body, ok := ops.ExactBody(s.Node, s.Editor.Facts.TypeOf)
	if !ok {
		return edit.ErrNoRank
	}
	s.Editor.Inline(s.Node, body)
	return nil
}

// An attention is one of ONNX Runtime's operators, of batch 1, on its way to plain ones.
type attention struct {
	edit.Site
	heads, groups, size int64
	sink                *graph.Value // nil, or a score for each head
}

func newAttention(s edit.Site, heads, groups, headsOfQuery int64) (attention, error) {
	width, fixed := s.Size(s.In(0), 2)
	if !fixed || s.Rank() != 3 || groups < 1 || heads < 1 || heads%groups != 0 || width%headsOfQuery != 0 {
		return attention{}, errors.New("the size of its heads is not known")
	}
	return attention{Site: s, heads: heads, groups: groups, size: width / headsOfQuery}, nil
}

// split gives x as [batch, count, length, size].
func (a attention) split(x *graph.Value, count int64) *graph.Value {
	if a.Editor.Rank(x) == 4 {
		return x
	}
	return a.Transpose(a.Reshape(x, 0, 0, count, a.size), 0, 2, 1, 3)
}

// appended also states the past's other dims, for which some exporters give names.
func (a attention) appended(past, fresh *graph.Value) *graph.Value {
	if past == nil {
		return fresh
	}
	if t := past.Type(); past.IsInput() && len(t.Shape) == 4 {
		past.SetType(graph.TensorType(t.Elem, t.Shape[0], graph.Fixed(a.groups), t.Shape[2], graph.Fixed(a.size)))
	}
	return a.Concat(2, past, fresh)
}

// attend stacks the queries of each group, so that its keys and values need no copies. It needs
// no causal mask, which hides nothing from a single token. Adjust changes the scores.
func (a attention) attend(queries, keys, values *graph.Value, adjust func(scores *graph.Value) *graph.Value) *graph.Value {
	scale := a.Float("scale")
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(a.size))
	}
	tokens, length := a.DimsAt(queries, 2), a.DimsAt(keys, 2)
	scores := a.Op("MatMul", a.Reshape(a.By("Mul", queries, scale), 0, a.groups, -1, a.size), a.Swap(keys, 2, 3))
	scores = adjust(a.Op("Reshape", scores, a.Concat(0, a.Ints(0, a.heads), tokens, length)))
	weights := a.OnAxis(3).Op("Softmax", scores)
	if a.sink != nil {
		weights = softmaxWithSink(a.Builder, scores, a.sink, a.Concat(0, a.Ints(1, a.heads), tokens), 3)
	}
	weights = a.Op("Reshape", weights, a.Concat(0, a.Ints(0, a.groups, -1), length))
	y := a.Reshape(a.Op("MatMul", weights, values), 0, a.heads, -1, a.size)
	return a.Reshape(a.Transpose(y, 0, 2, 1, 3), 0, 0, a.heads*a.size)
}

func (a attention) operand(name string) *graph.Value { return ops.Operand(a.Node, name) }

// only reports an input or an output in use beyond so many.
func only(n *graph.Node, inputs, outputs int) error {
	given := func(v *graph.Value) bool { return v != nil }
	if slices.ContainsFunc(n.Inputs()[min(inputs, len(n.Inputs())):], given) {
		return errors.New("it has a norm, or a cache that is quantized or shared")
	}
	if slices.ContainsFunc(n.Outputs()[min(outputs, len(n.Outputs())):], (*graph.Value).IsUsed) {
		return errors.New("its scores are an output")
	}
	return nil
}

func (p *Plan) lowerGroupedQuery(s edit.Site) error {
	heads, groups := s.Int("num_heads"), s.Int("kv_num_heads")
	packed, headsOfQuery := s.In(1) == nil, heads
	if packed {
		headsOfQuery += 2 * groups
	}
	a, err := newAttention(s, heads, groups, headsOfQuery)
	if err = errors.Join(err, only(s.Node, 12, 3)); err != nil {
		return err
	}
	pastKeys, pastValues := a.operand("past_key"), a.operand("past_value")
	if pastKeys == nil || pastValues == nil {
		return errors.New("it has no cache")
	}
	if sink := a.operand("head_sink"); sink != nil {
		a.sink = s.Reshape(sink, heads, 1, 1)
	} else if s.Int("smooth_softmax") == 1 {
		a.sink = s.Number(s.In(0), 0)
	}
	parts := s.Node.Inputs()[:3]
	if packed {
		parts = s.Split(s.In(0), 2, heads*a.size, groups*a.size, groups*a.size)
	}
	queries, keys, values := a.split(parts[0], heads), a.split(parts[1], groups), a.split(parts[2], groups)
	past := s.Dim(pastKeys, 2)
	total := s.Op("Add", past, s.Dim(s.In(0), 1))
	places := s.Op("Range", past, total, s.Integer(1))
	if s.Int("do_rotary") != 0 {
		if queries, keys, err = a.rotate(queries, keys, places); err != nil {
			return err
		}
	}
	keys, values = a.appended(pastKeys, keys), a.appended(pastValues, values)
	counted := s.Op("Equal", s.By("Add", s.Cast(a.operand("seqlens_k"), tensorvalue.Int64), 1), total)
	s.Node.Graph().AddOutput(counted)
	p.demands = append(p.demands, demand{counted.Name(), describe(s.Node) + " does not count its keys by the length of its cache"})
	return s.Replace(a.attend(queries, keys, values, func(scores *graph.Value) *graph.Value {
		if limit := s.Float("softcap"); limit > 0 {
			scores = s.By("Mul", s.Op("Tanh", s.By("Div", scores, limit)), limit)
		}
		scores = s.Chain("Add", scores, a.operand("attention_bias"))
		if window := s.Int("local_window_size"); window > 0 {
			near := s.Op("Greater", s.Op("Range", s.Integer(0), total, s.Integer(1)), s.Unsqueeze(s.By("Sub", places, float64(window)), 1))
			scores = s.Op("Where", near, scores, s.Number(scores, hidden))
		}
		return scores
	}), keys, values)
}

func (a attention) rotate(queries, keys, places *graph.Value) (_, _ *graph.Value, err error) {
	r := lower.Rotation{Cos: a.operand("cos_cache"), Sin: a.operand("sin_cache"), Size: a.size, TokenAxis: 2, Interleaved: a.Int("rotary_interleaved") != 0}
	var fixed bool
	if r.Half, fixed = a.Size(r.Cos, 1); !fixed || r.Sin == nil || 2*r.Half > a.size {
		return nil, nil, errors.New("it lacks two tables of angles that suit its heads")
	}
	positions := a.operand("position_ids")
	if positions == nil {
		positions = a.Unsqueeze(places, 0)
	}
	return r.Of(a.Builder, queries, positions), r.Of(a.Builder, keys, positions), nil
}

func lowerMultiHead(s edit.Site) error {
	heads := s.Int("num_heads")
	a, err := newAttention(s, heads, heads, heads)
	if err = errors.Join(err, only(s.Node, 8, 3)); err != nil {
		return err
	}
	mask := a.operand("key_padding_mask")
	if s.In(1) == nil || s.In(2) == nil || mask != nil && s.Editor.Rank(mask) != 2 {
		return errors.New("its inputs are packed, or its mask is not of the shape [batch, keys]")
	}
	var parts [3]*graph.Value
	for i := range parts {
		x, width := s.In(i), heads*a.size
		if bias := a.operand("bias"); bias != nil && s.Editor.Rank(x) == 3 {
			x = s.Op("Add", x, s.Cut(bias, 0, int64(i)*width, int64(i+1)*width))
		}
		parts[i] = a.split(x, heads)
	}
	keys, values := a.appended(a.operand("past_key"), parts[1]), a.appended(a.operand("past_value"), parts[2])
	return s.Replace([]*graph.Value{a.attend(parts[0], keys, values, func(scores *graph.Value) *graph.Value {
		if scores = s.Chain("Add", scores, a.operand("attention_bias")); mask != nil {
			scores = s.Op("Where", s.Unsqueeze(s.By("Greater", mask, 0), 1, 2), scores, s.Number(scores, hidden))
		}
		return scores
	}), keys, values}[:len(s.Node.Outputs())]...)
}
