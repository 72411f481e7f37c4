package rules

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
)

// FuseIntoConv returns a rule that changes results by rounding only.
func FuseIntoConv(budget *Budget) *edit.Rule {
	return &edit.Rule{
		Name: "fuse-into-conv",
		Doc:  "fold BatchNormalization, or a per-channel Add or Mul, into the Conv or ConvTranspose before it",
		Ops:  affineOps,
		Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
			conv, a, err := affineAfter(e, n, "Conv", "ConvTranspose")
			if conv == nil {
				return nil, err
			}
			bias, err := numbers(conv.Input(2))
			if err = cmp.Or(err, a.checkWeights(budget, conv)); err != nil {
				return nil, reportable(err)
			}
			run, channelOf := convChannels(e, conv, len(a.scale))
			if channelOf == nil || bias != nil && len(bias) != len(a.scale) {
				return nil, nil
			}
			return rebuild(e, n, func(b edit.Builder) *graph.Value {
				x := conv.Input(0)
				return b.Like(conv, x, a.weights(b, conv.Input(1), run, channelOf), a.bias(b, e.Elem(n.Output(0)), bias))
			}), nil
		},
	}
}

// convChannels divides a convolution's weights into runs that each feed one
// output channel. The function is nil if they do not fit that many channels.
func convChannels(e *edit.Editor, conv *graph.Node, channels int) (run int, channelOf func(run int) int) {
	shape, static := e.Facts.Of(conv.Input(1)).Static()
	if !static || len(shape) < 3 || slices.Contains(shape, 0) {
		return 0, nil
	}
	run = 1
	for _, d := range shape[2:] {
		run *= int(d)
	}
	rows, columns, groups := int(shape[0]), int(shape[1]), int(ops.Int(conv, "group"))
	switch {
	case conv.Is("Conv") && rows == channels:
		return run * columns, func(row int) int { return row }
	case conv.Is("Conv") || groups < 1 || rows%groups != 0 || columns*groups != channels:
		return 0, nil
	}
	// A ConvTranspose's rows are its input channels, and its columns the outputs of that row's group.
	return run, func(i int) int { return i/columns/(rows/groups)*columns + i%columns }
}

var (
	errPadKind    = errors.New("the Pad crops, fills with something other than zero, or pads the batch or channels")
	errPadMaxPool = errors.New("zeros can win a maximum, which a MaxPool's own padding never does")
	errPadWindow  = errors.New("the node's own padding cannot stand for the Pad")
)

// FusePad leaves the Pad to any other readers that it has.
var FusePad = &edit.Rule{
	Name:  "fuse-pad",
	Doc:   "fold a Pad with zeros into the Conv, ConvTranspose or AveragePool after it",
	Ops:   []string{"Conv", "ConvTranspose", "AveragePool", "MaxPool"},
	Match: matchPad,
}

func matchPad(e *edit.Editor, n *graph.Node) (func(), error) {
	pad := edit.Producer(n.Input(0), "Pad")
	rank := e.Rank(n.Output(0))
	if pad == nil || rank < 3 || pad.Input(0) == nil {
		return nil, nil
	}
	p, err := ops.PadOf(pad, e.Facts, rank)
	w, errWindow := ops.WindowOf(n, slices.Repeat([]int64{1}, rank-2))
	switch {
	case err != nil || errWindow != nil || len(w.Kernel) != rank-2:
		return nil, nil
	case !padsWithZeros(e, pad, p):
		return nil, errPadKind
	case n.Is("MaxPool"):
		return nil, errPadMaxPool
	case ops.IsDequantized(pad.Input(0)):
		return nil, errQuantized
	}
	pads, ok := fusedPads(n, w, slices.Concat(p.Begin[2:], p.End[2:]))
	if !ok {
		return nil, errPadWindow
	}
	return func() {
		e.SetInput(n, 0, pad.Input(0))
		e.SetAttr(n, graph.IntsAttr("pads", pads...))
		e.RemoveAttr(n, "auto_pad")
		if n.Is("AveragePool") {
			e.SetAttr(n, graph.IntAttr("count_include_pad", 1))
		}
	}, nil
}

func padsWithZeros(e *edit.Editor, pad *graph.Node, p ops.Pad) bool {
	value, known := ops.PadValue(pad, e.Facts)
	if value != nil {
		list, err := value.Float64s()
		known = err == nil && slices.Equal(list, []float64{0})
	}
	return known && p.Mode == "constant" && ops.AllAre(p.Begin[:2], 0) && ops.AllAre(p.End[:2], 0) && min(slices.Min(p.Begin), slices.Min(p.End)) >= 0
}

// fusedPads returns the pads with which n does the extra padding itself.
func fusedPads(n *graph.Node, w ops.Window, extra []int64) ([]int64, bool) {
	pads := slices.Concat(w.Begin, w.End)
	pool := n.Is("AveragePool")
	if w.Same() || w.Ceil || w.OutputShape != nil || pool && (n.Opset() < 7 || ops.Int(n, "count_include_pad") == 0 && !ops.AllAre(pads, 0)) {
		return nil, false
	}
	for i, amount := range extra {
		axis := i % len(w.Kernel)
		if n.Is("ConvTranspose") { // its pads crop the output
			amount *= -w.Strides[axis]
		}
		// Runtimes refuse a pool whose window could lie wholly in the padding.
		if pads[i] += amount; pads[i] < 0 || pool && pads[i] >= w.Kernel[axis] {
			return nil, false
		}
	}
	return pads, true
}
