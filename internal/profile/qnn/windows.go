package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

func firstSpatial(u *unit.Unit) int {
	if u.ChannelsLast() {
		return 1
	}
	return 2
}

// anyCeilAxis reports whether a pool has ceil_mode and an axis that passes the test.
// The span is how far the window can move within the padded input.
func anyCeilAxis(u *unit.Unit, test func(span, stride, outputs int64) bool) bool {
	w, err := ops.WindowOf(u.Node, nil)
	in, out, first := u.Input(0).Shape(), u.Output(0).Shape(), firstSpatial(u)
	if err != nil || ops.Int(u.Node, "ceil_mode") == 0 || len(in) != len(w.Kernel)+2 || len(out) != len(in) {
		return false
	}
	for i := range w.Kernel {
		begin, end := w.Padding(i, in[first+i])
		if test(in[first+i]+begin+end-w.Extent(i), w.Strides[i], out[first+i]) {
			return true
		}
	}
	return false
}

// lastWindow catches the window that ONNX leaves out and the provider counts.
func lastWindow(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if anyCeilAxis(u, func(span, stride, outputs int64) bool { return (span+stride-1)/stride+1 != outputs }) {
		return reason.New(reason.Attribute, nil, "ceil_mode is 1, and the last window would start in the padding").
			WithRemedy("set ceil_mode to 0, which gives the same result")
	}
	return nil
}

// padsDepthwiseOutput reports whether a ConvTranspose of single channels pads its output, by attribute or by size.
func padsDepthwiseOutput(_ *unit.Graph, u *unit.Unit) bool {
	weights, group := u.Input(1).Shape(), ops.Int(u.Node, "group")
	if group < 2 || len(weights) < 3 || weights[0] != group || weights[1] != 1 {
		return false
	}
	_, unreached := unreachedAxes(u)
	return !ops.AllAre(ops.Ints(u.Node, "output_padding"), 0) || slices.Contains(unreached, true)
}

func convWindow(u *unit.Unit) (w ops.Window, ok bool) {
	weights := u.Input(1).Shape()
	if len(weights) < 3 {
		return w, false
	}
	w, err := ops.WindowOf(u.Node, weights[2:])
	return w, err == nil
}

func isDepthwise(_ *unit.Graph, u *unit.Unit) bool {
	w, ok := convWindow(u)
	return ok && w.Group > 1 && u.Input(1).Shape()[0] == w.Group && u.Input(1).Shape()[1] == 1
}

// stridesDilation leaves out the one such form that a depthwise Conv has a kernel for.
func stridesDilation(g *unit.Graph, u *unit.Unit) bool {
	w, ok := convWindow(u)
	special := slices.Equal(w.Kernel, []int64{3, 3}) && ops.AllAre(w.Strides, 2) && ops.AllAre(w.Dilations, 2) && ops.IsDequantized(u.Node.Input(0)) && isDepthwise(g, u)
	return ok && w.StridesDilation() && !special
}

func hasLongStrides(_ *unit.Graph, u *unit.Unit) bool {
	w, ok := convWindow(u)
	out := u.Output(0).Shape()
	return ok && len(out) > 0 && slices.Max(w.Strides) >= 4 && ops.Product(out[1:]) > u.Input(1).Shape()[0] && (!ops.AllAre(w.Kernel, 3) || !ops.AllAre(w.Strides, 4))
}

func halvesOneAxis(_ *unit.Graph, u *unit.Unit) bool {
	w, ok := convWindow(u)
	return ok && w.Group > 32 && len(w.Kernel) < 3 && ops.AllAre(w.Kernel, 1) && ops.Product(w.Strides) == 2
}

// halvesByOblong leaves out what compiles: a few channels in 16 bits, and 3 taps or more each way in 8.
func halvesByOblong(_ *unit.Graph, u *unit.Unit) bool {
	w, ok := convWindow(u)
	if !ok || !slices.Equal(w.Strides, []int64{2, 2}) || w.Kernel[0] == w.Kernel[1] {
		return false
	} else if u.Input(0).Elem.Bits() == 16 {
		return w.Group > 5
	}
	return slices.Min(w.Kernel) < 3
}

// padsBeyondKernel looks at the last two axes of a Conv. One with a single tap is a product, and is right.
func padsBeyondKernel(_ *unit.Graph, u *unit.Unit) bool {
	w, ok := convWindow(u)
	if !ok || ops.IsDequantized(u.Node.Input(0)) || ops.AllAre(w.Kernel, 1) || !ops.AllAre(w.Strides, 1) || !ops.AllAre(w.Dilations, 1) {
		return false
	}
	return slices.ContainsFunc(ops.Span(max(len(w.Kernel)-2, 0), len(w.Kernel)), func(i int) bool { return w.Begin[i] >= w.Kernel[i] })
}

// padsTiledOutput reports whether a ConvTranspose that the compiler takes for a mere tiling has columns beyond its tiles.
func padsTiledOutput(_ *unit.Graph, u *unit.Unit) bool {
	w, unreached := unreachedAxes(u)
	if len(unreached) == 0 || !unreached[len(unreached)-1] || !slices.Equal(w.Kernel, w.Strides) {
		return false
	}
	tiles := [][]int64{{2}, {4}, {1, 2}, {1, 4}, {3, 3}, {4, 4}, {2, 2, 2}}
	return slices.ContainsFunc(tiles, func(tile []int64) bool { return slices.Equal(tile, w.Kernel) })
}

// noShrinking follows ONNX's inference, which stops at such an axis and leaves a shape of too low a rank.
func noShrinking(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	sizes, in, first := ops.Ints(u.Node, "output_shape"), u.Input(0).Shape(), firstSpatial(u)
	for i, size := range sizes {
		if len(in) == len(sizes)+2 && size < in[first+i] {
			return reason.New(reason.InferenceGap, nil, "output_shape is below the size of the input, for which the runtime infers a wrong rank").
				WithRemedy("state the pads")
		}
	}
	return nil
}

// outgrowsKernel reports whether a ConvTranspose is compiled for another size than ONNX Runtime's kernel gives.
func outgrowsKernel(_ *unit.Graph, u *unit.Unit) bool {
	w, _ := unreachedAxes(u)
	if !w.Same() || w.OutputShape != nil {
		return false
	}
	for i := range w.Kernel {
		if w.OutputPadding[i] > max(w.Strides[i]-w.Extent(i), 0) {
			return true
		}
	}
	return false
}

// unreachedAxes tells for each spatial axis of a ConvTranspose whether its output ends beyond the reach of its kernel.
func unreachedAxes(u *unit.Unit) (w ops.Window, unreached []bool) {
	in, weights, first := u.Input(0).Shape(), u.Input(1).Shape(), firstSpatial(u)
	if len(weights) < 3 || len(in) != len(weights) {
		return w, nil
	}
	w, err := ops.WindowOf(u.Node, weights[2:])
	for i := 0; err == nil && i < min(len(w.Kernel), len(in)-2); i++ {
		output, begin, _ := w.Transposed(i, in[first+i])
		unreached = append(unreached, begin+output > (in[first+i]-1)*w.Strides[i]+w.Extent(i))
	}
	return w, unreached
}
