// Package release is the table of ONNX Runtime's releases: what each loads, and what it changed in how a graph is prepared.
package release

import (
	"math"
	"strconv"
	"strings"
)

// A Change is something that a release began to do, and that all later ones do.
type Change uint32

// The changes that the replay and the reading of a session's record depend on.
const (
	GathersScalarDims   Change = 1 << iota // inference takes one dim, gathered from a shape, for a scalar
	TracksOpsets                           // fusions know every version of their operators
	FusesSpaceToDepth                      // from Slices and a Concat
	MergesAnyScalar                        // a tensor attribute of any type can be compared
	ChecksGemmSizes                        // inference compares the sizes of a Gemm's operands
	DummyDQNeedsQ                          // a Where's scalar is dequantized only if the result is quantized
	KeepsScaleRank                         // merging two quantizations adds no dim to their parameters
	GuardsFolding                          // folds only what has a known size, and survives a kernel's failure
	GuardsEmpty                            // an empty operand is no identity, and allowzero ends a run of reshapes
	KeepsConstantDQ                        // a DequantizeLinear of a constant is not propagated
	StatesQuantizedType                    // a propagated QuantizeLinear has output_dtype
	KeepsGatheredRank                      // mends GathersScalarDims
	TransposesGather                       // a Transpose moves past a Gather
	ComparesDimNames                       // a Reshape's shape may come from another tensor with the same dim
	TransposesSplitAxes                    // a Transpose moves past a Reshape that splits axes
	RecordsAllNodes                        // also the float16 nodes that the CPU runs between casts
	ChecksGemmPerm                         // before a Transpose joins a Gemm
	ReadsAnyEpsilon                        // and not only one of type float
	TransposesElu                          // a Transpose moves past an Elu
	FusesDeconvNorm                        // a BatchNormalization joins a ConvTranspose
	MergesComputedShape                    // a run of reshapes may start with one whose shape is computed
	TransposesWarily                       // where an output has several readers
	GuardsFusions                          // of a Pad, a MatMul or a normalization, where the result could differ
	ReadsNewShapes                         // a Reshape's shape may come from a Shape of opset 21 or later, or one with an end
	FollowsSlices                          // rows and columns may be sliced one after the other, for a SpaceToDepth
	CaptureNeedsNodes                      // a graph is recorded only if the provider has a part of it
	KnowsAttention25                       // which ONNX added after opset 25 had come out
)

// A Release is version 1.Minor of the runtime. Its patches are all alike.
type Release struct {
	Minor           int
	MaxIR, MaxOpset int // the newest that it loads
	changes         Change
}

// table holds the releases that differ from the one before, each with its own changes, and the newest known.
var table = [...]Release{
	{10, 8, 15, 0},
	{11, 8, 16, 0},
	{12, 8, 17, 0},
	{14, 8, 18, 0},
	{15, 9, 19, 0},
	{17, 9, 20, 0},
	{18, 10, 21, 0},
	{21, 10, 22, 0},
	{23, 11, 23, 0},
	{24, 13, 25, GathersScalarDims},
	{25, 13, 26, TracksOpsets | FusesSpaceToDepth | MergesAnyScalar},
	{26, 13, 26, DummyDQNeedsQ | KeepsScaleRank | CaptureNeedsNodes},
	{27, 13, 26, GuardsFolding | GuardsEmpty | KeepsConstantDQ | StatesQuantizedType},
	{28, 13, 26, KeepsGatheredRank | TransposesGather | ChecksGemmSizes | ReadsNewShapes},
	{29, 13, 26, ComparesDimNames | TransposesSplitAxes | RecordsAllNodes},
	{30, 13, 26, ChecksGemmPerm | ReadsAnyEpsilon | TransposesElu},
	{31, 13, 26, FusesDeconvNorm | MergesComputedShape | TransposesWarily},
	{32, 14, 28, GuardsFusions | FollowsSlices | KnowsAttention25},
}

// Measured returns the release that models are checked against.
func Measured() Release { return numbered(29) }

// Newest returns the last release that is known.
func Newest() Release { return numbered(table[len(table)-1].Minor) }

// Of returns the release of a version such as "1.29.0", or the newest known if that is no version.
// One that is newer still is taken to load everything.
func Of(version string) Release {
	if parts := strings.Split(version, "."); len(parts) > 1 && parts[0] == "1" {
		if minor, err := strconv.Atoi(parts[1]); err == nil {
			return numbered(minor)
		}
	}
	return Newest()
}

func numbered(minor int) Release {
	r := Release{Minor: minor}
	for i, row := range table {
		if i == 0 || row.Minor <= minor {
			r.MaxIR, r.MaxOpset, r.changes = row.MaxIR, row.MaxOpset, r.changes|row.changes
		}
	}
	if minor > table[len(table)-1].Minor {
		r.MaxIR, r.MaxOpset = math.MaxInt, math.MaxInt
	}
	return r
}

// Has reports whether the change came with r or before it.
func (r Release) Has(c Change) bool { return r.changes&c != 0 }

// Version returns the version of an operator that the release uses where today's ONNX has the given one.
func (r Release) Version(op string, version int) int {
	if version == 25 && op == "Attention" && !r.Has(KnowsAttention25) {
		return 24
	}
	return version
}

// String gives a name such as "1.29".
func (r Release) String() string { return "1." + strconv.Itoa(r.Minor) }
