package cure

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/eval"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func resizeCures() []*Cure {
	return []*Cure{
		operator("resize-by-axes", "write a Resize as a Gather, or a product with a constant matrix, for each axis", "Resize Upsample", resizeByAxes,
			lacking(reason.Attribute, reason.InputValue, reason.Shape, reason.Rank, reason.Type, reason.Context, "resize-nearest", "resize-linear-3d")...),
		operator("grid-sample-as-gather", "compute a GridSample from the gathered pixels around each point", "GridSample", lowered(opset.GridSample),
			lacking(reason.Attribute, reason.Rank)...),
		operator("expand-affine-grid", "write an AffineGrid as Mul and Add", "AffineGrid", lowered(opset.AffineGrid), lacking()...),
	}
}

// resizeByAxes learns what happens along each axis by resizing a probe.
func resizeByAxes(s site) error {
	if s.rank() < 0 {
		return errNoRank
	}
	if fold, _ := foldQuantizedSizes.Match(s.e, s.n); fold != nil {
		fold()
	}
	r, err := ops.ResizeOf(s.n, s.e.Facts, s.rank())
	switch {
	case err != nil:
		return err
	case r.ROI != nil || r.Policy != "stretch":
		return errors.New("it crops, or keeps the aspect ratio")
	case r.Mode != "nearest" && !s.elem().IsFloat():
		return errors.New("it interpolates integers")
	}
	y := s.in(0)
	for i, axis := range r.Axes {
		from, fixed := s.size(y, axis)
		to, fixedResult := s.size(s.n.Output(0), axis)
		if r.Scales != nil && r.Scales[i] == 1 || r.Sizes != nil && fixed && from == to {
			continue
		}
		if !fixed || !fixedResult {
			return ErrNotFixed
		}
		if y, err = s.resizeAxis(y, r, i, from, to); err != nil {
			return err
		}
	}
	return s.replace(y)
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
		return s.pick(x, r.Axes[i], indices), nil
	}
	identity := make([]float32, from*from)
	for j := range from {
		identity[j*from+j] = 1
	}
	matrix, err := resizeRows(r, i, identity, from, s.elem())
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
