package cure

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
)

// A matrix unit pays for each tap of a kernel and each batch of channels, however few of those there are.
// The rewrites here have fewer taps on more channels.
const channelBatch = 32

var (
	errQuantizedSum = errors.New("the parts of a quantized sum have no scale")
	// errMiscompiled is for forms that are right on the CPU. Most have a Slice beside some padding.
	errMiscompiled = errors.New("the NPU's compiler would get the result wrong")
)

// A convolution is a Conv of fixed sizes, whose weights are stored as floats, or as integers with a scale for all or for each filter.
type convolution struct {
	site
	ops.Window
	channels int64 // of one group
	from, to []int64
	stored   *graph.Value
	zeros    []float64 // of quantized weights
}

func (s site) convolution() (c convolution, err error) {
	c = convolution{site: s, stored: s.In(1)}
	if c.Window, c.from, err = s.fixedWindow(); err != nil {
		return c, err
	}
	c.channels, _ = s.Size(s.In(1), 1)
	if c.to, _ = s.Sizes(s.Node.Output(0), 2); c.channels == 0 || len(c.to) != len(c.from) {
		return c, ErrNotFixed
	}
	if dq := s.In(1).Producer(); ops.IsDequantize(dq) {
		axis, _ := quant.Axis(dq, s.Rank())
		c.zeros = knownNumbers(s.Editor, dq.Input(2))
		if quant.BlockSize(dq) == 0 && (axis == 0 || isSingle(s.Editor, dq.Input(1))) && (c.zeros != nil || dq.Input(2) == nil) {
			c.stored = dq.Input(0)
		}
	}
	return c, unless(c.stored.Constant() != nil, "its weights are not stored in the model")
}

// weights reads the stored ones as the node does, after a change that keeps the filters.
func (c convolution) weights(changed *graph.Value) *graph.Value {
	if dq := c.In(1).Producer(); c.stored != c.In(1) {
		return c.With(dq.Attrs()...).Op(query.OpName(dq), changed, dq.Input(1), dq.Input(2))
	}
	return changed
}

// storedZeros adds stored weights that stand for 0. The first of their dims is the filters.
func (c convolution) storedZeros(dims ...int64) *graph.Value {
	each := ops.Product(dims[1:])
	return c.Table(c.Editor.Elem(c.stored), dims, func(i int64) float64 {
		if len(c.zeros) == 0 {
			return 0
		}
		return c.zeros[i/each%int64(len(c.zeros))]
	})
}

// rearranged gives weights of other channels and taps. Source names the channel and tap that each was; a tap outside the kernel gives 0.
func (c convolution) rearranged(channels, height, width int64, source func(channel, y, x int64) (int64, int64, int64)) *graph.Value {
	filters, _ := c.Size(c.stored, 0)
	count := c.channels * c.Kernel[0] * c.Kernel[1]
	picks := make([]int64, channels*height*width)
	for i := range int64(len(picks)) {
		channel, y, x := source(i/width/height, i/width%height, i%width)
		if picks[i] = (channel*c.Kernel[0]+y)*c.Kernel[1] + x; placeWithin(y, c.Kernel[0]) == nowhere || placeWithin(x, c.Kernel[1]) == nowhere {
			picks[i] = count
		}
	}
	rows := settled(c.Editor, c.Concat(1, c.shaped(c.stored, []int64{filters, count}), c.storedZeros(filters, 1)))
	return c.weights(c.shaped(settled(c.Editor, c.OnAxis(1).Op("Gather", rows, c.Ints(picks...))), []int64{filters, channels, height, width}))
}

// slid adds a Conv with as many results as the node has, whose first window begins so far before x. That is never negative.
func (c convolution) slid(x, weights, bias *graph.Value, before, strides, dilations []int64) *graph.Value {
	kernel, _ := c.Sizes(weights, 2)
	end := make([]int64, len(kernel))
	for i, taps := range kernel {
		size, _ := c.Size(x, 2+i)
		after := (c.to[i]-1)*strides[i] + (taps-1)*dilations[i] + 1 - before[i] - size
		if after <= -strides[i] {
			x = c.Cut(x, 2+i, 0, size+after)
		}
		end[i] = max(after, 0)
	}
	return c.With(graph.IntsAttr("kernel_shape", kernel...), graph.IntsAttr("strides", strides...), graph.IntsAttr("dilations", dilations...),
		graph.IntsAttr("pads", slices.Concat(before, end)...), graph.IntAttr("group", c.Group)).Op("Conv", x, weights, bias)
}

// LiveTaps returns the stretch of a kernel's taps along one axis that ever meet an input of that size, and not only its padding.
func LiveTaps(w ops.Window, axis int, size int64) (first, end int64) {
	before, _ := w.Padding(axis, size)
	step, travel := w.Dilations[axis], (w.Output(axis, size)-1)*w.Strides[axis]
	return max(before-travel+step-1, 0) / step, min((size-1+before)/step+1, w.Kernel[axis])
}

func trimKernel(s site) error {
	c, err := s.convolution()
	if err != nil {
		return err
	}
	kept, before, dilations := c.stored, slices.Clone(c.Begin), slices.Clone(c.Dilations)
	for i, size := range c.from {
		first, end := LiveTaps(c.Window, i, size)
		if first >= end || first*c.Dilations[i] >= c.Begin[i]+size {
			return nil
		} else if end-first < c.Kernel[i] {
			kept, before[i] = settled(s.Editor, s.Cut(kept, 2+i, first, end)), before[i]-first*c.Dilations[i]
		}
		if end-first == 1 {
			dilations[i] = 1
		}
		if before[i] < 0 || before[i] > (end-first-1)*dilations[i] {
			return errMiscompiled
		}
	}
	if kept == c.stored {
		return nil
	} else if len(c.from) == 2 && c.from[0] == 1 && dilations[1] > 1 { // as it does a dilated kernel of one row, on some widths
		return errMiscompiled
	} else if !c.hasFiniteWeights() {
		return errors.New("its weights are not finite")
	}
	return s.Replace(c.slid(s.In(0), c.weights(kept), s.In(2), before, c.Strides, dilations))
}

// hasFiniteWeights reads them, however many they are.
func (c convolution) hasFiniteWeights() bool {
	if c.stored != c.In(1) {
		return c.boundsOf(c.In(1)).finite()
	}
	t, finite := c.stored.Constant(), true
	err := tensors.InPieces(t, t.Type(), func(numbers []float64) {
		finite = finite && !slices.ContainsFunc(numbers, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	})
	return finite && err == nil
}

// convByChannels makes what the chip must hold for one result small enough, where a dilated window reaches far.
func convByChannels(s site) error {
	const most = 8 * channelBatch
	c, err := s.convolution()
	if err != nil || c.Group != 1 || c.channels <= most {
		return err
	} else if c.stored != s.In(1) || ops.IsDequantized(s.In(0)) {
		return errQuantizedSum
	}
	var sum *graph.Value
	for first, bias := int64(0), s.In(2); first < c.channels; first, bias = first+most, nil {
		end := min(first+most, c.channels)
		sum = s.Chain("Add", sum, s.Like(s.Node, s.Cut(s.In(0), 1, first, end), settled(s.Editor, s.Cut(c.stored, 1, first, end)), bias))
	}
	return s.Replace(sum)
}

// plainImage decodes a 2-D convolution of one group, without dilation. Its stride is 0 if it is another, or has two strides.
func (s site) plainImage() (c convolution, stride int64, err error) {
	const mostTaps = 1 << 16 // of all channels
	if c, err = s.convolution(); err != nil || len(c.from) != 2 || c.Group != 1 || !ops.AllAre(c.Dilations, 1) || c.Strides[0] != c.Strides[1] {
		return c, 0, err
	} else if c.channels*ops.Product(c.Kernel)*ops.Product(c.Strides) > mostTaps {
		return c, 0, errTooLarge
	}
	return c, c.Strides[0], nil
}

// A blockRun is some taps along one axis of an image that is cut into blocks, and the places within a block that they read.
type blockRun struct{ first, taps, low, high int64 }

// blockRuns covers the kernel along an axis, counted from the block in which a window of no padding begins. With zeros, one run does.
func (c convolution) blockRuns(axis int, zeros bool) (runs []blockRun) {
	stride, start := c.Strides[axis], -c.Begin[axis]
	for block := -((stride - 1 - start) / stride); block*stride < start+c.Kernel[axis]; block++ {
		next := blockRun{block, 1, max(start-block*stride, 0), min(start+c.Kernel[axis]-block*stride, stride)}
		if zeros {
			next.low, next.high = 0, stride
		}
		if last := len(runs) - 1; last >= 0 && runs[last].low == next.low && runs[last].high == next.high {
			runs[last].taps++
		} else {
			runs = append(runs, next)
		}
	}
	return runs
}

// convOnBlocks moves each block of stride by stride pixels into the channels. A window covers some
// blocks in part: their other weights are zeros, or else those blocks get convolutions of their own.
func convOnBlocks(zeros bool) rewrite {
	return func(s site) error {
		c, stride, err := s.plainImage()
		if stride < 2 || c.from[0]%stride != 0 || c.from[1]%stride != 0 || min(c.from[0], c.from[1]) < slices.Max(c.Kernel)+stride {
			return err
		} else if !zeros && ops.IsDequantized(s.In(0)) {
			return errQuantizedSum
		} else if slices.ContainsFunc(slices.Concat(c.blockRuns(0, zeros), c.blockRuns(1, zeros)), func(r blockRun) bool { return r.first > 0 }) {
			return errMiscompiled
		}
		blocks := s.With(graph.IntAttr("blocksize", stride)).Op("SpaceToDepth", s.In(0))
		var sum *graph.Value
		bias := s.In(2)
		for _, rows := range c.blockRuns(0, zeros) {
			for _, columns := range c.blockRuns(1, zeros) {
				sum, bias = s.Chain("Add", sum, c.onBlocks(blocks, bias, rows, columns)), nil
			}
		}
		return s.Replace(sum)
	}
}

func (c convolution) onBlocks(blocks, bias *graph.Value, rows, columns blockRun) *graph.Value {
	stride, height, width := c.Strides[0], rows.high-rows.low, columns.high-columns.low
	if width < stride {
		var parts []*graph.Value
		for row := rows.low; row < rows.high; row++ {
			parts = append(parts, c.Cut(blocks, 1, (row*stride+columns.low)*c.channels, (row*stride+columns.high)*c.channels))
		}
		blocks = c.joined(parts)
	} else if height < stride {
		blocks = c.Cut(blocks, 1, rows.low*stride*c.channels, rows.high*stride*c.channels)
	}
	weights := c.rearranged(height*width*c.channels, rows.taps, columns.taps, func(channel, y, x int64) (int64, int64, int64) {
		place := channel / c.channels
		return channel % c.channels, (rows.first+y)*stride + rows.low + place/width + c.Begin[0], (columns.first+x)*stride + columns.low + place%width + c.Begin[1]
	})
	return c.slid(blocks, weights, bias, []int64{-rows.first, -columns.first}, []int64{1, 1}, []int64{1, 1})
}

func (c convolution) joined(parts []*graph.Value) *graph.Value {
	if len(parts) == 1 {
		return parts[0]
	}
	return c.Concat(1, parts...)
}

// stackTaps lays shifted copies of the image into the channels, so that a dilated kernel with a part of the taps reads them all.
func stackTaps(s site) error {
	c, stride, err := s.plainImage()
	if stride != 1 {
		return err
	}
	down, across := c.bestStack()
	if down*across == 1 {
		return nil
	}
	for axis, copies := range []int64{down, across} {
		// No copy may begin with the image, and end in its padding.
		if pad := c.Begin[axis]; pad != c.End[axis] || pad < copies && 2*pad >= copies {
			return errMiscompiled
		}
	}
	x := s.In(0)
	if pads := slices.Concat([]int64{0, 0}, c.Begin, []int64{0, 0}, c.End); !ops.AllAre(pads, 0) {
		x = s.padWithZeros(x, pads)
	}
	for axis, copies := range []int64{down, across} {
		size, _ := s.Size(x, 2+axis)
		var parts []*graph.Value
		for shift := int64(0); shift < copies && copies > 1; shift++ {
			parts = append(parts, s.Cut(x, 2+axis, shift, size-copies+1+shift))
		}
		if parts != nil {
			x = c.joined(parts)
		}
	}
	height, width := c.Kernel[0]/down, c.Kernel[1]/across
	weights := c.rearranged(down*across*c.channels, height, width, func(channel, y, x int64) (int64, int64, int64) {
		shift := channel / c.channels
		return channel % c.channels, y*down + shift%down, x*across + shift/down
	})
	return s.Replace(c.slid(x, weights, s.In(2), []int64{0, 0}, c.Strides, []int64{min(down, 1+(height-1)*down), min(across, 1+(width-1)*across)}))
}

// bestStack returns how many shifts along each axis leave the least work. Each divides the kernel, so no weight is made up.
func (c convolution) bestStack() (down, across int64) {
	const perCopy = 2 // taps' worth of work
	least := int64(math.MaxInt64)
	for rows := int64(1); rows <= c.Kernel[0]; rows++ {
		for columns := int64(1); columns <= c.Kernel[1]; columns++ {
			batches := (rows*columns*c.channels + channelBatch - 1) / channelBatch
			work := c.Kernel[0]/rows*(c.Kernel[1]/columns)*batches + perCopy*(rows+columns)*batches
			if c.Kernel[0]%rows == 0 && c.Kernel[1]%columns == 0 && work < least {
				least, down, across = work, rows, columns
			}
		}
	}
	return down, across
}
