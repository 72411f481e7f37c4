package ops

import "github.com/onnxtool/onnxtool/tensorvalue"

func rotaryBody(b *bodyWriter) []string {
	zero, two, last := b.ints(0), b.ints(2), b.ints(-1)
	packed := b.rank(0) == 3
	var x string // [batch, length, heads, size]
	switch heads := Int(b.node, "num_heads"); {
	case packed && b.exact:
		x = b.splitLast(0, heads)
	case packed:
		x = b.op("Reshape", b.in(0), b.concat(0, zero, zero, b.ints(heads), last))
	default:
		x = b.transpose(b.in(0), 0, 2, 1, 3)
	}
	size := b.dim(x, 3)
	var width string
	if given := Int(b.node, "rotary_embedding_dim"); given > 0 {
		width = b.ints(given)
	} else {
		width = b.op("Identity", size)
	}
	parts := b.multi(2, "Split<axis = -1>", x, b.concat(0, width, b.op("Sub", size, width)))

	half := b.cast(b.op("Div", width, two), tensorvalue.Int64)
	table := func(input int) string {
		pick := "Gather"
		if b.in(3) == "" {
			pick = "Identity"
		}
		return b.op("Unsqueeze", b.op("Slice", b.op(pick, b.in(input), b.in(3)), zero, half, two), two)
	}
	y := b.concat(-1, rotate(b, parts[0], width, table(1), table(2)), parts[1])
	if packed {
		y = b.op("Identity", y)
	} else {
		y = b.transpose(y, 0, 2, 1, 3)
	}
	return []string{b.reshape(y, b.op("Shape", b.in(0)))}
}

// rotate turns pairs from the last dim of x, which are neighbours if interleaved, else half its width apart.
func rotate(b *bodyWriter, x, width, cos, sin string) string {
	interleaved := Int(b.node, "interleaved") != 0
	var pair []string
	if interleaved {
		one, axis, step := b.ints(1), b.ints(3), b.ints(2)
		pair = []string{b.op("Slice", x, b.ints(0), width, axis, step), b.op("Slice", x, one, b.op("Add", width, one), axis, step)}
	} else {
		pair = b.multi(2, "Split<axis = -1, num_outputs = 2>", x)
	}
	first := b.op("Sub", b.op("Mul", cos, pair[0]), b.op("Mul", sin, pair[1]))
	second := b.op("Add", b.op("Mul", sin, pair[0]), b.op("Mul", cos, pair[1]))
	if !interleaved {
		return b.concat(-1, first, second)
	}
	last := b.ints(-1)
	return b.reshape(b.concat(-1, b.op("Unsqueeze", first, last), b.op("Unsqueeze", second, last)), b.op("Shape", x))
}
