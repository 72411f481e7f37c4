package cure

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func poolCures() []*Cure {
	pad := operator("pad-for-ceil-mode", "replace a pool's ceil_mode by padding at the end", "AveragePool MaxPool", padForCeilMode,
		"average-pool-ceil", reason.Attribute)
	pad.Suits = func(n *graph.Node) bool { return slices.Contains(pad.Ops, n.Op()) && n.Attr("ceil_mode").Int() != 0 }
	return []*Cure{
		pad,
		operator("pool-by-planes", "write a 3-D pool as two 2-D pools", "MaxPool AveragePool", poolByPlanes, reason.Rank),
		operator("pool-by-slices", "compute a pool, and the indices of its maxima, from one slice for each place in the window",
			"MaxPool AveragePool", poolBySlices, lacking(reason.Attribute, reason.Arity, reason.Rank, "average-pool-ceil")...),
		operator("norm-pool-as-average", "write an LpPool as an AveragePool of powers", "LpPool", normPoolAsAverage, lacking()...),
		operator("global-pool-as-reduce", "write a global pool as a reduction", "GlobalAveragePool GlobalMaxPool", globalPoolAsReduce,
			lacking(reason.Rank)...),
		operator("unpool-as-scatter", "write a MaxUnpool as a ScatterND into zeros", "MaxUnpool", unpoolAsScatter, lacking()...),
	}
}

var errAutoPad = errors.New("runtimes disagree on its automatic padding")

func padForCeilMode(s site) error {
	w, err := ops.WindowOf(s.Node, nil)
	if err != nil || !w.Ceil {
		return err
	}
	if w.Same() && ops.Product(w.Dilations) > 1 {
		return errAutoPad
	}
	for i, kernel := range w.Kernel {
		if size, fixed := s.Size(s.In(0), 2+i); fixed && !w.Same() && (w.Output(i, size)-1)*w.Strides[i]+w.Extent(i)-size-w.Begin[i] >= kernel {
			return errors.New("its padding would be as wide as its kernel, which runtimes refuse")
		}
	}
	return opset.CeilMode(s.Site)
}

// fixedWindow decodes a pool or a Conv whose spatial dims are fixed, and states its padding.
func (s site) fixedWindow() (w ops.Window, dims []int64, err error) {
	kernel, _ := s.Sizes(s.In(1), 2)
	if w, err = ops.WindowOf(s.Node, kernel); err != nil {
		return w, nil, err
	}
	dims, fixed := s.Sizes(s.In(0), 2)
	if !fixed || len(dims) != len(w.Kernel) {
		return w, nil, ErrNotFixed
	}
	begin, end := make([]int64, len(dims)), make([]int64, len(dims))
	for i, size := range dims {
		if begin[i], end[i] = w.Padding(i, size); w.Output(i, size) < 1 || begin[i] < 0 || end[i] < 0 {
			return w, nil, errors.New("its window does not fit its input")
		}
		// ONNX Runtime pads as if there were no dilation, and also by less than nothing.
		if w.Same() && (w.Extent(i) != w.Kernel[i] || size-(w.Output(i, size)-1)*w.Strides[i]-w.Kernel[i] > 1) {
			return w, nil, errAutoPad
		}
	}
	w.Ceil, w.Begin, w.End, w.AutoPad = w.Ceil && !w.Same(), begin, end, ops.NotSet
	return w, dims, nil
}

// poolByPlanes pools each plane, and then across the planes. Maxima and means both separate so.
func poolByPlanes(s site) error {
	if s.Rank() != 5 || s.Wants(1) {
		return nil
	}
	w, dims, err := s.fixedWindow()
	channels, fixed := s.Size(s.In(0), 1)
	if err != nil || !fixed {
		return cmp.Or(err, ErrNotFixed)
	}
	pool := func(x *graph.Value, kernel, strides, dilations, pads []int64) *graph.Value {
		if ops.Product(kernel) == 1 && ops.Product(strides) == 1 {
			return x
		}
		b := s.Except("auto_pad", "dilations", "storage_order").With(graph.IntsAttr("kernel_shape", kernel...),
			graph.IntsAttr("strides", strides...), graph.IntsAttr("pads", pads...))
		if ops.Product(dilations) > 1 {
			b = b.With(graph.IntsAttr("dilations", dilations...))
		}
		return b.Op(s.Node.Op(), x)
	}
	depth, height, width := w.Output(0, dims[0]), w.Output(1, dims[1]), w.Output(2, dims[2])
	y := pool(s.Reshape(s.In(0), 0, channels*dims[0], dims[1], dims[2]), w.Kernel[1:], w.Strides[1:], w.Dilations[1:], slices.Concat(w.Begin[1:], w.End[1:]))
	if w.Kernel[0] > 1 || w.Strides[0] > 1 {
		y = pool(s.Reshape(y, 0, channels, dims[0], height*width),
			[]int64{w.Kernel[0], 1}, []int64{w.Strides[0], 1}, []int64{w.Dilations[0], 1}, []int64{w.Begin[0], 0, w.End[0], 0})
	}
	return s.Replace(s.Reshape(y, 0, channels, depth, height, width))
}

// A poolAxis lists what the windows along one axis read.
type poolAxis struct {
	axis int
	// reads[k][j] is the index that place k of window j reads. A place in the padding
	// reads the window's nearest element again, which changes no maximum.
	reads [][]int64
	// shares lists the elements of each window, with their shares of the mean.
	shares [][]eval.Tap
}

func (s site) poolAxis(w ops.Window, i int, size int64) (poolAxis, error) {
	count := w.Output(i, size)
	if w.Kernel[i] > maxTaps || count > maxTable/maxTaps {
		return poolAxis{}, errTooLarge
	}
	p := poolAxis{axis: 2 + i, reads: make([][]int64, w.Kernel[i]), shares: make([][]eval.Tap, count)}
	for j := range count {
		start, step := j*w.Strides[i]-w.Begin[i], w.Dilations[i]
		below := func(limit int64) int64 { return min(max(limit-start+step-1, 0)/step, w.Kernel[i]) }
		first, end := below(0), below(size)
		if first == end {
			return p, errors.New("one of its windows holds only padding")
		}
		divisor := end - first
		if s.Int("count_include_pad") != 0 {
			divisor = below(size + w.End[i])
		}
		for k := range w.Kernel[i] {
			p.reads[k] = append(p.reads[k], start+min(max(k, first), end-1)*step)
			if first <= k && k < end {
				p.shares[j] = append(p.shares[j], eval.Tap{Index: start + k*step, Weight: 1 / float64(divisor)})
			}
		}
	}
	return p, nil
}

func poolBySlices(s site) error {
	w, dims, err := s.fixedWindow()
	if err != nil {
		return err
	}
	axes := make([]poolAxis, len(dims))
	for i, size := range dims {
		if axes[i], err = s.poolAxis(w, i, size); err != nil {
			return err
		}
	}
	if s.Wants(1) {
		return s.maxWithIndices(axes, dims)
	}
	y := s.In(0)
	for _, p := range slices.Backward(axes) {
		if s.Node.Is("AveragePool") {
			y = s.weighed(y, p.axis, p.shares)
		} else {
			y, _ = s.maxAlong(y, nil, p)
		}
	}
	return s.Replace(y)
}

// maxWithIndices takes the last axis first, so that of equal maxima the first in row-major order wins. It works on
// a list of planes: a runtime cannot push its Transposes into that, and QNN's compiler fails where it does.
func (s site) maxWithIndices(axes []poolAxis, dims []int64) error {
	result, fixed := s.Sizes(s.Node.Output(0), 0)
	if !fixed {
		return ErrNotFixed
	}
	planes, area := ops.Product(result[:2]), ops.Product(dims)
	if max(planes, area) > maxTable || planes*area > math.MaxInt32 {
		return errTooLarge
	}
	y := s.Reshape(s.In(0), append([]int64{planes}, dims...)...)
	indices := s.Table(tensorvalue.Int32, append([]int64{1}, dims...), func(i int64) float64 { return float64(s.storedAt(i, dims)) })
	for _, p := range slices.Backward(axes) {
		p.axis--
		y, indices = s.maxAlong(y, indices, p)
	}
	starts := s.Table(tensorvalue.Int32, column(planes, len(dims)), func(i int64) float64 { return float64(i * area) })
	return s.Replace(s.Reshape(y, result...), s.Cast(s.Reshape(s.Op("Add", indices, starts), result...), tensorvalue.Int64))
}

// storedAt returns the index that a MaxPool reports for element i of a plane.
func (s site) storedAt(i int64, dims []int64) (index int64) {
	if s.Int("storage_order") == 0 {
		return i
	}
	for _, size := range slices.Backward(dims) {
		index, i = index*size+i%size, i/size
	}
	return index
}

// maxAlong carries the indices along, unless they are nil.
func (s site) maxAlong(x, indices *graph.Value, p poolAxis) (best, at *graph.Value) {
	for k, reads := range p.reads {
		next := s.Pick(x, p.axis, reads)
		switch {
		case indices == nil:
		case k == 0:
			at = s.Pick(indices, p.axis, reads)
		default:
			at = s.Op("Where", s.Op("Greater", next, best), s.Pick(indices, p.axis, reads), at)
		}
		best = s.Chain("Max", best, next)
	}
	return best, at
}

func globalPoolAsReduce(s site) error {
	if s.Rank() < 3 {
		return edit.ErrNoRank
	}
	op := "ReduceMean"
	if s.Node.Is("GlobalMaxPool") {
		op = "ReduceMax"
	}
	y := s.Along(op, s.planes(s.In(0), 3), 2)
	return s.Replace(s.Reshape(y, append([]int64{0}, column(0, s.Rank()-2)...)...))
}

func unpoolAsScatter(s site) error {
	dims, fixed := s.Sizes(s.Node.Output(0), 0)
	if !fixed {
		return ErrNotFixed
	}
	zeros := s.Op("Expand", s.Number(s.In(0), 0), s.Ints(ops.Product(dims)))
	// The indices are never negative, and Abs shows that to the target.
	places := s.Reshape(s.Op("Abs", s.In(1)), -1, 1)
	return s.Replace(s.Reshape(s.Op("ScatterND", zeros, places, s.Reshape(s.In(0), -1)), dims...))
}

func normPoolAsAverage(s site) error {
	p, area := s.Int("p"), 1.0
	if p != 1 && p != 2 || s.Int("ceil_mode") != 0 || !ops.AllAre(ops.Ints(s.Node, "dilations"), 1) {
		return nil
	}
	for i, width := range ops.Ints(s.Node, "kernel_shape") {
		// The runtime divides otherwise where a window reaches beyond the image.
		if size, fixed := s.Size(s.In(0), 2+i); !fixed {
			return ErrNotFixed
		} else if size < width {
			return nil
		}
		area *= float64(width)
	}
	sum := func(x *graph.Value) *graph.Value {
		return s.By("Mul", s.Except("p", "dilations").With(graph.IntAttr("count_include_pad", 1)).Op("AveragePool", x), area)
	}
	if p == 1 {
		return s.Replace(sum(s.Op("Abs", s.In(0))))
	}
	x := s.Wide(s.In(0))
	return s.Replace(s.converted(s.Op("Sqrt", sum(s.Op("Mul", x, x))), s.Elem()))
}
