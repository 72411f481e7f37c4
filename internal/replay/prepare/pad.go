package prepare

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// fusePad moves zero padding into the convolution or pool that follows, also across a Cast.
func (r *replay) fusePad(pad *graph.Node) {
	next := child(pad)
	if !r.knows(pad, "Pad", 19) || next == nil || next.Input(0) != pad.Output(0) {
		return
	}
	window := next
	if r.knows(next, "Cast", 13) {
		window = child(next)
	}
	extra := r.spatialZeroPads(pad)
	if extra == nil || !r.takesPads(window) {
		return
	}
	own := ops.Ints(window, "pads")
	if len(own) > 0 && len(own) != len(extra) {
		return
	}
	for i, size := range own {
		extra[i] += size
	}
	if r.release.Has(release.GuardsFusions) && !window.Is("Conv") && !poolsAlike(window, extra) {
		return
	}
	r.SetAttr(window, graph.IntsAttr("pads", extra...))
	if window.Is("AveragePool") {
		r.SetAttr(window, graph.IntAttr("count_include_pad", 1))
	}
	if next != window {
		r.Facts.Forget(next.Output(0))
	}
	r.setInput(next, 0, pad.Input(0))
	r.fuse(window, pad)
}

// spatialZeroPads returns a new list of what a Pad adds to all dims but the
// first two. It is nil unless that is zeros, and all that the Pad does.
func (r *replay) spatialZeroPads(pad *graph.Node) []int64 {
	if len(pad.Inputs()) > 3 || ops.Has(pad, "mode") && ops.String(pad, "mode") != "constant" || pad.Attr("value").Float() != 0 {
		return nil
	}
	if len(pad.Inputs()) == 3 {
		value := pad.Input(2)
		if value.Constant() == nil || r.Facts.Constant(value) == nil ||
			slices.ContainsFunc(r.Facts.Constant(value).Bytes(), func(b byte) bool { return b != 0 }) {
			return nil
		}
	}
	pads := pad.Attr("pads").Ints()
	if len(pad.Inputs()) > 1 {
		pads, _ = r.ints(pad.Input(1))
	}
	rank := len(pads) / 2
	if rank < 3 || slices.Min(pads) < 0 || !ops.AllAre(pads[:2], 0) || !ops.AllAre(pads[rank:rank+2], 0) {
		return nil
	}
	return slices.Concat(pads[2:rank], pads[rank+2:])
}

func (r *replay) takesPads(n *graph.Node) bool {
	if !r.knows(n, "Conv", 11) && !r.knows(n, "MaxPool", 12) && !r.knows(n, "AveragePool", 19) {
		return false
	}
	return len(n.Outputs()) == 1 && ops.String(n, "auto_pad") == "NOTSET" &&
		(!n.Is("AveragePool") || ops.Int(n, "count_include_pad") != 0 || ops.AllAre(ops.Ints(n, "pads"), 0))
}

// poolsAlike reports whether a pool with these pads of its own gives what it did on padded zeros.
func poolsAlike(pool *graph.Node, pads []int64) bool {
	kernel := ops.Ints(pool, "kernel_shape")
	for i, size := range pads {
		if 2*len(kernel) != len(pads) || size >= kernel[i%len(kernel)] {
			return false
		}
	}
	return pool.Is("AveragePool") && pool.Attr("ceil_mode").Int() == 0
}
