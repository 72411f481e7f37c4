package ops

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// The values of auto_pad.
const (
	NotSet    = "NOTSET"
	SameUpper = "SAME_UPPER"
	SameLower = "SAME_LOWER"
	Valid     = "VALID"
)

// A Window is how a convolution or a pool moves over the spatial dims. Each
// list has one entry for each of them, with defaults filled in.
type Window struct {
	Kernel, Strides, Dilations []int64
	// Begin and End are the pads as written; they are zero unless AutoPad is NotSet. See Padding.
	Begin, End []int64
	AutoPad    string
	Ceil       bool
	Group      int64 // 1 for a pool

	// For a transposed convolution.
	OutputPadding []int64
	OutputShape   []int64 // nil unless the node gives it
}

// WindowOf decodes a convolution or a pool. Kernel holds the spatial dims of a
// convolution's weights, used if the node has no kernel_shape; it is nil for a
// pool, or if they are not known. With neither the error is ErrNotConstant.
func WindowOf(n *graph.Node, kernel []int64) (Window, error) {
	w := Window{Kernel: Ints(n, "kernel_shape"), AutoPad: String(n, "auto_pad"), Ceil: Int(n, "ceil_mode") != 0, Group: 1}
	if len(w.Kernel) == 0 {
		w.Kernel = kernel
	}
	rank := len(w.Kernel)
	if rank == 0 {
		return w, ErrNotConstant
	}
	if Has(n, "group") {
		w.Group = Int(n, "group")
	}
	var err error
	list := func(name string, length int, least int64) []int64 { // the least is also the default
		values := Ints(n, name)
		switch {
		case err != nil:
		case len(values) == 0:
			return slices.Repeat([]int64{least}, length)
		case len(values) != length:
			err = fmt.Errorf("%s has %d values, but %d spatial dims need %d", name, len(values), rank, length)
		case slices.Min(values) < least:
			err = fmt.Errorf("%s %v holds a value below %d", name, values, least)
		default:
			return values
		}
		return nil
	}
	w.Strides, w.Dilations = list("strides", rank, 1), list("dilations", rank, 1)
	pads := list("pads", 2*rank, 0)
	if w.OutputPadding = list("output_padding", rank, 0); err != nil {
		return w, err
	}
	if w.AutoPad == "" {
		w.AutoPad = NotSet
	}
	if w.AutoPad != NotSet {
		pads = make([]int64, 2*rank)
	}
	w.Begin, w.End = pads[:rank:rank], pads[rank:]
	if shape := Ints(n, "output_shape"); len(shape) > 0 {
		if len(shape) != rank && len(shape) != rank+2 {
			return w, fmt.Errorf("output_shape has %d values for %d spatial dims", len(shape), rank)
		}
		w.OutputShape = shape[len(shape)-rank:]
	}
	return w, w.validate()
}

func (w *Window) validate() error {
	switch {
	case slices.Min(w.Kernel) < 1:
		return fmt.Errorf("kernel_shape %v holds a value below 1", w.Kernel)
	case w.Group < 1:
		return fmt.Errorf("group is %d, but must be at least 1", w.Group)
	case w.AutoPad != NotSet && w.AutoPad != Valid && !w.Same():
		return fmt.Errorf("auto_pad is %q, not one of NOTSET, SAME_UPPER, SAME_LOWER and VALID", w.AutoPad)
	}
	return nil
}

// Same reports whether the padding is chosen so that only the stride changes a dim.
func (w *Window) Same() bool { return w.AutoPad == SameUpper || w.AutoPad == SameLower }

// Extent returns the span of the dilated kernel along spatial dim i.
func (w *Window) Extent(i int) int64 { return (w.Kernel[i]-1)*w.Dilations[i] + 1 }

// Padding returns the pads along spatial dim i of an input of that size, with auto_pad resolved.
func (w *Window) Padding(i int, size int64) (begin, end int64) {
	if !w.Same() {
		return w.Begin[i], w.End[i]
	}
	return w.share(max(0, (w.Output(i, size)-1)*w.Strides[i]+w.Extent(i)-size))
}

// share divides padding between the two ends. Only SAME_UPPER puts an odd unit last.
func (w *Window) share(total int64) (begin, end int64) {
	if w.AutoPad == SameUpper {
		return total / 2, total - total/2
	}
	return total - total/2, total / 2
}

// Output returns the size of spatial dim i for an input of that size. It is
// below 1 if the window does not fit. As in ONNX Runtime at every opset,
// ceil_mode never adds a window that starts past the input.
func (w *Window) Output(i int, size int64) int64 {
	stride := w.Strides[i]
	if w.Same() {
		return (size + stride - 1) / stride
	}
	room := size + w.Begin[i] + w.End[i] - w.Extent(i)
	if w.Ceil {
		room += stride - 1
	}
	if room < 0 {
		return 0
	}
	steps := room / stride
	if w.Ceil && steps*stride >= size+w.Begin[i] {
		return steps
	}
	return steps + 1
}

// Transposed returns the output size and the pads of a transposed convolution
// along spatial dim i of an input of that size.
func (w *Window) Transposed(i int, size int64) (output, begin, end int64) {
	full := (size-1)*w.Strides[i] + w.Extent(i) + w.OutputPadding[i]
	switch {
	case w.OutputShape != nil:
		output = w.OutputShape[i]
	case w.Same():
		output = min(full, size*w.Strides[i])
	default:
		return full - w.Begin[i] - w.End[i], w.Begin[i], w.End[i]
	}
	begin, end = w.share(max(0, full-output))
	return output, begin, end
}

// StridesDilation reports whether the window has both strides and dilations, on any axes.
func (w *Window) StridesDilation() bool { return !AllAre(w.Strides, 1) && !AllAre(w.Dilations, 1) }

// Overhangs reports whether a window reaches beyond an input of these spatial sizes.
func (w *Window) Overhangs(sizes []int64) bool {
	for i, size := range sizes {
		if begin, _ := w.Padding(i, size); begin > 0 || (w.Output(i, size)-1)*w.Strides[i]+w.Extent(i)-begin > size {
			return true
		}
	}
	return false
}
