package probe

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// noise returns a weight that is like no other, as a compiler keeps only one copy of what repeats.
// Floats lie between 1/2 and 1. The elements are made only when they are read.
func noise(elem tensorvalue.Type, shape []int64, seed int) *graph.Tensor {
	return graph.DeferredTensor(elem, shape, func() (*tensorvalue.Value, error) {
		size, err := tensorvalue.ByteSize(elem, shape)
		if err != nil {
			return nil, err
		}
		keep, set := uint64(math.MaxUint64), uint64(0)
		switch elem {
		case tensorvalue.Float32:
			keep, set = 0x007fffff_007fffff, 0x3f000000_3f000000
		case tensorvalue.Float16:
			keep, set = 0x03ff_03ff_03ff_03ff, 0x3800_3800_3800_3800
		case tensorvalue.Int32:
			keep = 0xff_000000ff
		case tensorvalue.Int16:
			keep = 0x3fff_3fff_3fff_3fff
		}
		random, raw := rand.NewPCG(uint64(seed), 0), make([]byte, 0, size+8) //nolint:gosec // it must repeat
		for int64(len(raw)) < size {
			raw = binary.LittleEndian.AppendUint64(raw, random.Uint64()&keep|set)
		}
		return tensorvalue.FromBytes(elem, shape, raw[:size])
	})
}

// keepGrid lists the operators to whose results quantizers give the grid of the input.
var keepGrid = []string{
	"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Gather", "GatherElements", "Expand", "Tile",
	"MaxPool", "Resize", "Pad", "DepthToSpace", "SpaceToDepth", "TopK", "ScatterND",
}

// A grid is a scale and a zero point.
type grid struct{ scale, zero float64 }

// weight adds a constant of noise, whose tensor Case.Model puts in place.
func (b *builder) weight(elem tensorvalue.Type, shape []int64) string {
	name := b.name("c")
	b.weights[name] = noise(elem, shape, b.names)
	b.graph.Initializer = append(b.graph.Initializer, &onnxpb.TensorProto{Name: &name, DataType: new(int32(elem)), Dims: shape})
	return name
}

// inputGrid returns the grid of the statement's first input.
func (b *builder) inputGrid() grid {
	if b.template == Network && len(b.words) > 1 {
		if g, ok := b.grids[b.results[b.words[1]]]; ok {
			return g
		}
	}
	return grid{scale, b.dtype.data.zeroPoint()}
}

// resultGrid gives the statement's result a grid as a quantizer would, since a change of grid costs time.
func (b *builder) resultGrid() grid {
	n := b.dtype.data
	levels := math.Ldexp(1, n.elem.Bits())
	switch op := b.words[0]; {
	case slices.Contains(keepGrid, op):
		return b.inputGrid()
	case op == "Softmax" || op == "Sigmoid":
		return grid{1 / levels, 0}
	case op == "Relu" || op == "Clip":
		return grid{6 / (levels - 1), 0}
	}
	return grid{float64(9+b.at%13) / levels, n.zeroPoint() - float64(1+b.at%7)}
}
