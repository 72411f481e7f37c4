package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// heads returns input i as batch, heads, length and head size. An input of
// rank 3 has its heads packed in the last dim, and an attribute counts them.
func (c *Call) heads(i int, attribute string) []sym.Expr {
	f := c.in(i)
	if f.Rank() != 3 {
		return c.dims(i, 4)
	}
	count, _ := c.positiveAttr(attribute)
	return []sym.Expr{f.Dims[0], count, f.Dims[1], c.divide("the hidden size", f.Dims[2], count)}
}

// withPast returns the number of keys once those of a cache, input i, precede them.
func (c *Call) withPast(i int, length sym.Expr) sym.Expr {
	if !c.has(i) {
		return length
	}
	return c.computed(sym.Add(c.in(i).Dim(-2), length))
}

func attention(c *Call) {
	q, k, v := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads")
	c.agree("the head sizes of Q and K", q[3], k[3])
	c.divide("the number of query heads", q[1], k[1])
	total := c.withPast(4, c.agree("the lengths of K and V", k[2], v[2]))
	switch c.in(0).Rank() {
	case 3:
		c.set(0, q[0], q[2], sym.Mul(q[1], v[3]))
	case 4:
		c.set(0, q[0], q[1], q[2], v[3])
	}
	c.set(1, q[0], k[1], total, k[3])
	c.set(2, q[0], v[1], total, v[3])
	c.set(3, q[0], q[1], q[2], total)
}

// windowed puts the "state_window" attribute, if there is one, before the dims of a state.
func (c *Call) windowed(dims ...sym.Expr) []sym.Expr {
	if ops.Int(c.Node, "state_window") > 0 {
		return slices.Insert(dims, 0, c.intAttr("state_window"))
	}
	return dims
}

func linearAttention(c *Call) {
	q, k, v := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads")
	c.set(0, q[0], q[2], sym.Mul(sym.Max(q[1], k[1]), v[3]))
	c.set(1, c.windowed(q[0], k[1], q[3], v[3])...)
	if !c.has(3) {
		c.setElem(1, c.in(0).Elem)
	}
}

func causalConv(c *Call) {
	sameShape(c)
	if x, ok := c.atLeast(0, 3); ok {
		c.set(1, c.windowed(lists.With(x, len(x)-1, sym.Sub(c.in(1).Dim(-1), one))...)...)
	}
}

// projectedAttention serves the operators that compute Q, K and V from one input and a weight matrix.
func projectedAttention(c *Call) {
	x := c.in(0)
	hidden := sym.FloorDiv(c.in(1).Dim(1), sym.Int(3))
	if sizes := ops.Ints(c.Node, "qkv_hidden_sizes"); len(sizes) == 3 {
		hidden = sym.Int(sizes[2])
	}
	if x.Rank() < 2 {
		return
	}
	c.agree("the hidden size and the rows of the weights", x.Dim(-1), c.in(1).Dim(0))
	c.set(0, lists.With(x.Dims, x.Rank()-1, hidden)...)
	past := c.schema.InputIndex("past")
	if ops.Int(c.Node, "past_present_share_buffer") != 0 {
		c.like(1, c.in(past))
	} else if heads, ok := c.positiveAttr("num_heads"); ok {
		c.set(1, two, x.Dim(0), heads, c.withPast(past, x.Dim(1)), c.divide("the hidden size", hidden, heads))
	}
}

func multiHeadAttention(c *Call) {
	query, key := c.in(0), c.in(1)
	if query.Rank() == 5 { // Q, K and V are packed
		c.set(0, query.Dims[0], query.Dims[1], sym.Mul(query.Dims[2], query.Dims[4]))
		return
	}
	q := c.dims(0, 3)
	if key.Rank() == 5 { // K and V are packed
		sameShape(c)
		return
	}
	k, v := c.heads(1, "num_heads"), c.heads(2, "num_heads")
	heads, total := c.intAttr("num_heads"), k[2]
	c.set(0, q[0], q[1], sym.Mul(heads, v[3]))
	if past := c.schema.InputIndex("past_key"); c.has(c.schema.InputIndex("past_sequence_length")) {
		total = c.in(past).Dim(2)
	} else if key.Rank() != 4 {
		total = c.withPast(past, total)
	}
	c.set(1, q[0], heads, total, k[3])
	c.set(2, q[0], heads, total, v[3])
	c.set(3, q[0], heads, q[1], total)
}

// groupedHeads gives output 0 the shape of the queries, which may be packed
// with the keys and values, and returns the head size.
func (c *Call) groupedHeads() (heads, groups, headSize sym.Expr) {
	heads, _ = c.positiveAttr("num_heads")
	groups, _ = c.positiveAttr("kv_num_heads")
	packed, query := heads, c.in(0)
	if !c.has(1) {
		packed = sym.Sum(heads, groups, groups)
	}
	headSize = c.divide("the hidden size", query.Dim(-1), packed)
	if query.Rank() > 0 {
		c.set(0, lists.With(query.Dims, query.Rank()-1, sym.Mul(heads, headSize))...)
	}
	return heads, groups, headSize
}

func groupQueryAttention(c *Call) {
	heads, groups, headSize := c.groupedHeads()
	q := c.dims(0, 3)
	// The cache grows by the new keys, unless it is a buffer that already has room for them.
	total := c.scalar(c.schema.InputIndex("total_sequence_length"))
	for i := 1; i <= 2; i++ {
		if past := c.in(i + 2); c.has(i + 2) {
			c.set(i, q[0], groups, c.computed(sym.Max(past.Dim(2), total)), firstKnown(past.Dim(3), headSize))
		} else {
			c.set(i, q[0], groups, total, headSize)
			c.setElem(i, c.in(0).Elem)
		}
		if ops.Int(c.Node, "sliding_window_cache") != 0 {
			c.like(i, c.in(i+2))
		}
	}
	c.set(3, q[0], heads, q[1], total)
}

// attentionInPlace serves the operators whose caches keep their shapes.
func attentionInPlace(c *Call) {
	if heads, _, _ := c.groupedHeads(); ops.Int(c.Node, "v_head_size") > 0 {
		c.set(0, c.in(0).Dim(0), sym.Mul(heads, c.intAttr("v_head_size")))
	}
	c.like(1, c.in(3))
	c.like(2, c.in(4))
}

func packedMultiHeadAttention(c *Call) {
	if query := c.in(0); query.Rank() == 4 {
		c.set(0, query.Dims[0], sym.Mul(query.Dims[1], query.Dims[3]))
	} else {
		c.set(0, query.Dim(0), c.in(2).Dim(1))
	}
}

func decoderAttention(c *Call) {
	sameShape(c)
	q, heads := c.dims(0, 3), c.intAttr("num_heads")
	for i := 1; i <= 2; i++ {
		c.set(i, q[1], heads, sym.Expr{}, sym.FloorDiv(q[2], heads))
	}
}

func embedLayerNorm(c *Call) {
	ids := c.dims(0, 2)
	c.set(0, ids[0], ids[1], c.in(2).Dim(1))
	c.set(1, ids[0])
	c.like(2, &c.Out[0])
}

func skipLayerNorm(c *Call) {
	sameShape(c)
	c.like(3, c.in(0))
	if x := c.in(0); x.Rank() > 0 {
		statistics := lists.With(x.Dims, x.Rank()-1, one)
		c.set(1, statistics...)
		c.set(2, statistics...)
	}
}

func gemmaRotaryEmbedding(c *Call) {
	c.like(0, c.in(1))
	c.like(1, c.in(1))
}

func relativePositionBias(c *Call) { c.set(0, one, c.in(0).Dim(1), c.scalar(1), c.scalar(2)) }

func gatedRelativePositionBias(c *Call) {
	tokens := c.in(0)
	if c.has(6) {
		tokens = c.in(6)
	}
	c.set(0, tokens.Dim(0), c.intAttr("num_heads"), tokens.Dim(1), tokens.Dim(1))
}

func removePadding(c *Call) {
	x := c.dims(0, 3)
	c.set(0, sym.Expr{}, x[2])
	c.set(1, x[0], x[1])
	c.set(2, sym.Add(x[0], one))
	c.set(3, one)
}

func restorePadding(c *Call) { c.set(0, c.in(1).Dim(0), c.in(1).Dim(1), c.in(0).Dim(1)) }

// generation serves the searches that run a decoder until it stops.
func generation(c *Call) {
	batch, length := c.in(0).Dim(0), c.scalar(1)
	if op := c.Node.Op(); op == "GreedySearch" || op == "Sampling" {
		c.set(0, batch, length)
		return
	}
	c.set(0, batch, c.scalar(4), length)
	c.set(1, batch, c.scalar(4))
}
