package rescale

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
)

// A window holds the exponents k for which a value times 2^k fits.
type window struct{ low, high int }

// furthest bounds all exponents, so that the square of a factor stays far within float32.
const furthest = 48

var anyExponent = window{-furthest, furthest}

func (w window) isEmpty() bool         { return w.low > w.high }
func (w window) meet(o window) window  { return window{max(w.low, o.low), min(w.high, o.high)} }
func (w window) nearest(k int) int     { return min(max(k, w.low), w.high) }
func (w window) distance(k int) int    { return max(w.low-k, k-w.high, 0) }
func (w window) plus(o window) window  { return window{w.low + o.low, w.high + o.high} }
func (w window) times(k int) window    { return window{min(k*w.low, k*w.high), max(k*w.low, k*w.high)} }
func (w window) divided(by int) window { return window{-floorDiv(-w.low, by), floorDiv(w.high, by)} }

// narrowed is meet, unless that would leave nothing.
func (w window) narrowed(o window) window {
	if both := w.meet(o); !both.isEmpty() {
		return both
	}
	return w
}

func floorDiv(a, b int) int { return int(math.Floor(float64(a) / float64(b))) }

// fitting returns the window of a value that reaches so far up, and needs its digits so far down. What fits may stay, and what
// has to move gets a margin. Where no factor serves both ends, overflow is the worse evil. An end that no factor reaches is given up.
func fitting(reach, limit, needs float64) window {
	w := anyExponent
	if room := math.Floor(math.Log2(ceiling / reach)); math.Abs(room) < furthest {
		w.high = int(room)
	}
	if reach <= limit {
		w.high = max(w.high, 0)
	}
	target := footing
	if needs >= least {
		target = 2 * least
	}
	if lift := math.Ceil(math.Log2(target / needs)); math.Abs(lift) < furthest {
		w.low = min(int(lift), w.high)
	}
	if needs >= least {
		w.low = min(w.low, 0)
	}
	return w
}

// limit returns the magnitude up to which a value is left in peace.
func (s *Survey) limit(v *graph.Value) float64 {
	if v.Constant() != nil || s.of(v).mask { // it will not grow
		return largest
	}
	return nearLargest
}

func (s *Survey) windowOf(v *graph.Value) window {
	e, w := s.of(v), anyExponent
	if !s.isFloat(v) {
		return w
	}
	if s.InHalves(v) {
		w = fitting(max(e.reach(below), e.reach(above)), s.limit(v), e.needs)
	}
	if e.Peak() > largest { // float32 has an end too
		w.high = min(w.high, 0)
		w.low = min(w.low, w.high)
	}
	return w
}

// windowAt returns the window of a value as one node reads it.
func (s *Survey) windowAt(n *graph.Node, input int) window {
	w := s.windowOf(n.Input(input))
	if peak, level, hidden := s.squares(n); hidden && input == 0 {
		squared := fitting(peak, nearLargest, level).divided(2)
		squared.low = min(squared.low, squared.high)
		return squared.narrowed(w)
	}
	return w
}
