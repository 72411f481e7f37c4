package cure

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func resizeCures() []*Cure {
	codes := lacking(reason.Attribute, reason.InputValue, reason.Shape, reason.Rank, reason.Type, reason.Context,
		"resize-nearest", "resize-linear-3d", "resize-last-column", "resize-cubic-corners")
	selectsOrIsFinite := func(s site) error {
		if s.Text("mode") == "nearest" {
			return nil
		}
		return finite(0)(s)
	}
	byAxes := operator("resize-by-axes", "write a Resize as a Gather, or a product with a constant matrix, for each axis", "Resize Upsample", resizeByAxes, codes...)
	return append(byAxes.provided(selectsOrIsFinite, spreadsInfinity),
		operator("resize-by-taps", "write a Resize as a weighted sum of Gathers for each axis", "Resize Upsample", resizeByTaps, codes...),
		operator("grid-sample-as-gather", "compute a GridSample from the gathered pixels around each point", "GridSample", lowered(opset.GridSample),
			lacking(reason.Attribute, reason.Rank)...),
		operator("expand-affine-grid", "write an AffineGrid as Mul and Add", "AffineGrid", lowered(opset.AffineGrid), lacking()...),
	)
}

// plainResize decodes a Resize that only stretches.
func (s site) plainResize() (ops.Resize, error) {
	if s.Rank() < 0 {
		return ops.Resize{}, edit.ErrNoRank
	}
	if err := foldQuantizedSizes.Rewrite(s.Site); err != nil {
		return ops.Resize{}, err
	}
	r, err := ops.ResizeOf(s.Node, s.Editor.Facts, s.Rank())
	switch {
	case err != nil:
	case r.ROI != nil || r.Policy != "stretch":
		err = errors.New("it crops, or keeps the aspect ratio")
	case r.Mode != "nearest" && !s.Elem().IsFloat():
		err = errors.New("it interpolates integers")
	}
	return r, err
}

// A stretch is what a Resize does to its axis number i.
type stretch struct {
	i        int
	from, to int64
	scale    float32
}

// stretches lists the axes that change.
func (s site) stretches(r ops.Resize) (list []stretch, err error) {
	for i, axis := range r.Axes {
		from, fixed := s.Size(s.In(0), axis)
		to, fixedResult := s.Size(s.Node.Output(0), axis)
		switch {
		case r.Scales != nil && r.Scales[i] == 1 || r.Sizes != nil && fixed && from == to:
		case !fixed || !fixedResult:
			return nil, ErrNotFixed
		case r.Scales != nil:
			list = append(list, stretch{i, from, to, r.Scales[i]})
		default:
			list = append(list, stretch{i, from, to, float32(to) / float32(from)})
		}
	}
	return list, nil
}

// resizeByAxes learns what happens along each axis by resizing a probe.
func resizeByAxes(s site) error {
	r, err := s.plainResize()
	if err != nil {
		return err
	}
	list, err := s.stretches(r)
	y := s.In(0)
	for i := 0; i < len(list) && err == nil; i++ {
		y, err = s.resizeAxis(y, r, list[i].i, list[i].from, list[i].to)
	}
	if err != nil {
		return err
	}
	return s.Replace(y)
}

func resizeByTaps(s site) error {
	r, err := s.plainResize()
	if err != nil || r.Mode == "nearest" {
		return err
	}
	list, err := s.stretches(r)
	if err != nil {
		return err
	}
	along := map[int]stretch{}
	for _, st := range list {
		along[r.Axes[st.i]] = st
	}
	y := s.In(0)
	for _, axis := range interpolatedAxes(r, s.Rank(), along) {
		st, changes := along[axis]
		if !changes {
			size, fixed := s.Size(y, axis)
			if !fixed {
				return ErrNotFixed
			}
			st = stretch{from: size, to: size, scale: 1}
		}
		if st.from == 1 && st.to == 1 && r.Mode == "linear" {
			continue
		}
		if max(st.from, st.to) > maxTable/maxTaps || r.Antialias && st.from > st.to*maxTaps/4 {
			return errTooLarge
		}
		rows, err := eval.ResizeTaps(r, st.from, st.to, st.scale)
		if err != nil {
			return err
		}
		y = s.weighed(y, axis, rows)
	}
	return s.Replace(y)
}

// interpolatedAxes lists the axes along which ONNX Runtime weighs neighbours. Without antialiasing,
// it does so for all those of an image or a volume, even for one that keeps its size.
func interpolatedAxes(r ops.Resize, rank int, along map[int]stretch) []int {
	axes := slices.Sorted(maps.Keys(along))
	switch {
	case r.Antialias || len(axes) == 0:
	case rank <= 3:
		return ops.Span(0, rank)
	case axes[0] >= 2:
		return ops.Span(2, rank)
	case rank == 4 && axes[0] == 1 && axes[len(axes)-1] < 3: // the channels are last
		return ops.Span(1, 3)
	}
	return axes
}

func (s site) resizeAxis(x *graph.Value, r ops.Resize, i int, from, to int64) (*graph.Value, error) {
	longest := max(from, to)
	if longest > maxTable || r.Mode != "nearest" && from*longest > maxTable {
		return nil, errTooLarge
	}
	if r.Mode == "nearest" {
		line := make([]float32, from)
		for j := range line {
			line[j] = float32(j)
		}
		picked, err := resizeRows(r, i, line, from, tensorvalue.Int64)
		if err != nil {
			return nil, err
		}
		indices, err := picked.Int64s()
		if err != nil {
			return nil, err
		}
		return s.Pick(x, r.Axes[i], indices), nil
	}
	identity := make([]float32, from*from)
	for j := range from {
		identity[j*from+j] = 1
	}
	matrix, err := resizeRows(r, i, identity, from, s.Elem())
	if err != nil {
		return nil, err
	}
	return s.timesMatrix(x, r.Axes[i], s.Const(matrix)), nil
}

// resizeRows does to each row of a matrix what r does along its axis number i.
func resizeRows(r ops.Resize, i int, numbers []float32, width int64, elem tensorvalue.Type) (*tensorvalue.Value, error) {
	rows, err := tensorvalue.New([]int64{int64(len(numbers)) / width, width}, numbers)
	if err != nil {
		return nil, err
	}
	values := []*tensorvalue.Value{rows, nil, nil, nil}
	if r.Scales != nil {
		values[2] = tensorvalue.Vector(1, r.Scales[i])
	} else {
		values[3] = tensorvalue.Vector(rows.Shape()[0], r.Sizes[i])
	}
	if r.Nearest == "simple" {
		if r.Nearest = "floor"; r.Scales[i] < 1 {
			r.Nearest = "ceil"
		}
	}
	flag := map[bool]int64{true: 1}
	spec := graph.NodeSpec{Op: "Resize", Outputs: []string{"y"}, Inputs: make([]*graph.Value, len(values)), Attrs: []*graph.Attribute{
		graph.StringAttr("mode", r.Mode), graph.StringAttr("coordinate_transformation_mode", r.Coordinates),
		graph.StringAttr("nearest_mode", r.Nearest), graph.FloatAttr("cubic_coeff_a", r.CubicA),
		graph.IntAttr("exclude_outside", flag[r.ExcludeOutside]), graph.IntAttr("antialias", flag[r.Antialias]),
	}}
	const newestResize = 19
	g := graph.New("", newestResize).Graph()
	for j, value := range values {
		if value != nil {
			spec.Inputs[j] = g.AddInitializer(fmt.Sprint("in", j), graph.NewTensor(value))
		}
	}
	results, err := eval.Run(g.AddNode(spec), values)
	if err != nil {
		return nil, err
	}
	return results[0].Convert(elem)
}
