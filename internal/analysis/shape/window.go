package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func conv(c *Call) { c.convolve(1, 2) }

func convInteger(c *Call) { c.convolve(1, -1) }

func qLinearConv(c *Call) { c.convolve(3, 8) }

func qLinearConvTranspose(c *Call) { c.convolveTransposed(3, 8) }

func deformConv(c *Call) { c.convolve(1, 3) }

func (c *Call) convolve(weights, bias int) {
	x, w, win, ok := c.convOperands(weights)
	if !ok {
		return
	}
	if want := sym.Mul(w[1], sym.Int(win.Group)); sym.Differ(x[1], want) {
		c.fail("the input has %s channels, but weights of shape %s with group %d take %s", x[1], formatDims(w), win.Group, want)
	}
	c.divide("the output channels", w[0], sym.Int(win.Group))
	c.expect(bias, w[0])
	c.set(0, c.slide(x, w[0], &win)...)
}

// convOperands returns the dims of the input and the weights, of one rank, and the window.
func (c *Call) convOperands(weights int) (x, w []sym.Expr, win ops.Window, ok bool) {
	rank := max(c.in(0).Rank(), c.in(weights).Rank())
	if rank < 0 || (c.Runtime && (!c.in(0).Ranked || !c.in(weights).Ranked)) {
		return nil, nil, win, false
	}
	if rank < 3 {
		c.fail("the input has rank %d, but needs a batch, channels and a spatial dim", rank)
		return nil, nil, win, false
	}
	x, w = c.dims(0, rank), c.dims(weights, rank)
	kernel, _ := sym.Static(w[2:])
	if win, ok = c.window(kernel, rank); !ok {
		if c.Faults == nil && !c.Runtime {
			c.slideBySymbols(x, w)
		}
		return nil, nil, win, false
	}
	if kernel != nil && !slices.Equal(kernel, win.Kernel) && c.Node.Domain() == "" {
		c.failAttribute("kernel_shape is %v, but the weights have shape %s", win.Kernel, formatDims(w))
	}
	return x, w, win, true
}

// slideBySymbols is for a convolution whose kernel is computed, as in a cross-correlation.
func (c *Call) slideBySymbols(x, w []sym.Expr) {
	dims := make([]sym.Expr, len(x))
	dims[0] = x[0]
	win, err := ops.WindowOf(c.Node, slices.Repeat([]int64{1}, len(x)-2))
	if !c.failed(err) && c.Node.Op() != "ConvTranspose" {
		dims[1] = w[0]
		for i := range win.Kernel {
			size := x[i+2]
			if !win.Same() { // a wider kernel acts as a narrower input
				size = sym.Sub(size, sym.Mul(sym.Sub(w[i+2], one), sym.Int(win.Dilations[i])))
			}
			dims[i+2] = c.windowCount(&win, i, size)
		}
	}
	c.set(0, dims...)
}

func (c *Call) window(kernel []int64, rank int) (ops.Window, bool) {
	win, err := ops.WindowOf(c.Node, kernel)
	if c.failed(err) {
		return win, false
	}
	if len(win.Kernel) != rank-2 {
		c.failAttribute("kernel_shape has %d values, but the input has %d spatial dims", len(win.Kernel), rank-2)
		return win, false
	}
	return win, true
}

func (c *Call) slide(x []sym.Expr, channels sym.Expr, win *ops.Window) []sym.Expr {
	dims := lists.With(x, 1, channels)
	for i := range win.Kernel {
		dims[i+2] = c.computed(c.windowCount(win, i, x[i+2]))
	}
	return dims
}

// windowCount returns how many places the window takes along spatial dim i.
func (c *Call) windowCount(win *ops.Window, i int, size sym.Expr) sym.Expr {
	stride := sym.Int(win.Strides[i])
	if win.Same() {
		return sym.CeilDiv(size, stride)
	}
	room := sym.Add(size, sym.Int(win.Begin[i]+win.End[i]-win.Extent(i)))
	if size.IsInt() && sym.Less(room, zero) {
		return c.oversizedWindow(win, i, size)
	}
	if !win.Ceil {
		return sym.Add(sym.FloorDiv(room, stride), one)
	}
	count := sym.Add(sym.CeilDiv(room, stride), one)
	if c.Runtime && c.Node.Opset() < 22 {
		return count
	}
	// No window starts past the input.
	return sym.Min(count, sym.CeilDiv(sym.Add(size, sym.Int(win.Begin[i])), stride))
}

// oversizedWindow handles a window that is wider than the padded input. ONNX
// Runtime refuses such a convolution, but runs such a pool, rounding toward zero.
func (c *Call) oversizedWindow(win *ops.Window, i int, size sym.Expr) sym.Expr {
	n, _ := size.Int()
	count := (n+win.Begin[i]+win.End[i]-win.Extent(i))/win.Strides[i] + 1
	if count < 0 || (len(c.In) > 1 && c.in(1).Rank() > 2) {
		c.fail("a window of %d does not fit spatial dim %d, of size %d", win.Extent(i), i, n)
		return sym.Expr{}
	}
	return sym.Int(count)
}

func convTranspose(c *Call) { c.convolveTransposed(1, 2) }

func (c *Call) convolveTransposed(weights, bias int) {
	x, w, win, ok := c.convOperands(weights)
	if !ok {
		return
	}
	c.agree("the channels of the input and the first dim of the weights", x[1], w[0])
	dims := lists.With(x, 1, sym.Mul(w[1], sym.Int(win.Group)))
	c.expect(bias, dims[1])
	for i := range win.Kernel {
		// The output grows by one stride with each unit of the input.
		size, _, _ := win.Transposed(i, 1)
		if c.Runtime && win.Same() && win.OutputShape == nil { // ONNX adds output_padding, which the kernel takes from the pads
			size = min(win.Extent(i), win.Strides[i]) + win.OutputPadding[i]
		}
		if dims[i+2] = sym.Int(size); win.OutputShape == nil {
			dims[i+2] = c.computed(sym.Add(dims[i+2], sym.Mul(sym.Sub(x[i+2], one), sym.Int(win.Strides[i]))))
		}
	}
	c.set(0, dims...)
}

func pool(c *Call) {
	x, ok := c.atLeast(0, 3)
	if !ok {
		return
	}
	if win, ok := c.window(nil, len(x)); ok {
		dims := c.slide(x, x[1], &win)
		c.set(0, dims...)
		c.set(1, dims...)
	}
}

func globalPool(c *Call) {
	if x, ok := c.atLeast(0, 2); ok {
		c.set(0, slices.Concat(x[:2], slices.Repeat([]sym.Expr{one}, len(x)-2))...)
	}
}

func maxUnpool(c *Call) {
	x, ok := c.atLeast(0, 3)
	if !ok {
		return
	}
	if c.has(2) {
		c.set(0, c.vectorOf(2, len(x))...)
		return
	}
	if win, ok := c.window(nil, len(x)); ok {
		dims := lists.With(x, 1, firstKnown(c.in(1).Dim(1), x[1]))
		for i := range win.Kernel {
			grown := sym.Mul(sym.Sub(x[i+2], one), sym.Int(win.Strides[i]))
			dims[i+2] = c.computed(sym.Add(grown, sym.Int(win.Kernel[i]-win.Begin[i]-win.End[i])))
		}
		c.set(0, dims...)
	}
}

func maxRoiPool(c *Call) {
	c.set(0, append([]sym.Expr{c.dims(1, 2)[0], c.in(0).Dim(1)}, sym.Ints(ops.Ints(c.Node, "pooled_shape"))...)...)
}

func roiAlign(c *Call) {
	regions := c.agree("the numbers of regions and of batch indices", c.dims(1, 2)[0], c.dims(2, 1)[0])
	c.set(0, regions, c.dims(0, 4)[1], c.intAttr("output_height"), c.intAttr("output_width"))
}

func gridSample(c *Call) {
	rank := max(c.in(0).Rank(), c.in(1).Rank())
	if c.Node.Opset() < 20 {
		rank = 4
	}
	if rank < 3 {
		return
	}
	x, grid := c.dims(0, rank), c.dims(1, rank)
	c.agree("the last dim of the grid and the number of spatial dims", grid[rank-1], sym.Int(int64(rank-2)))
	c.set(0, append([]sym.Expr{c.agree("the batch sizes", x[0], grid[0]), x[1]}, grid[1:rank-1]...)...)
}

func col2Im(c *Call) {
	x := c.dims(0, 3)
	if image, ok := c.vector(1); ok {
		block := sym.Product(c.vectorOf(2, len(image))...)
		c.set(0, append([]sym.Expr{x[0], c.divide("the columns", x[1], block)}, image...)...)
	} else if pads := ops.Ints(c.Node, "pads"); len(pads) > 0 {
		c.setRank(0, 2+len(pads)/2)
	} else if steps := max(len(ops.Ints(c.Node, "strides")), len(ops.Ints(c.Node, "dilations"))); steps > 0 {
		c.setRank(0, 2+steps)
	}
}
