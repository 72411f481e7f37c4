package cure

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

func convCures() []*Cure {
	stuff := operator("stuff-kernel", "replace a dilation by zeros between the weights", "Conv ConvTranspose", stuffKernel, reason.Attribute).
		provided(finite(0, 1), spreadsInfinity)
	col2Im := operator("col2im-as-conv", "write a Col2Im as a ConvTranspose that puts each element of a block in its place", "Col2Im", col2ImAsConv, lacking()...).
		provided(finite(0), spreadsInfinity)
	padAfter := operator("pad-after-conv", "pad the result of a Conv in place of the windows that lie in its padding", "Conv", padAfterConv, "conv-wide-padding").
		provided(finite(1), spreadsInfinity)
	return slices.Concat(stuff, col2Im, padAfter, []*Cure{
		operator("dilation-by-phases", "sort the places of a dilated convolution, so that a plain one reads them side by side", "Conv ConvTranspose",
			dilationByPhases, reason.Attribute),
		operator("lengthen-row", "let a Conv compute one more column, and cut that off", "Conv", lengthenRow, "conv-short-row"),
		operator("pad-within-conv", "let a quantized Conv do the padding of the Pad before it", "Conv", padWithinConv, "pad-before-conv"),
		operator("col2im-as-gather", "write a Col2Im as a sum of the elements that fall on each pixel", "Col2Im", col2ImAsGather, lacking()...),
		operator("pointwise-as-matmul", "write a Conv with a single tap as a MatMul", "Conv", pointwiseAsMatMul, reason.Context),
		operator("window-as-2d", "give a 1-D convolution or pool a second axis", "Conv ConvTranspose MaxPool AveragePool", windowAs2D, reason.Rank),
	})
}

func stuffKernel(s site) error {
	kernel, fixed := s.Sizes(s.In(1), 2)
	if !fixed {
		return ErrNotFixed
	}
	w, err := ops.WindowOf(s.Node, kernel)
	if err != nil || ops.Product(w.Dilations) == 1 {
		return err
	}
	const maxExtent = 256
	weights, extents := s.In(1), make([]int64, len(kernel))
	c, err := s.convolution()
	quantized := s.Node.Is("Conv") && err == nil && c.stored != weights
	if quantized { // the integers are stuffed, so that the node stays a unit
		weights = c.stored
	}
	for i, step := range w.Dilations {
		if extents[i] = w.Extent(i); extents[i] > maxExtent {
			return errTooLarge
		}
		if extents[i] == kernel[i] {
			continue
		}
		sources := slices.Repeat(kernel[i:i+1], int(extents[i])) // the zeros that follow the weights
		for k := range kernel[i] {
			sources[k*step] = k
		}
		if quantized {
			dims, _ := s.Sizes(weights, 0)
			dims = slices.Concat(dims[:2+i], []int64{1}, dims[3+i:])
			weights = settled(s.Editor, s.OnAxis(2+i).Op("Gather", settled(s.Editor, s.Concat(2+i, weights, c.storedZeros(dims...))), s.Ints(sources...)))
		} else {
			weights = s.Pick(s.Concat(2+i, weights, s.By("Mul", s.Cut(weights, 2+i, 0, 1), 0)), 2+i, sources)
		}
	}
	if quantized {
		weights = c.weights(weights)
	}
	return s.Replace(s.Except("dilations").With(graph.IntsAttr("kernel_shape", extents...)).Op(s.Node.Op(), s.In(0), weights, s.In(2)))
}

// padAfterConv does not put the zeros before the input: by a Pad or a Concat, they would become the Conv's padding again.
func padAfterConv(s site) error {
	w, _, err := s.fixedWindow()
	if err != nil || !ops.AllAre(w.Strides, 1) {
		return err
	}
	pads := make([]int64, 2*s.Rank())
	for i, width := range w.Begin {
		pads[2+i] = max(width-w.Extent(i)+1, 0)
		w.Begin[i] -= pads[2+i]
	}
	if ops.AllAre(pads, 0) {
		return nil
	}
	y := s.Except("auto_pad").With(graph.IntsAttr("pads", slices.Concat(w.Begin, w.End)...)).Op("Conv", s.In(0), s.In(1))
	y = s.With(graph.IntsAttr("pads", pads...)).Op("Pad", y)
	if s.In(2) != nil {
		y = s.Op("Add", y, s.Reshape(s.In(2), column(-1, len(w.Kernel))...))
	}
	return s.Replace(y)
}

// padWithinConv rests on unrounded, which passes only a Pad with zeros that keeps its grid.
func padWithinConv(s site) error {
	source := s.unrounded(s.In(0)).Producer()
	if !source.Is("Pad") || source == s.In(0).Producer() {
		return nil
	}
	w, _, errWindow := s.fixedWindow()
	pad, errPad := ops.PadOf(source, s.Editor.Facts, max(s.Rank(), 0))
	if err := cmp.Or(errWindow, errPad); err != nil || pad.Mode != "constant" ||
		!ops.AllAre(slices.Concat(pad.Begin[:2], pad.End[:2]), 0) || slices.Min(slices.Concat(pad.Begin, pad.End)) < 0 {
		return err
	}
	for i := range w.Begin {
		w.Begin[i], w.End[i] = w.Begin[i]+pad.Begin[2+i], w.End[i]+pad.End[2+i]
	}
	return s.Replace(s.Except("auto_pad").With(graph.IntsAttr("pads", slices.Concat(w.Begin, w.End)...)).Op("Conv", source.Input(0), s.In(1), s.In(2)))
}

func lengthenRow(s site) error {
	w, dims, err := s.fixedWindow()
	if err != nil {
		return err
	}
	last := len(dims) - 1
	width := w.Output(last, dims[last])
	w.End[last] += w.Strides[last]
	y := s.Except("auto_pad").With(graph.IntsAttr("pads", slices.Concat(w.Begin, w.End)...)).Op("Conv", s.Node.Inputs()...)
	return s.Replace(s.Cut(y, 2+last, 0, width))
}

func windowAs2D(s site) error {
	if s.Rank() != 3 || s.Wants(1) {
		return nil
	}
	b := s.Except()
	for _, a := range s.Node.Attrs() {
		switch list := a.Ints(); {
		case a.Name() == "pads" && len(list) == 2:
			b = b.With(graph.IntsAttr("pads", 0, list[0], 0, list[1]))
		case a.Name() == "output_padding" && len(list) == 1:
			b = b.With(graph.IntsAttr(a.Name(), 0, list[0]))
		case a.Kind() == graph.AttrInts && len(list) > 0:
			b = b.With(graph.IntsAttr(a.Name(), 1, list[len(list)-1]))
		}
	}
	inputs := slices.Clone(s.Node.Inputs())
	for i := range min(len(inputs), 2) {
		inputs[i] = s.Unsqueeze(inputs[i], 2)
	}
	return s.Replace(s.Squeeze(b.Op(s.Node.Op(), inputs...), 2))
}

func pointwiseAsMatMul(s site) error {
	c, err := s.convolution()
	dims, fixed := s.Sizes(s.Node.Output(0), 0)
	if err != nil || !fixed || c.stored != s.In(1) || !ops.AllAre(c.Kernel, 1) || !ops.AllAre(c.Begin, 0) || !ops.AllAre(c.End, 0) || !slices.Equal(c.from, c.to) {
		return err
	}
	// With the weights on the left, QNN's compiler would make the same Conv of it.
	filters := dims[1] / c.Group
	weights := settled(s.Editor, s.Swap(settled(s.Editor, s.shaped(c.stored, []int64{c.Group, filters, c.channels})), 1, 2))
	y := s.Op("MatMul", s.Swap(s.shaped(s.In(0), []int64{dims[0], c.Group, c.channels, ops.Product(c.to)}), 2, 3), weights)
	if bias := s.In(2); bias != nil {
		y = s.Op("Add", y, settled(s.Editor, s.shaped(bias, []int64{c.Group, 1, filters})))
	}
	return s.Replace(s.shaped(s.Swap(y, 2, 3), dims))
}

// A blockGrid is a Col2Im of fixed sizes.
type blockGrid struct {
	ops.Window
	dims      []int64 // of the result
	blocks    []int64 // how many lie along each spatial axis
	unreached []int64 // the pixels beyond the last of them
}

func (s site) blockGrid() (g blockGrid, err error) {
	dims, fixed := s.Sizes(s.Node.Output(0), 0)
	block, known := s.Editor.Facts.Ints(s.In(2))
	if !fixed || !known || len(dims) != 2+len(block) {
		return g, ErrNotFixed
	}
	if g.Window, err = ops.WindowOf(s.Node, block); err != nil {
		return g, err
	}
	g.dims = dims
	for i, size := range dims[2:] {
		span := size + g.Begin[i] + g.End[i] - g.Extent(i)
		g.blocks, g.unreached = append(g.blocks, span/g.Strides[i]+1), append(g.unreached, span%g.Strides[i])
	}
	return g, nil
}

// pixel returns where in a plane of the result an element of the input falls, or nowhere.
func (g blockGrid) pixel(element int64) (index int64) {
	place, block, step := element/ops.Product(g.blocks), element%ops.Product(g.blocks), int64(1)
	for i, size := range slices.Backward(g.dims[2:]) {
		at := placeWithin(block%g.blocks[i]*g.Strides[i]+place%g.Kernel[i]*g.Dilations[i]-g.Begin[i], size)
		if at == nowhere {
			return nowhere
		}
		index, step, place, block = index+at*step, step*size, place/g.Kernel[i], block/g.blocks[i]
	}
	return index
}

// col2ImAsConv makes each channel an image of its own, whose channels are the places in a block.
func col2ImAsConv(s site) error {
	g, err := s.blockGrid()
	if err != nil || !s.Elem().IsFloat() {
		return err
	}
	count := ops.Product(g.Kernel)
	if count > maxTable/count {
		return errTooLarge
	}
	identity := s.Table(s.Elem(), append([]int64{count, 1}, g.Kernel...), func(i int64) float64 { return float64(1 - min(i%(count+1), 1)) })
	images := s.Reshape(s.In(0), append([]int64{g.dims[0] * g.dims[1], count}, g.blocks...)...)
	return s.Replace(s.Reshape(s.Except().With(graph.IntsAttr("output_padding", g.unreached...)).Op("ConvTranspose", images, identity), g.dims...))
}

// col2ImAsGather adds up layers: the first element that falls on each pixel, the second, and so on.
func col2ImAsGather(s site) error {
	g, err := s.blockGrid()
	if err != nil {
		return err
	}
	elements, area := ops.Product(g.Kernel)*ops.Product(g.blocks), ops.Product(g.dims[2:])
	if max(elements, area) > maxTable {
		return errTooLarge
	}
	newLayer := func() []int64 { return slices.Repeat([]int64{nowhere}, int(area)) }
	layers, depths := [][]int64{newLayer()}, make([]int, area)
	for element := range elements {
		at := g.pixel(element)
		if at == nowhere {
			continue
		}
		if depths[at] == len(layers) {
			if layers = append(layers, newLayer()); len(layers) > maxTaps*maxTaps || int64(len(layers))*area > maxTable {
				return errTooLarge
			}
		}
		layers[depths[at]][at] = element
		depths[at]++
	}
	return s.Replace(s.Reshape(s.Chain("Add", s.pickOrZero(s.Reshape(s.In(0), -1, elements), 1, layers...)...), g.dims...))
}
