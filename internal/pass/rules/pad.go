package rules

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

var (
	errPadKind    = errors.New("the Pad crops, fills with something other than zero, or pads the batch or channels")
	errPadMaxPool = errors.New("zeros can win a maximum, which a MaxPool's own padding never does")
	errPadWindow  = errors.New("the node's own padding cannot stand for the Pad")
)

// FusePad leaves the Pad to any other readers that it has.
var FusePad = &edit.Rule{
	Name:    "fuse-pad",
	Doc:     "fold a Pad with zeros into the Conv, ConvTranspose or AveragePool after it",
	Ops:     []string{"Conv", "ConvTranspose", "AveragePool", "MaxPool"},
	Rewrite: foldPad,
}

func foldPad(s edit.Site) error {
	e, n := s.Editor, s.Node
	pad := edit.Producer(n.Input(0), "Pad")
	rank := e.Rank(n.Output(0))
	if pad == nil || rank < 3 || pad.Input(0) == nil {
		return nil
	}
	p, err := ops.PadOf(pad, e.Facts, rank)
	w, errWindow := ops.WindowOf(n, slices.Repeat([]int64{1}, rank-2))
	switch {
	case err != nil || errWindow != nil || len(w.Kernel) != rank-2:
		return nil
	case !padsWithZeros(e, pad, p):
		return errPadKind
	case n.Is("MaxPool"):
		return errPadMaxPool
	case ops.IsDequantized(pad.Input(0)):
		return errQuantized
	}
	pads, ok := fusedPads(n, w, slices.Concat(p.Begin[2:], p.End[2:]))
	if !ok {
		return errPadWindow
	}
	e.SetInput(n, 0, pad.Input(0))
	e.SetAttr(n, graph.IntsAttr("pads", pads...))
	e.RemoveAttr(n, "auto_pad")
	if n.Is("AveragePool") {
		e.SetAttr(n, graph.IntAttr("count_include_pad", 1))
	}
	return nil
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
