package eval

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func cast(c *call) error { return castTo(c, ops.Elem(c.node, "to")) }

func castLike(c *call) error { return castTo(c, c.in[1].Type()) }

func castTo(c *call, to tensorvalue.Type) error {
	x := c.in[0]
	switch {
	case !to.Valid() || to.IsComplex():
		return fmt.Errorf("cannot cast to %v", to)
	case to == c.elem:
		return identity(c)
	}
	options := convertOptions(c)
	if doubt := castDoubt(c, x, to, options); doubt != "" {
		return declinef("runtimes disagree on %s, from %v to %v", doubt, c.elem, to)
	}
	if c.elem.Bits() >= 32 && c.elem != tensorvalue.Float32 && to.IsFloat() && to.Bits() < 32 {
		x, _ = x.Convert(tensorvalue.Float32) // ONNX Runtime rounds twice here; any number converts
	}
	return c.emitExact(x.ConvertWith(to, options))
}

func convertOptions(c *call) tensorvalue.ConvertOptions {
	options := tensorvalue.ConvertOptions{NoSaturate: ops.Has(c.node, "saturate") && !c.flag("saturate")}
	switch c.string("round_mode") {
	case "down":
		options.Scale = tensorvalue.RoundDown
	case "nearest":
		options.Scale = tensorvalue.RoundNearest
	}
	return options
}

// castDoubt names the elements, if there are any, whose cast is undefined or differs between runtimes.
func castDoubt(c *call, x *tensor, to tensorvalue.Type, o tensorvalue.ConvertOptions) string {
	from := x.Type()
	switch {
	case to == tensorvalue.String && !from.IsInteger():
		return "the spelling"
	case from == tensorvalue.String:
		if !to.IsFloat() && slices.ContainsFunc(values[string](x), notAnInteger) {
			return "text that is not a plain integer"
		}
	case to == tensorvalue.Float8E8M0:
		if anyElement(x, func(f float64) bool { return f < 0 }) {
			return "negative numbers"
		}
	case to == tensorvalue.Float8E5M2 && o.NoSaturate:
		if anyElement(x, func(f float64) bool { return math.Abs(f) >= 0x1.Ep15 && math.Abs(f) < 1<<17 }) {
			return "numbers that only just overflow"
		}
	case !from.IsFloat():
	case to.IsInteger() && to.Bits() < 8:
		if anyElement(x, func(f float64) bool { return f != math.Trunc(f) || !fits(f, to) }) {
			return "fractions and numbers out of range"
		}
	case to.IsInteger():
		if anyElement(x, func(f float64) bool { return !fits(f, to) }) {
			return "numbers out of range"
		}
	case to.IsFloat() && to.Bits() < 8:
		if anyElement(x, math.IsNaN) {
			return "NaN"
		}
	case to == tensorvalue.Float8E4M3FNUZ || to == tensorvalue.Float8E5M2FNUZ:
		if ops.Version(c.node) < 24 && !o.NoSaturate && anyElement(x, func(f float64) bool { return math.IsInf(f, 0) }) {
			return "infinities before opset 24"
		}
	}
	return ""
}

func notAnInteger(text string) bool {
	_, err := strconv.ParseInt(text, 10, 64)
	return err != nil
}

// anyElement reports whether test holds for an element of x, which holds real numbers.
func anyElement(x *tensor, test func(float64) bool) bool {
	if x.Type() == tensorvalue.Float64 {
		return slices.ContainsFunc(values[float64](x), test)
	}
	return slices.ContainsFunc(values[float32](x), func(f float32) bool { return test(float64(f)) })
}

func bitCast(c *call) error {
	to := ops.Elem(c.node, "to")
	if to.Bits() != c.elem.Bits() {
		return fmt.Errorf("%v and %v differ in width", c.elem, to)
	}
	return c.emitExact(tensorvalue.FromBytes(to, c.shape(), c.in[0].Bytes()))
}
