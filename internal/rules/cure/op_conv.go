package cure

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

func convCures() []*Cure {
	return []*Cure{
		operator("stuff-kernel", "replace a dilation by zeros between the weights", "Conv ConvTranspose", stuffKernel, reason.Attribute),
		operator("col2im-as-conv", "write a Col2Im as a ConvTranspose that puts each element of a block in its place", "Col2Im", col2ImAsConv, lacking()...),
		operator("window-as-2d", "give a 1-D convolution or pool a second axis", "Conv ConvTranspose MaxPool AveragePool", windowAs2D, reason.Rank),
	}
}

func stuffKernel(s site) error {
	kernel, fixed := s.sizes(s.in(1), 2)
	if !fixed {
		return ErrNotFixed
	}
	w, err := ops.WindowOf(s.n, kernel)
	if err != nil || ops.Product(w.Dilations) == 1 {
		return err
	}
	const maxExtent = 256
	weights, extents := s.in(1), make([]int64, len(kernel))
	for i, step := range w.Dilations {
		if extents[i] = w.Extent(i); extents[i] > maxExtent {
			return errTooLarge
		}
		if step == 1 {
			continue
		}
		sources := slices.Repeat(kernel[i:i+1], int(extents[i])) // the zeros that follow the weights
		for k := range kernel[i] {
			sources[k*step] = k
		}
		zeros := s.by("Mul", s.cut(weights, 2+i, 0, 1), 0)
		weights = s.pick(s.Concat(2+i, weights, zeros), 2+i, sources)
	}
	return s.replace(s.except("dilations").With(graph.IntsAttr("kernel_shape", extents...)).Op(s.n.Op(), s.in(0), weights, s.in(2)))
}

func windowAs2D(s site) error {
	if s.rank() != 3 || s.wants(1) {
		return nil
	}
	b := s.except()
	for _, a := range s.n.Attrs() {
		switch list := a.Ints(); {
		case a.Name() == "pads" && len(list) == 2:
			b = b.With(graph.IntsAttr("pads", 0, list[0], 0, list[1]))
		case a.Name() == "output_padding" && len(list) == 1:
			b = b.With(graph.IntsAttr(a.Name(), 0, list[0]))
		case a.Kind() == graph.AttrInts && len(list) > 0:
			b = b.With(graph.IntsAttr(a.Name(), 1, list[len(list)-1]))
		}
	}
	inputs := slices.Clone(s.n.Inputs())
	for i := range min(len(inputs), 2) {
		inputs[i] = s.Unsqueeze(inputs[i], 2)
	}
	return s.replace(s.Squeeze(b.Op(s.n.Op(), inputs...), 2))
}

func col2ImAsConv(s site) error {
	dims, fixed := s.sizes(s.n.Output(0), 0)
	block, known := s.e.Facts.Ints(s.in(2))
	if !fixed || !known || len(dims) != 2+len(block) || !s.elem().IsFloat() {
		return ErrNotFixed
	}
	w, err := ops.WindowOf(s.n, block)
	count := ops.Product(block)
	if err != nil || count < 1 || count > maxTable/count {
		return cmp.Or(err, errTooLarge)
	}
	// Each channel is an image of its own, whose channels are the places in a block.
	blocks, unreached := []int64{dims[0] * dims[1], count}, make([]int64, len(block))
	for i, size := range dims[2:] {
		span := size + w.Begin[i] + w.End[i] - w.Extent(i)
		blocks, unreached[i] = append(blocks, span/w.Strides[i]+1), span%w.Strides[i]
	}
	identity := s.table(s.elem(), append([]int64{count, 1}, block...), func(i int64) float64 { return float64(1 - min(i%(count+1), 1)) })
	y := s.except().With(graph.IntsAttr("output_padding", unreached...)).Op("ConvTranspose", s.Reshape(s.in(0), blocks...), identity)
	return s.replace(s.Reshape(y, dims...))
}
