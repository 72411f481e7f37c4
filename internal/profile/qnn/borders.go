package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// This file has the forms that the compiler gets wrong at the border of an image.

// spatialDims returns those of an operand, and its channels. They are nil unless it is fixed and has some.
func spatialDims(u *unit.Unit, o unit.Operand) (dims []int64, channels int64) {
	switch shape := o.Shape(); {
	case len(shape) < 3:
		return nil, 0
	case u.ChannelsLast():
		return shape[1 : len(shape)-1], shape[len(shape)-1]
	default:
		return shape[2:], shape[1]
	}
}

// strandsLastColumn matches a linear enlargement by 2, 4 or 8 in which the last column alone begins a new tile of the result.
func strandsLastColumn(g *unit.Graph, u *unit.Unit) bool {
	const tile = 32
	from, _ := spatialDims(u, u.Input(0))
	to, _ := spatialDims(u, u.Output(0))
	r, err := ops.ResizeOf(u.Node, g.Facts, u.Input(0).Rank())
	if err != nil || r.Mode != "linear" || r.Coordinates != "asymmetric" || len(from) != 2 || len(to) != 2 || from[0] < 2 {
		return false
	}
	factor := to[1] % tile
	return slices.Contains([]int64{2, 4, 8}, factor) && to[0] == from[0]*factor && to[1] == from[1]*factor
}

// outreachesFold matches a Conv that keeps the length of one row. The compiler folds that into 8, and lends each only its neighbours.
func outreachesFold(g *unit.Graph, u *unit.Unit) bool {
	const folds = 8
	w, ok := convWindow(u)
	from, channels := spatialDims(u, u.Input(0))
	to, filters := spatialDims(u, u.Output(0))
	last := len(from) - 1
	if !ok || len(from) != len(w.Kernel) || last > 1 || !slices.Equal(from, to) || ops.Product(from[:last]) != 1 || from[last]%folds != 0 ||
		w.Strides[last] != 1 || last == 1 && w.Kernel[0] > 1 || channels*filters == 1 || isDepthwise(g, u) {
		return false
	}
	begin, end := w.Padding(last, from[last])
	return begin == end && begin > from[last]/folds && w.Dilations[last] < from[last]
}

// mispadsPool matches the padded AveragePools that the compiler has no right kernel for.
func mispadsPool(_ *unit.Graph, u *unit.Unit) bool {
	w, err := ops.WindowOf(u.Node, nil)
	dims, channels := spatialDims(u, u.Input(0))
	if err != nil || len(dims) == 0 || len(dims) != len(w.Kernel) {
		return false
	}
	rank := len(dims)
	begin, end := make([]int64, rank), make([]int64, rank)
	for i, size := range dims {
		begin[i], end[i] = w.Padding(i, size)
	}
	plane := max(rank-2, 0) // its first axis
	leads := !ops.AllAre(begin[plane:], 0)
	square := func(sides ...int64) bool {
		return rank > 1 && w.Kernel[plane] == w.Kernel[plane+1] && slices.Contains(sides, w.Kernel[plane])
	}
	by := func(stride int64) bool { return ops.AllAre(w.Strides[plane:], stride) }
	if ops.Int(u.Node, "count_include_pad") != 0 {
		return leads && (by(1) && (rank != 2 || !square(3, 5)) || by(2) && (square(2) || rank == 3 && square(3)) || by(4) && rank > 1)
	}
	// The compiler moves columns into the channels where that saves enough.
	const fewChannels, worthMoving = 32, 2048
	thin := channels < fewChannels && channels*ops.Product(dims) >= worthMoving
	switch {
	case rank == 3:
		return begin[0] > 0 && !leads
	case !leads:
		return !ops.AllAre(end, 0) && (by(1) || rank == 2 && w.Overhangs(dims) && (by(4) || by(2) && thin))
	case rank == 1:
		return false
	}
	return by(1) && (thin || begin[1]+end[1] == 0) || by(2) && (square(2) || thin && w.Kernel[1]%2 == 0)
}

// poolsNarrowImage matches an AveragePool without strides whose result is tall, and one tile wide.
func poolsNarrowImage(_ *unit.Graph, u *unit.Unit) bool {
	const tile, tall = 8, 13
	w, err := ops.WindowOf(u.Node, nil)
	to, _ := spatialDims(u, u.Output(0))
	if err != nil || len(to) != 2 || len(w.Kernel) != 2 || !ops.AllAre(w.Strides, 1) || ops.AllAre(w.Kernel, 3) || ops.AllAre(w.Kernel, 5) {
		return false
	}
	return w.Kernel[1] > 1 && to[0] >= tall && to[1] > 1 && to[1] <= tile
}

func enlargesTwoOrFourfold(_ *unit.Graph, u *unit.Unit) bool {
	from, _ := spatialDims(u, u.Input(0))
	to, _ := spatialDims(u, u.Output(0))
	return len(from) == 2 && slices.EqualFunc(from, to, func(a, b int64) bool { return b == 2*a || b == 4*a })
}

// slicesIntoPadding matches a Slice of a Pad that starts where the data does, and ends behind it:
// along the width of an image that changes layout for a window to slide over it, or as a Pad that is wrong by itself.
func slicesIntoPadding(g *unit.Graph, u *unit.Unit) bool {
	source := g.Of(u.Input(0).Value.Producer())
	if !source.Is("Pad") {
		return false
	}
	data, padded, kept := source.Input(0).Shape(), u.Input(0).Shape(), u.Output(0).Shape()
	pad, errPad := ops.PadOf(source.Node, g.Facts, len(data))
	slice, errSlice := ops.SliceOf(u.Node, g.Facts, len(data))
	if errPad != nil || errSlice != nil || pad.Mode != "constant" || len(data) < 2 || len(kept) != len(data) || len(padded) != len(data) || slices.Equal(kept, padded) {
		return false
	}
	behind := make([]int64, len(data))
	for axis, r := range slice.Ranges(padded) {
		if r.Start != pad.Begin[axis] || r.Step != 1 {
			return false
		}
		behind[axis] = max(kept[axis]-data[axis], 0)
	}
	if reader := imageReader(g, u); reader != nil {
		w, _ := convWindow(reader)
		slides := reader.Node.Op() != "Conv" || !ops.AllAre(w.Kernel, 1)
		return slides && len(data) == 4 && behind[3] > 0 && reader != g.Reader(result(u))
	}
	return !u.Quantized() && staysInTile(data, behind)
}

// imageReader returns the Conv or pool that alone reads a unit's result, after a change of layout or none.
func imageReader(g *unit.Graph, u *unit.Unit) *unit.Unit {
	reader := g.Reader(result(u))
	if reader.Is("Transpose") {
		reader = g.Reader(result(reader))
	}
	if reader == nil || !slices.Contains([]string{"Conv", "MaxPool", "AveragePool"}, reader.Node.Op()) {
		return nil
	}
	return reader
}

// staysInTile reports whether rows grow within their last tile, which the compiler then leaves as it is, while there are more of them too.
func staysInTile(data, behind []int64) bool {
	const tile, packed = 32, 4
	last := len(data) - 1
	if last < 1 || last > 3 || data[last] <= packed || ops.Product(data[:last]) == 1 {
		return false
	}
	used := data[last] % tile
	return behind[last] > 0 && used > 0 && used+behind[last] < tile && slices.Max(behind[max(last-2, 0):last]) > 0
}

func padsWithinTile(g *unit.Graph, u *unit.Unit) bool {
	data := u.Input(0).Shape()
	pad, err := ops.PadOf(u.Node, g.Facts, len(data))
	reader := imageReader(g, u)
	return err == nil && staysInTile(data, pad.End) && pad.Begin[len(data)-1] == 0 && (reader == nil || reader != g.Reader(result(u)))
}

// readsUnfilledPad matches a quantized Conv after a Pad at the end alone of its rows, with the change of layout between them.
// The compiler then stores integers of 0 there.
func readsUnfilledPad(g *unit.Graph, conv *unit.Unit) bool {
	const tile, fewest = 32, 6
	moved := g.Of(conv.Input(0).Value.Producer())
	if !moved.Is("Transpose") {
		return false
	}
	source := g.Of(moved.Input(0).Value.Producer())
	if !source.Is("Pad") || !source.Quantized() || source.Input(0).Quantizer == nil {
		return false
	}
	data := source.Input(0).Shape()
	pad, err := ops.PadOf(source.Node, g.Facts, len(data))
	return err == nil && pad.Mode == "constant" && len(data) == 4 && data[1] >= fewest && data[3]%tile != 0 && pad.Begin[3] == 0 && pad.End[3] > 0 &&
		slices.ContainsFunc(g.Numbers(source.Input(0).Quantizer.Input(2)), func(zero float64) bool { return zero != 0 })
}

// resizesByFraction reports whether an axis is not enlarged by a whole number.
func resizesByFraction(_ *unit.Graph, u *unit.Unit) bool {
	from, to := u.Input(0).Shape(), u.Output(0).Shape()
	return len(from) == len(to) && !slices.EqualFunc(from, to, func(a, b int64) bool { return a == 0 || b%a == 0 })
}

// padsBelowZeroPoint matches a Pad that leaves its value to a zero point below 0.
func padsBelowZeroPoint(g *unit.Graph, u *unit.Unit) bool {
	dq := u.Input(0).Quantizer
	return dq != nil && u.Node.Input(2) == nil && slices.ContainsFunc(g.Numbers(dq.Input(2)), func(zero float64) bool { return zero < 0 })
}
