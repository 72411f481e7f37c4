package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func transposedCures() []*Cure {
	return []*Cure{
		operator("no-output-padding", "reach the end of a ConvTranspose's result by smaller pads, or pad it", "ConvTranspose", dropOutputPadding,
			"depthwise-output-padding", "tiled-output-padding"),
		operator("split-groups", "write a ConvTranspose as one for each group", "ConvTranspose", splitGroups, "grouped-transpose-3d"),
	}
}

func dropOutputPadding(s site) error {
	sizes, fixed := s.Sizes(s.In(0), 2)
	kernel, fixedKernel := s.Sizes(s.In(1), 2)
	if !fixed || !fixedKernel || len(sizes) != len(kernel) {
		return ErrNotFixed
	}
	w, err := ops.WindowOf(s.Node, kernel)
	if err != nil {
		return err
	}
	count, changed := len(kernel), !ops.AllAre(w.OutputPadding, 0) || s.Editor.Facts.IsMisinferred(s.Node)
	pads, unreached := make([]int64, 2*count), make([]int64, count)
	for i, size := range sizes {
		output, begin, _ := w.Transposed(i, size)
		reach := (size-1)*w.Strides[i] + w.Extent(i) - begin
		if begin < 0 || reach < 1 || !s.Fact(s.Node.Output(0)).Dim(2+i).Is(output) {
			return nil
		}
		pads[i], pads[count+i], unreached[i] = begin, max(reach-output, 0), max(output-reach, 0)
		changed = changed || unreached[i] > 0
	}
	convolve := func(x, bias *graph.Value) *graph.Value {
		return s.Except("output_padding", "output_shape", "auto_pad").With(graph.IntsAttr("pads", pads...)).Op("ConvTranspose", x, s.In(1), bias)
	}
	switch {
	case !changed:
		return nil
	case ops.AllAre(unreached, 0):
		return s.Replace(convolve(s.In(0), s.In(2)))
	case isOnGrid(s.Editor, s.In(0)) && ops.IsDequantized(s.In(1)):
		// A longer input keeps the operator quantized. Zeros lie on every grid, and add nothing with weights that are integers.
		for i := range unreached {
			steps := (unreached[i] + w.Strides[i] - 1) / w.Strides[i]
			pads[count+i], unreached[i] = pads[count+i]+steps*w.Strides[i]-unreached[i], steps
		}
		return s.Replace(convolve(s.roundedAs(s.In(0), s.padEnds(s.In(0), unreached)), s.In(2)))
	}
	y := s.padEnds(convolve(s.In(0), nil), unreached)
	if s.In(2) != nil {
		y = s.Op("Add", y, s.Reshape(s.In(2), column(-1, count)...))
	}
	return s.Replace(y)
}

// padEnds appends zeros to the spatial axes of x.
func (s site) padEnds(x *graph.Value, amounts []int64) *graph.Value {
	return s.padWithZeros(x, append(make([]int64, len(amounts)+4), amounts...))
}

func splitGroups(s site) error {
	const maxGroups = 1024
	groups := s.Int("group")
	weights, fixed := s.Sizes(s.In(1), 0)
	switch {
	case groups < 2:
		return nil
	case !fixed || len(weights) < 3:
		return ErrNotFixed
	case groups > maxGroups:
		return errTooLarge
	}
	inputs := slices.Clone(s.Node.Inputs())
	for i, v := range inputs[1:] {
		if storedSource(v) != nil {
			inputs[1+i] = computedOnce(s.Editor, v)
		}
	}
	results, in, out := make([]*graph.Value, groups), weights[0]/groups, weights[1]
	for g := range groups {
		own := []*graph.Value{s.Cut(inputs[0], 1, g*in, (g+1)*in), s.Cut(inputs[1], 0, g*in, (g+1)*in)}
		if s.In(2) != nil {
			own = append(own, s.Cut(inputs[2], 0, g*out, (g+1)*out))
		}
		results[g] = s.Except("group").Op("ConvTranspose", own...)
	}
	return s.Replace(s.Concat(1, results...))
}
