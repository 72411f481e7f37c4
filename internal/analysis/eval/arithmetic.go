package eval

import (
	"fmt"
	"math"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func plus[T number](a, b T) T    { return a + b }
func minus[T number](a, b T) T   { return a - b }
func over[T float](a, b T) T     { return a / b }
func larger[T number](a, b T) T  { return max(a, b) }
func smaller[T number](a, b T) T { return min(a, b) }
func negate[T number](x T) T     { return -x }
func relu[T number](x T) T       { return max(x, 0) }

// times rounds its product. Without that, some processors fuse it with a following addition and get other results.
func times[T number](a, b T) T { return T(a * b) } //nolint:unconvert // the conversion is what rounds

func absolute[T number](x T) T {
	if x <= 0 {
		return 0 - x // not -x, which would turn 0 into -0
	}
	return x
}

func isNaN[T number](x T) bool { return math.IsNaN(float64(x)) }

func notFinite(f float64) bool { return math.IsNaN(f) || math.IsInf(f, 0) }

func sign[T number](x T) T {
	one := T(1)
	switch {
	case x > 0:
		return one
	case x < 0:
		return -one
	}
	return x
}

// finiteRange returns the least and the greatest finite value of t, whose compute type is T.
func finiteRange[T number](t tensorvalue.Type) (low, high T) {
	var limit float64
	switch t {
	case tensorvalue.Float64, tensorvalue.Float32, tensorvalue.Float16, tensorvalue.BFloat16:
		limit = ops.Largest(t)
	case tensorvalue.Bool:
		return 0, 1
	default:
		all := uint64(math.MaxUint64) >> (64 - t.Bits())
		if t.IsSigned() {
			return -T(all>>1) - 1, T(all >> 1)
		}
		return 0, T(all)
	}
	return T(-limit), T(limit)
}

// fits reports whether f, without its fraction, is a value of the integer type t.
func fits(f float64, t tensorvalue.Type) bool {
	half := float64(uint64(1) << (t.Bits() - 1))
	if t.IsSigned() {
		return math.Trunc(f) >= -half && f < half
	}
	return f > -1 && f < 2*half
}

// fromFloat returns a result that was computed in float64. For an integer type it must be exact and in range.
func fromFloat[T number](c *call, f float64) T {
	if c.elem.IsInteger() && (!fits(f, c.elem) || math.Abs(f) > 1<<53) {
		c.undefined = "an integer result that is out of range"
		return 0
	}
	return T(f)
}

// divides reports whether a / b is defined. Where it is not, a runtime traps.
func divides[T integer](c *call, a, b T) bool {
	if b == 0 || b < 0 && b+1 == 0 && a < 0 && -a < 0 {
		c.undefined = "an integer division by zero, or one that overflows"
		return false
	}
	return true
}

func divideIntegers[T integer](c *call) error {
	return c.emit(paired(c, func(a, b T) T {
		if !divides(c, a, b) {
			return 0
		}
		return a / b
	}))
}

func modIntegers[T integer](c *call) error {
	truncated := c.flag("fmod")
	return c.emit(paired(c, func(a, b T) T {
		if !divides(c, a, b) {
			return 0
		}
		if truncated && max(math.Abs(float64(a)), math.Abs(float64(b))) > 1<<53 {
			c.undefined = "fmod beyond 2^53, which ONNX Runtime rounds"
		}
		rest := a % b
		if !truncated && rest != 0 && (rest < 0) != (b < 0) {
			return rest + b
		}
		return rest
	}))
}

func modFloats[T float](c *call) error {
	truncated := c.flag("fmod")
	if !truncated && ops.Version(c.node) < 28 {
		return fmt.Errorf("fmod must be 1 for %v before opset 28", c.elem)
	}
	return c.emit(paired(c, func(a, b T) T {
		rest := math.Mod(float64(a), float64(b))
		switch {
		case truncated:
		case rest == 0:
			rest = math.Copysign(0, float64(b))
		case (rest < 0) != (b < 0):
			rest += float64(b)
		}
		return T(rest)
	}))
}

func pow[T number](c *call) error {
	return c.emit(paired(c, func(base T, exponent float64) T {
		return fromFloat[T](c, math.Pow(float64(base), exponent))
	}))
}

func mean[T float](c *call) error {
	total, err := folded(c, plus[T])
	if err != nil {
		return err
	}
	return c.emit(mapped(c, total, func(x T) T { return x / T(len(c.in)) }))
}

func bitShift[T integer](c *call) error {
	direction := c.string("direction")
	if direction != "LEFT" && direction != "RIGHT" {
		return fmt.Errorf("direction is %q, not LEFT or RIGHT", direction)
	}
	left, width, defined := direction == "LEFT", uint64(c.elem.Bits()), ops.Version(c.node) >= 28
	return c.emit(paired(c, func(x, by T) T {
		if uint64(by) >= width && !defined {
			c.undefined = "a shift by the type's width or more"
		}
		if left {
			return x << uint64(by)
		}
		return x >> uint64(by)
	}))
}

func clip[T number](c *call) error {
	low, high := finiteRange[T](c.elem)
	if ops.Has(c.node, "min") { // before opset 11
		low = T(c.float("min"))
	}
	if ops.Has(c.node, "max") {
		high = T(c.float("max"))
	}
	low, err := scalar(c, 1, low)
	if err != nil {
		return err
	}
	if high, err = scalar(c, 2, high); err != nil {
		return err
	}
	if isNaN(low) || isNaN(high) {
		return declinef("a bound is NaN")
	}
	return c.emit(mapped(c, c.in[0], func(x T) T { return min(max(x, low), high) }))
}

func prelu[T number](c *call) error {
	if ops.Version(c.node) < 7 && c.in[1].Len() != 1 && c.in[1].Rank() != c.rank() {
		return declinef("before opset 7 the slope's axis is not defined")
	}
	return c.emit(adjusted(c, c.in[0], c.in[1], func(x, slope T) T {
		if x < 0 {
			return x * slope
		}
		return x
	}))
}

func shrink[T number](c *call) error {
	bias, limit := c.float("bias"), c.float("lambd")
	return c.emit(mapped(c, c.in[0], func(x T) T {
		if f := float64(x); f < -limit {
			return fromFloat[T](c, f+bias)
		} else if f > limit {
			return fromFloat[T](c, f-bias)
		}
		return 0
	}))
}

func equal(c *call) error {
	if c.elem == tensorvalue.String {
		return comparison(same[string])(c)
	}
	return byComputeType(c, comparison(same[float32]), comparison(same[float64]),
		comparison(same[int32]), comparison(same[int64]), comparison(same[uint64]))
}

func same[T comparable](a, b T) bool { return a == b }

func isInf[T float](c *call) error {
	negative, positive := c.flag("detect_negative"), c.flag("detect_positive")
	return c.emitExact(mapped(c, c.in[0], func(x T) bool {
		return negative && math.IsInf(float64(x), -1) || positive && math.IsInf(float64(x), 1)
	}))
}
