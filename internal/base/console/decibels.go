package console

import (
	"fmt"
	"math"
)

// Decibels gives a ratio of signal to noise, or "exact" if there is no noise.
func Decibels(sqnr float64) string {
	if math.IsInf(sqnr, 1) {
		return "exact"
	} else if math.IsInf(sqnr, -1) {
		return "-inf dB"
	}
	return fmt.Sprintf("%.1f dB", sqnr)
}
