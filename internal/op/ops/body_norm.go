package ops

import "fmt"

// standardize gives x with mean 0 and variance 1 along an axis, then that mean and the deviation.
func standardize(b *bodyWriter, x, epsilon string, axis int64) (normal, mean, deviation string) {
	mean = b.along("ReduceMean", 18, x, axis)
	meanOfSquare := b.along("ReduceMean", 18, b.op("Mul", x, x), axis)
	variance := b.op("Sub", meanOfSquare, b.op("Mul", mean, mean))
	deviation = b.op("Sqrt", b.op("Add", variance, epsilon))
	return b.op("Div", b.op("Sub", x, mean), deviation), mean, deviation
}

func layerNormBody(b *bodyWriter) []string {
	x, axis, stash := b.in(0), Int(b.node, "axis"), Elem(b.node, "stash_type")
	epsilon := b.cast(b.float(Float(b.node, "epsilon")), stash)
	shape := b.op("Shape", x)
	rank, first := b.op("Size", shape), b.ints(axis)
	kept := b.op("Slice", shape, b.ints(0), first)
	var reduced string
	if axis < 0 {
		reduced = b.op("Neg", first)
	} else {
		reduced = b.op("Sub", rank, first)
	}
	statsShape := b.concat(0, kept, b.op("ConstantOfShape<value = int64[1] {1}>", reduced))

	rows := b.cast(b.op(fmt.Sprintf("Flatten<axis = %d>", axis), x), stash)
	normal, mean, deviation := standardize(b, rows, epsilon, 1)
	y := b.op("Mul", b.cast(normal, b.elem(0)), b.op("Flatten<axis = 0>", b.in(1)))
	if b.in(2) != "" {
		y = b.op("Add", y, b.op("Flatten<axis = 0>", b.in(2)))
	} else {
		y = b.op("Identity", y)
	}
	outputs := []string{b.op("Reshape", y, shape), mean, b.op("Reciprocal", deviation)}
	for i := 1; i < len(outputs); i++ {
		if b.wants(i) {
			outputs[i] = b.op("Reshape", outputs[i], statsShape)
		}
	}
	return outputs
}

func rmsNormBody(b *bodyWriter) []string {
	axis, stash := Int(b.node, "axis"), Elem(b.node, "stash_type")
	epsilon := b.cast(b.float(Float(b.node, "epsilon")), stash)
	rank := b.op("Size", b.op("Shape", b.in(0)))
	first := b.scalarInt(axis)
	if axis < 0 {
		first = b.op("Add", rank, first)
	} else {
		first = b.op("Identity", first)
	}
	axes := b.op("Range", first, rank, b.scalarInt(1))
	x := b.cast(b.in(0), stash)
	rms := b.op("Sqrt", b.op("Add", b.op("ReduceMean", b.op("Mul", x, x), axes), epsilon))
	return []string{b.op("Mul", b.cast(b.op("Div", x, rms), b.elem(0)), b.in(1))}
}

// groupNormBody scales by group before opset 21, and by channel from then on.
func groupNormBody(b *bodyWriter) []string {
	x, elem, byChannel := b.in(0), b.elem(0), Version(b.node) >= 21
	stash := elem
	if byChannel {
		stash = Elem(b.node, "stash_type")
	}
	epsilon := b.cast(b.floatVector(Float(b.node, "epsilon")), stash)
	if byChannel {
		x = b.cast(x, stash)
	}
	shape, groups := b.op("Shape", x), b.ints(Int(b.node, "num_groups"))
	perGroup := b.op("Div", b.dim(b.in(0), 1), groups)
	grouped := b.op("Reshape", x, b.concat(0, b.dim(b.in(0), 0), groups, perGroup, b.op("Shape<start = 2>", b.in(0))))
	flat := b.ints(0, 0, -1)
	y, _, _ := standardize(b, b.op("Reshape", grouped, flat), epsilon, 2)
	if byChannel {
		y = b.cast(b.op("Reshape", b.op("Reshape", y, shape), flat), elem)
	}
	column := b.ints(1, -1, 1)
	scale, bias := b.cast(b.in(1), elem), b.cast(b.in(2), elem)
	scale, bias = b.op("Reshape", scale, column), b.op("Reshape", bias, column)
	return []string{b.op("Reshape", b.op("Add", b.op("Mul", scale, y), bias), shape)}
}
