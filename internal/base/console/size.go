package console

import (
	"math"
	"strconv"
)

// Size gives a measured number as "263,371", "0.25" or "-3.4e+38".
func Size(x float64) string {
	if size := math.Abs(x); size >= 1e3 && size < 1e9 {
		return Number(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}
