package ops

import (
	"math"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The positions of Attention's optional inputs.
const (
	AttentionMask = 3 + iota
	AttentionPastKey
	AttentionPastValue
	AttentionLengths
)

// An attention holds the values that the parts of Attention's body share.
type attention struct {
	*bodyWriter
	batch, queries, newKeys string // lengths, each a vector of one
	keys                    string // newKeys and the past ones
	pastKeys                string
	zero, minusInf          string
}

func attentionBody(b *bodyWriter) []string {
	elem, packed := b.elem(0), b.rank(0) == 3
	a := attention{bodyWriter: b, batch: b.dim(b.in(0), 0), queries: b.dim(b.in(0), -2), newKeys: b.dim(b.in(1), -2)}
	q, k, v := a.splitHeads(packed)
	heads, kvHeads, keySize, valueSize := b.dim(q, 1), b.dim(k, 1), b.dim(q, 3), b.dim(v, 3)
	scale := a.rootOfScale(keySize)

	k, v = a.appendPast(AttentionPastKey, k), a.appendPast(AttentionPastValue, v)
	outputs := []string{"", k, v, ""}
	for i := 1; i <= 2; i++ {
		if b.wants(i) {
			outputs[i] = b.op("Identity", outputs[i])
		}
	}
	a.keys = b.dim(k, -2)
	bias := b.cast(a.bias(), elem)

	differ := b.op("Not", b.op("Equal", heads, kvHeads))
	ratio := b.cast(b.op("Div", heads, kvHeads), tensorvalue.Int64)
	divides := b.op("Equal", b.op("Mod", heads, kvHeads), b.ints(0))
	copies := b.op("Where", b.op("And", differ, divides), ratio, b.ints(1))
	repeat := func(x, size string) string {
		x = b.op("Expand", b.op("Unsqueeze", x, b.ints(2)), b.concat(0, a.batch, kvHeads, copies, a.keys, size))
		return b.reshape(x, b.concat(0, a.batch, heads, a.keys, size))
	}
	k, v = b.transpose(repeat(k, keySize), 0, 1, 3, 2), repeat(v, valueSize)

	stages := a.weights(b.op("MatMul", b.op("Mul", q, scale), b.op("Mul", k, scale)), bias)
	if mode := Int(b.node, "qk_matmul_output_mode"); b.wants(3) {
		outputs[3] = b.op("Identity", stages[min(max(mode, 0), 3)])
	}
	y := b.op("MatMul", stages[3], v)
	switch {
	case packed && b.exact:
		outputs[0] = b.reshape(b.transpose(y, 0, 2, 1, 3), b.concat(0, b.dim(y, 0), b.dim(y, 2), b.op("Mul", heads, valueSize)))
	case packed:
		outputs[0] = b.op("Reshape", b.transpose(y, 0, 2, 1, 3), b.concat(0, b.ints(0), b.ints(0), b.ints(-1)))
	default:
		outputs[0] = b.op("Identity", y)
	}
	return outputs
}

// splitHeads brings the first three inputs to [batch, heads, length, size].
func (a *attention) splitHeads(packed bool) (q, k, v string) {
	if !packed {
		return a.op("Identity", a.in(0)), a.op("Identity", a.in(1)), a.op("Identity", a.in(2))
	}
	if a.exact {
		split := func(i int, heads string) string { return a.transpose(a.splitLast(i, Int(a.node, heads)), 0, 2, 1, 3) }
		return split(0, "q_num_heads"), split(1, "kv_num_heads"), split(2, "kv_num_heads")
	}
	shape := func(length, heads string) string {
		return a.concat(0, a.batch, length, a.ints(Int(a.node, heads)), a.ints(-1))
	}
	split := func(i int, shape string) string { return a.transpose(a.op("Reshape", a.in(i), shape), 0, 2, 1, 3) }
	qShape, kvShape := shape(a.queries, "q_num_heads"), shape(a.newKeys, "kv_num_heads")
	return split(0, qShape), split(1, kvShape), split(2, kvShape)
}

// rootOfScale gives the factor that both the queries and the keys take.
func (a *attention) rootOfScale(keySize string) string {
	scale := a.op("Div", a.floatVector(1), a.op("Sqrt", a.cast(keySize, tensorvalue.Float32)))
	if Has(a.node, "scale") {
		scale = a.float(Float(a.node, "scale"))
	}
	return a.cast(a.op("Sqrt", a.op("Identity", scale)), a.elem(0))
}

func (a *attention) appendPast(input int, x string) string {
	if a.in(input) == "" {
		return a.op("Identity", x)
	}
	return a.concat(2, a.in(input), x)
}

// weights gives the scores at each stage: raw, capped, biased, and after Softmax.
func (a *attention) weights(raw, bias string) [4]string {
	elem := a.elem(0)
	capped := a.cast(raw, elem)
	if limit := Float(a.node, "softcap"); limit != 0 {
		c := a.cast(a.floatVector(limit), elem)
		capped = a.op("Mul", a.op("Tanh", a.op("Div", capped, c)), c)
	}
	biased := a.op("Add", capped, bias)
	precision := elem
	if Has(a.node, "softmax_precision") {
		precision = Elem(a.node, "softmax_precision")
	}
	soft := a.cast(a.op("Softmax", a.cast(biased, precision)), elem)
	return [...]string{raw, capped, biased, a.op("Where", a.isBlind(bias), a.op("CastLike", a.zero, soft), soft)}
}

// isBlind marks the queries that may see no key, which get zeros and not NaN.
// For the kernel, a mask also hides a key with the lowest finite number.
func (a *attention) isBlind(bias string) string {
	best := a.op("ReduceMax", bias, a.ints(-1))
	if a.exact && a.in(AttentionMask) != "" && a.elem(AttentionMask).IsFloat() {
		return a.op("LessOrEqual", best, a.typed(-Largest(a.elem(0))))
	}
	return a.op("Equal", best, a.op("CastLike", a.minusInf, bias))
}

// bias sums the masks: the given one, the causal one, the sliding window and the padding.
func (a *attention) bias() string {
	a.zero, a.minusInf = a.floatVector(0), a.floatVector(float32(math.Inf(-1)))
	version, causal := Version(a.node), Int(a.node, "is_causal") != 0
	left, right := Int(a.node, "left_window_size"), Int(a.node, "right_window_size")
	windowed := version >= 25 && (left >= 0 || right >= 0)
	a.pastKeys = a.ints(0)
	if past := a.in(AttentionPastKey); past != "" {
		a.pastKeys = a.dim(past, -2)
	}
	shape := a.concat(0, a.queries, a.keys)
	bias := a.givenMask(shape)
	add := func(applies bool, mask func() string) {
		if applies {
			bias = a.op("Add", bias, a.op("CastLike", mask(), bias))
		} else {
			bias = a.op("Identity", bias)
		}
	}
	add(causal, func() string { return a.causalMask(shape) })
	if version >= 25 {
		add(windowed, func() string { return a.windowMask(left, right) })
	}
	if version >= 24 {
		add(a.in(AttentionLengths) != "", a.paddingMask)
	}
	return bias
}

func (a *attention) givenMask(shape string) string {
	given := a.in(AttentionMask)
	var mask string
	switch {
	case given == "":
		return a.op("ConstantOfShape", shape)
	case a.elem(AttentionMask) == tensorvalue.Bool:
		mask = a.op("Where", given, a.zero, a.minusInf)
	default:
		mask = a.op("Identity", given)
	}
	if Version(a.node) < 24 {
		return a.op("Identity", mask)
	}
	pads := a.concat(0, a.ints(0), a.op("Sub", a.keys, a.op("Shape<start = -1>", given)))
	return a.op("Pad", mask, pads, a.op("CastLike", a.minusInf, mask), a.ints(-1))
}

// positions gives each query's place among the keys, as a column, and each key's, as a row.
// Lengths turns the scalars 0 and 1 into the numbers of queries and of keys.
func (a *attention) positions(lengths func(zero, one string) (queries, keys string)) (query, key string) {
	first := a.ints(0)
	zero, one := a.op("Squeeze", first, first), a.op("Squeeze", a.ints(1), first)
	queries, keys := lengths(zero, one)
	query = a.op("Unsqueeze", a.op("Range", zero, queries, one), a.ints(1))
	key = a.op("Unsqueeze", a.op("Range", zero, keys, one), first)
	if a.in(AttentionPastKey) != "" || a.in(AttentionLengths) == "" {
		return a.op("Add", query, a.pastKeys), key
	}
	// In a cache that the caller keeps, each sequence's queries come last among its own keys.
	front, offsets := a.ints(0, 1), a.op("Sub", a.in(AttentionLengths), a.queries)
	query = a.op("Add", a.op("Unsqueeze", query, front), a.op("Unsqueeze", offsets, a.ints(1, 2, 3)))
	return query, a.op("Unsqueeze", key, front)
}

func (a *attention) causalMask(shape string) string {
	query, key := a.positions(func(zero, one string) (string, string) {
		return a.op("Gather", shape, zero), a.op("Gather", shape, one)
	})
	return a.op("Where", a.op("Less", query, key), a.minusInf, a.zero)
}

func (a *attention) windowMask(left, right int64) string {
	scalar := func(x string) string { return a.op("Squeeze", x, a.ints(0)) }
	query, key := a.positions(func(_, _ string) (string, string) { return scalar(a.queries), scalar(a.keys) })
	behind := a.op("Sub", query, key)
	var limits []string
	if left >= 0 {
		limits = append(limits, a.op("LessOrEqual", behind, scalar(a.ints(left))))
	}
	if right >= 0 {
		limits = append(limits, a.op("LessOrEqual", a.op("Neg", behind), scalar(a.ints(right))))
	}
	inside := limits[0]
	if len(limits) == 2 {
		inside = a.op("And", limits...)
	}
	return a.op("Where", inside, a.zero, a.minusInf)
}

func (a *attention) paddingMask() string {
	second := a.ints(1)
	lengths := a.op("Unsqueeze", a.in(AttentionLengths), second)
	key := a.op("Range", a.scalarInt(0), a.op("Squeeze", a.newKeys), a.scalarInt(1))
	mask := a.op("Where", a.op("Less", key, lengths), a.zero, a.minusInf)
	return a.op("Unsqueeze", a.op("Unsqueeze", mask, second), second)
}
