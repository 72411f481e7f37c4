package calibrate

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
)

// Matters returns the interval beyond which the readers of v tell no numbers apart.
func Matters(v *graph.Value) (i Interval) {
	i.Low, i.High = pattern.Saturation(v)
	return i
}
