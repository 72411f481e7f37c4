package prepare

import (
	"math"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
)

// A release says how one version of the runtime differs from the others.
type release struct {
	name            string
	minor           int
	maxIR, maxOpset int

	tracksOpsets        bool // fusions know every version of their operators; see replay.knows
	fusesSpaceToDepth   bool
	mergesAnyScalar     bool // a tensor attribute of any type can be compared
	checksGemmSizes     bool
	dummyDQNeedsQ       bool
	keepsScaleRank      bool // merging two quantizations adds no dim to their parameters
	guardsFolding       bool // folds only what has a known size, and survives a kernel's failure
	guardsEmpty         bool // an empty operand is no identity, and allowzero ends a run of reshapes
	keepsConstantDQ     bool // a DequantizeLinear of a constant is not propagated
	statesQuantizedType bool // a propagated QuantizeLinear has output_dtype
	comparesDimNames    bool // a Reshape's shape may come from another tensor with the same dim
	checksGemmPerm      bool
	fusesDeconvNorm     bool
	readsAnyEpsilon     bool // and not only one of type float
	guardsFusions       bool // of a Pad, a BatchNormalization or a LayerNormalization, where the result could differ
	mergesComputedShape bool // a run of reshapes may start with one whose shape is computed
}

const newestMinor = 32

// Minor returns the second number of a version such as "1.29.0", or else that of the newest known.
func Minor(version string) int {
	if parts := strings.Split(version, "."); len(parts) > 1 && parts[0] == "1" {
		if number, err := strconv.Atoi(parts[1]); err == nil {
			return number
		}
	}
	return newestMinor
}

func releaseOf(version string) release {
	minor := Minor(version)
	r := release{
		name: "1." + strconv.Itoa(minor), minor: minor,
		tracksOpsets:        minor >= 25,
		fusesSpaceToDepth:   minor >= 25,
		mergesAnyScalar:     minor >= 25,
		checksGemmSizes:     minor >= 25,
		dummyDQNeedsQ:       minor >= 26,
		keepsScaleRank:      minor >= 26,
		guardsFolding:       minor >= 27,
		guardsEmpty:         minor >= 27,
		keepsConstantDQ:     minor >= 27,
		statesQuantizedType: minor >= 27,
		comparesDimNames:    minor >= 29,
		checksGemmPerm:      minor >= 30,
		fusesDeconvNorm:     minor >= 31,
		readsAnyEpsilon:     minor >= 30,
		guardsFusions:       minor >= 32,
		mergesComputedShape: minor >= 31,
	}
	r.maxIR, r.maxOpset = bounds(minor)
	return r
}

// bounds returns the newest IR version and opset that a release loads.
func bounds(minor int) (ir, opset int) {
	for _, l := range [...]struct{ until, ir, opset int }{
		{10, 8, 15}, {11, 8, 16}, {13, 8, 17}, {14, 8, 18}, {16, 9, 19}, {17, 9, 20}, {20, 10, 21},
		{22, 10, 22}, {23, 11, 23}, {24, 13, 25}, {31, 13, 26}, {newestMinor, 14, 28},
	} {
		if minor <= l.until {
			return l.ir, l.opset
		}
	}
	return math.MaxInt, math.MaxInt
}

// knows reports whether n is op in a version that a fusion has in its list. Until
// 1.25 those lists lagged behind ONNX, and this one ended at version last.
func (r *replay) knows(n *graph.Node, op string, last int) bool {
	return n.Is(op) && (r.tracksOpsets || ops.Version(n) <= last)
}
