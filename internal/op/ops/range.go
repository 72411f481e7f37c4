package ops

import (
	"math"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// IntegerRange returns the least and the greatest value of an integer type. At 64 bits the greatest is rounded up.
func IntegerRange(t tensorvalue.Type) (least, most float64) {
	count := math.Ldexp(1, t.Bits())
	if t.IsSigned() {
		return -count / 2, count/2 - 1
	}
	return 0, count - 1
}

// Largest returns the largest finite number of a floating-point type of 16 bits or more.
func Largest(t tensorvalue.Type) float64 {
	switch t {
	case tensorvalue.Float64:
		return math.MaxFloat64
	case tensorvalue.Float16:
		return 0x1.ffcp15
	case tensorvalue.BFloat16:
		return 0x1.fep127
	}
	return math.MaxFloat32
}

// WholeUpTo returns how far a floating-point type of 16 bits or more holds every integer.
func WholeUpTo(t tensorvalue.Type) float64 {
	switch t {
	case tensorvalue.Float64:
		return 1 << 53
	case tensorvalue.Float16:
		return 1 << 11
	case tensorvalue.BFloat16:
		return 1 << 8
	}
	return 1 << 24
}
