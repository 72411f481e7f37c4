package ops

import (
	"fmt"
	"math"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

func geluBody(b *bodyWriter) []string {
	x := b.in(0)
	half, one := b.like(0.5, x), b.like(1, x)
	var curve string
	if String(b.node, "approximate") == "tanh" {
		twoOverPi, cubic := b.like(2/math.Pi, x), b.like(0.044715, x)
		factor := b.op("Sqrt", twoOverPi)
		inner := b.op("Sum", x, b.op("Mul", cubic, b.op("Pow", x, b.like(3, x))))
		curve = b.op("Tanh", b.op("Mul", factor, inner))
	} else {
		curve = b.op("Erf", b.op("Div", x, b.op("Sqrt", b.like(2, x))))
	}
	gate := b.op("Sum", one, curve)
	return []string{b.op("Mul", b.op("Mul", half, x), gate)}
}

func microsoftGeluBody(b *bodyWriter) []string {
	erf := b.op("Erf", b.op("Mul", b.typed(math.Sqrt2/2), b.in(0)))
	return []string{b.op("Mul", b.in(0), b.op("Mul", b.op("Add", erf, b.typed(1)), b.typed(0.5)))}
}

func quickGeluBody(b *bodyWriter) []string {
	alpha := b.typed(float64(Float(b.node, "alpha")))
	return []string{b.op("Mul", b.in(0), b.op("Sigmoid", b.op("Mul", alpha, b.in(0))))}
}

func fastGeluBody(b *bodyWriter) []string {
	shift := "Add"
	if b.in(1) == "" {
		shift = "Identity"
	}
	x := b.op(shift, b.in(0), b.in(1))
	slope := b.op("Add", b.typed(0.797885), b.op("Mul", b.typed(0.035677), b.op("Mul", x, x)))
	gate := b.op("Add", b.typed(1), b.op("Tanh", b.op("Mul", x, slope)))
	return []string{b.op("Mul", b.typed(0.5), b.op("Mul", x, gate))}
}

func celuBody(b *bodyWriter) []string {
	alpha := b.floatVector(Float(b.node, "alpha"))
	return []string{b.op("Mul", alpha, b.op("Elu<alpha = 1.0>", b.op("Div", b.in(0), alpha)))}
}

func clipBody(b *bodyWriter) []string {
	x, low, high := b.in(0), b.in(1), b.in(2)
	if low == "" && high == "" {
		x = b.op("Identity", x)
	}
	if low != "" {
		x = b.op("Where", b.op("Less", x, low), low, x)
	}
	if high != "" {
		x = b.op("Where", b.op("Less", high, x), high, x)
	}
	return []string{x}
}

// softmaxBody serves Softmax and LogSoftmax.
func softmaxBody(b *bodyWriter) []string {
	axis := Int(b.node, "axis")
	shifted := b.op("Sub", b.in(0), b.along("ReduceMax", 18, b.in(0), axis))
	exp := b.op("Exp", shifted)
	total := b.along("ReduceSum", 13, exp, axis)
	if b.node.Op() == "LogSoftmax" {
		return []string{b.op("Sub", shifted, b.op("Log", total))}
	}
	return []string{b.op("Div", exp, total)}
}

func castLikeBody(b *bodyWriter) []string {
	head := fmt.Sprintf("Cast<to = %d", b.elem(1))
	if Version(b.node) >= 19 {
		head += ", saturate: int = @saturate"
	}
	if Has(b.node, "round_mode") {
		head += ", round_mode: string = @round_mode"
	}
	return []string{b.op(head+">", b.in(0))}
}

// bernoulliBody compares as ONNX's body does, which ONNX Runtime runs: it gives
// 1 where the draw is above the input.
func bernoulliBody(b *bodyWriter) []string {
	elem := b.elem(0)
	draw := b.op(fmt.Sprintf("RandomUniformLike<low = 0.0, high = 1.0, seed: float = @seed, dtype = %d>", elem), b.in(0))
	if Has(b.node, "dtype") {
		elem = Elem(b.node, "dtype")
	}
	return []string{b.cast(b.op("Greater", draw, b.in(0)), elem)}
}

func rangeBody(b *bodyWriter) []string {
	elem := b.elem(0)
	start, limit, delta := b.in(0), b.in(1), b.in(2)
	stashed := elem == tensorvalue.Float16 || elem == tensorvalue.BFloat16
	var steps string
	if stash := Elem(b.node, "stash_type"); stashed {
		start, limit, delta = b.cast(start, stash), b.cast(limit, stash), b.cast(delta, stash)
		steps = b.op("Div", b.op("Sub", limit, start), delta)
	} else {
		steps = b.op("Div", b.cast(b.op("Sub", limit, start), tensorvalue.Float32), b.cast(delta, tensorvalue.Float32))
	}
	steps = b.op("Relu", b.op("Ceil", steps))
	loop := `Loop<body = step (int64 i, bool more, last) => (again, next, item) {
		again = Identity(more)
		next = Add(last, ` + delta + `)
		item = Identity(last)
	}>`
	items := b.multi(2, loop, b.cast(steps, tensorvalue.Int64), b.cast(steps, tensorvalue.Bool), start)[1]
	if stashed {
		items = b.cast(items, elem)
	}
	return []string{items}
}
