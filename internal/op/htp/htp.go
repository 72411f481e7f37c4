// Package htp tells which means in floats Qualcomm's compiler has no quick form of. The cost model prices them, and fit rewrites them.
package htp

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A Trouble is why an AveragePool goes pixel by pixel.
type Trouble string

// The troubles.
const (
	UnevenBorder Trouble = "uneven"     // the windows at the border have fewer elements
	OddStrides   Trouble = "odd-stride" // they do not divide a tile, or leave gaps between the windows
)

// PoolTrouble returns that of an AveragePool on these spatial sizes, if any. Tiled says that its
// input comes in the layout of a Conv's result. On a small image, the trouble is not certain.
func PoolTrouble(n *graph.Node, w ops.Window, sizes []int64, tiled bool) (t Trouble, certain bool) {
	if n.Op() != "AveragePool" || len(sizes) != len(w.Kernel) || len(sizes) == 0 || len(sizes) > 2 || slices.Equal(sizes, w.Kernel) {
		return "", false
	}
	pixels := ops.Product(sizes)
	uneven := len(sizes) == 2 && ops.Int(n, "count_include_pad") == 0 && w.Overhangs(sizes)
	if before, _ := w.Padding(0, sizes[0]); uneven && (!tiled || before > 0 && w.Strides[0] > 1) {
		return UnevenBorder, pixels > 16*16
	}
	for i, stride := range w.Strides {
		switch {
		case len(sizes) == 1 && stride > 2:
			return OddStrides, pixels > 64
		case stride > 3 && stride > w.Kernel[i]+1:
			return OddStrides, pixels > 16*16
		case stride&(stride-1) != 0:
			return OddStrides, pixels > 32*32
		}
	}
	return "", false
}

// FewestChannels is where the time of a slow mean starts to grow.
const FewestChannels = 416

// IsSlowMean tells of a pool or a ReduceMean that gives one mean of so many rows for each channel.
func IsSlowMean(n *graph.Node, rows, channels float64) bool {
	const mostChannels, mostElements, mostReduced = 1024, 4700, 5
	return rows >= 2 && channels > FewestChannels && channels <= mostChannels && rows*channels <= mostElements && (rows <= mostReduced || !n.Is("ReduceMean"))
}
