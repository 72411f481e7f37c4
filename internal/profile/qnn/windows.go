package qnn

import (
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// anyCeilAxis reports whether a pool has ceil_mode and an axis that passes the test.
// The span is how far the window can move within the padded input.
func anyCeilAxis(u *unit.Unit, test func(span, stride, outputs int64) bool) bool {
	w, err := ops.WindowOf(u.Node, nil)
	in, out, first := u.Input(0).Shape(), u.Output(0).Shape(), 2
	if u.ChannelsLast() {
		first = 1
	}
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

// padsDepthwiseOutput reports whether a ConvTranspose of single channels writes beyond the reach of its kernel.
func padsDepthwiseOutput(_ *unit.Graph, u *unit.Unit) bool {
	in, weights, group, first := u.Input(0).Shape(), u.Input(1).Shape(), ops.Int(u.Node, "group"), 2
	if group < 2 || len(weights) < 3 || len(in) != len(weights) || weights[0] != group || weights[1] != 1 {
		return false
	}
	if !ops.AllAre(ops.Ints(u.Node, "output_padding"), 0) {
		return true
	}
	if u.ChannelsLast() {
		first = 1
	}
	w, err := ops.WindowOf(u.Node, weights[2:])
	out := u.Output(0).Shape()
	for i := 0; err == nil && len(out) == len(in) && i < min(len(w.Kernel), len(in)-2); i++ {
		if out[first+i] > (in[first+i]-1)*w.Strides[i]+w.Extent(i) {
			return true
		}
	}
	return false
}
