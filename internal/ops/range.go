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
