package epcompat

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A trigger says for which data a hazard strikes: where an input of its node leaves some bounds.
type trigger struct {
	input     int
	low, high float64
}

var (
	largestHalf = ops.Largest(tensorvalue.Float16)
	wholeHalves = ops.WholeUpTo(tensorvalue.Float16)
)

// safeAngle is where the spacing of float16 reaches 1/32, so that a sine is off by up to 0.016.
const safeAngle = 32

var triggers = map[string]trigger{
	"square-overflow":       {0, 0, largestHalf},
	"isnan-infinity":        {0, -largestHalf, largestHalf},
	"large-angle":           {0, -safeAngle, safeAngle},
	"integer-through-float": {0, -wholeHalves, wholeHalves},
	"cast-negative-to-bool": {0, 0, math.Inf(1)},
	"negative-index":        {1, 0, math.Inf(1)},
}

// settled drops the nodes at which the samples do not set off a hazard that depends on data, and confirms it if they do at some.
func settled(hazards []Cause, ranges infer.Ranges) (left []Cause) {
	for _, h := range hazards {
		t, depends := triggers[h.Code]
		if !depends {
			left = append(left, h)
			continue
		}
		worst := 0.0
		h.Nodes = slices.DeleteFunc(h.Nodes, func(n *graph.Node) bool {
			v := n.Input(t.input)
			if v == nil || v.Graph().Owner() != nil {
				return false
			}
			r, measured := ranges[v.Name()]
			beyond := t.beyond(r)
			if math.Abs(beyond) > math.Abs(worst) {
				worst = beyond
			}
			return measured && beyond == 0
		})
		if worst != 0 {
			h.Mild, h.Message = false, fmt.Sprintf("%s; on the samples, its operand reaches %s", h.Message, console.Size(worst))
		}
		if len(h.Nodes)+h.AddedNodes > 0 {
			left = append(left, h)
		}
	}
	return left
}

// beyond returns the extreme that lies outside the bounds, or 0.
func (t trigger) beyond(r infer.Range) float64 {
	switch {
	case r.MinusInfs > 0:
		return math.Inf(-1)
	case r.PlusInfs > 0:
		return math.Inf(1)
	case r.Max > t.high:
		return r.Max
	case r.Min < t.low:
		return r.Min
	}
	return 0
}
