package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Along one axis, a convolution joins place i of its narrow side to the places i*stride + k*dilation of its wide
// side, which is the input of a Conv and the output of a ConvTranspose. Those places are equal modulo the dilation.
// So sorted by that remainder, their phase, they lie side by side and need no dilation.
type phases struct {
	narrow, wide []int64 // the place that each sorted one stands for, or nowhere
	stride       int64
}

func phasesOf(w ops.Window, axis int, narrow, wide, begin int64) phases {
	stride, dilation := w.Strides[axis], w.Dilations[axis]
	count := int64(1)
	for count*stride%dilation != 0 {
		count++
	}
	p := phases{stride: count * stride / dilation}
	for phase := range min(count, narrow) {
		reach := (narrow-1-phase)/count*p.stride + w.Kernel[axis]
		for t := int64(0); t < reach || t%p.stride != 0; t++ {
			p.wide = append(p.wide, placeWithin(phase*stride+t*dilation-begin, wide))
			if t%p.stride == 0 {
				p.narrow = append(p.narrow, placeWithin(phase+t/p.stride*count, narrow))
			}
		}
	}
	return p
}

func placeWithin(place, size int64) int64 {
	if place < 0 || place >= size {
		return nowhere
	}
	return place
}

// unsorted returns where each of so many places lies among the sorted ones, and absent for those that do not.
func unsorted(sorted []int64, count, absent int64) []int64 {
	at := slices.Repeat([]int64{absent}, int(count))
	for i, place := range sorted {
		if place != nowhere {
			at[place] = int64(i)
		}
	}
	return at
}

func dilationByPhases(s site) error {
	kernel, fixedKernel := s.Sizes(s.In(1), 2)
	from, fixedInput := s.Sizes(s.In(0), 2)
	to, fixedOutput := s.Sizes(s.Node.Output(0), 2)
	if !fixedKernel || !fixedInput || !fixedOutput {
		return ErrNotFixed
	}
	w, err := ops.WindowOf(s.Node, kernel)
	if err != nil || ops.Product(w.Dilations) == 1 {
		return err
	}
	if slices.Max(slices.Concat(from, to, w.Dilations, w.Strides)) > maxTable/slices.Max(kernel) {
		return errTooLarge
	}
	transposed := s.Node.Is("ConvTranspose")
	if err := unless(!transposed || s.boundsOf(s.In(1)).finite(), "its weights are not known to be finite"); err != nil {
		return err
	}
	x, results := s.In(0), make([][]int64, len(kernel))
	strides, begin, end, extra := slices.Clone(w.Strides), slices.Clone(w.Begin), slices.Clone(w.End), slices.Clone(w.OutputPadding)
	for i := range kernel {
		if w.Dilations[i] == 1 && !w.Same() && w.OutputShape == nil {
			continue
		}
		var reads []int64
		reads, results[i], strides[i] = undilated(w, transposed, i, from[i], to[i])
		x, begin[i], end[i], extra[i] = s.pickOrZero(x, 2+i, reads)[0], 0, 0, 0
	}
	b := s.Except("dilations", "auto_pad", "output_shape").With(graph.IntsAttr("strides", strides...), graph.IntsAttr("pads", slices.Concat(begin, end)...))
	if ops.Has(s.Node, "output_padding") {
		b = b.With(graph.IntsAttr("output_padding", extra...))
	}
	y := b.Op(s.Node.Op(), x, s.In(1), s.In(2))
	for i, places := range results {
		if places != nil {
			y = s.Pick(y, 2+i, places)
		}
	}
	return s.Replace(y)
}

// undilated returns, for one axis, what the plain convolution reads, which of its results count, and its stride.
func undilated(w ops.Window, transposed bool, axis int, from, to int64) (reads, results []int64, stride int64) {
	if !transposed {
		begin, _ := w.Padding(axis, from)
		p := phasesOf(w, axis, to, from, begin)
		return p.wide, unsorted(p.narrow, to, nowhere), p.stride
	}
	_, begin, _ := w.Transposed(axis, from)
	p := phasesOf(w, axis, from, to, begin)
	// A last zero gives a result that holds only the bias, for the places that nothing reaches.
	return append(p.narrow, nowhere), unsorted(p.wide, to, int64(len(p.wide))), p.stride
}
