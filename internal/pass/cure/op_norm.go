package cure

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func normCures() []*Cure {
	const layerNorms = "LayerNormalization RMSNormalization SimplifiedLayerNormalization"
	ofImages := operator("norm-of-images", "reshape around an instance or batch norm, so that it works on images", "InstanceNormalization BatchNormalization",
		normOfImages, reason.Rank, reason.Context, "group-norm-gain")
	ofImages.KeepsUnits = true
	return []*Cure{
		operator("norm-of-rows", "reshape around a layer norm, so that it works on the rows of a matrix", layerNorms, normOfRows,
			reason.Attribute, reason.Rank, "rms-norm-planes"),
		ofImages,
		operator("expand-layer-norm", "write a layer or RMS norm as reductions and arithmetic", layerNorms, lowered(opset.LayerNorm),
			lacking(reason.Arity, reason.Attribute, reason.Shape, reason.ConstantInput)...),
		operator("expand-norm", "write an instance, batch or Lp norm as arithmetic", "InstanceNormalization BatchNormalization LpNormalization", expandNorm,
			lacking(reason.Attribute, reason.ConstantInput, reason.Context)...),
		operator("group-norm-as-instances", "write a GroupNormalization as an InstanceNormalization", "GroupNormalization", lowered(opset.GroupNorm),
			lacking(reason.Rank)...),
		operator("scale-before-squaring", "divide by the largest element before the squares of an RMS norm", "ReduceMean", scaleBeforeSquaring, "square-overflow"),
	}
}

func normOfRows(s site) error {
	axis, err := s.Axis()
	if err != nil || s.Rank() == 2 && axis == 1 {
		return err
	}
	inputs := slices.Clone(s.Node.Inputs())
	for i, v := range inputs {
		switch {
		case i == 0:
			inputs[i] = s.OnAxis(axis).Op("Flatten", v)
		case v == nil:
		case s.Editor.Rank(v) < 0 || s.Editor.Rank(v) > s.Rank()-axis:
			return errors.New("its scale or bias differs from row to row")
		default:
			inputs[i] = s.Reshape(s.Op("Expand", v, s.DimsFrom(s.In(0), axis, s.Rank())), -1)
		}
	}
	return s.replaceReshaped(s.OnAxis(-1).Like(s.Node, inputs...))
}

func normOfImages(s site) error {
	if s.Rank() < 2 || s.Rank() == 4 || ops.IsTraining(s.Node, s.Editor.Facts) {
		return nil
	}
	inputs := slices.Clone(s.Node.Inputs())
	inputs[0] = s.planes(inputs[0], 4)
	return s.replaceReshaped(s.Like(s.Node, inputs...))
}

func expandNorm(s site) error {
	x := s.In(0)
	if s.Node.Is("LpNormalization") {
		x = s.Wide(x)
		norm := s.Along(fmt.Sprint("ReduceL", s.Int("p")), x, int(s.Int("axis")))
		return s.Replace(s.converted(s.Op("Where", s.By("Equal", norm, 0), s.Number(x, 0), s.Op("Div", x, norm)), s.Elem()))
	}
	if s.Rank() < 2 || ops.IsTraining(s.Node, s.Editor.Facts) {
		return nil
	}
	x = s.Wide(x)
	perChannel := func(i int) *graph.Value {
		return s.converted(s.Reshape(s.In(i), column(-1, s.Rank()-2)...), s.Editor.Elem(x))
	}
	var mean, variance *graph.Value
	if s.Node.Is("BatchNormalization") {
		mean, variance = perChannel(3), perChannel(4)
	} else {
		mean = s.Along("ReduceMean", x, ops.Span(2, s.Rank())...)
	}
	centred := s.Op("Sub", x, mean)
	if variance == nil {
		variance = s.Along("ReduceMean", s.Op("Mul", centred, centred), ops.Span(2, s.Rank())...)
	}
	scale, shift := s.Op("Div", perChannel(1), s.Op("Sqrt", s.By("Add", variance, s.Float("epsilon")))), perChannel(2)
	// Runtimes move the mean into the shift. Centring is more precise in 16 bits, but differs for an infinite scale.
	if s.Node.Is("BatchNormalization") || !s.boundsOf(s.In(1)).finite() {
		centred, shift = x, s.Op("Sub", shift, s.Op("Mul", mean, scale))
	}
	return s.Replace(s.converted(s.Op("Add", s.Op("Mul", centred, scale), shift), s.Elem()))
}

// scaleBeforeSquaring writes sqrt(mean(x²) + ε) as m * sqrt(mean((x/m)²) + ε/m²). No fixed m
// suits 16 bits: one that keeps large squares finite turns small ones into 0.
func scaleBeforeSquaring(s site) error {
	x, root, epsilon := s.rootMeanSquare()
	r, err := ops.ReduceOf(s.Node, s.Editor.Facts, max(s.Rank(), 0))
	if root == nil || err != nil || !r.KeepDims || len(r.Axes) == 0 {
		return err
	}
	count := 1.0
	for _, axis := range r.Axes {
		size, fixed := s.Size(x, axis)
		if !fixed {
			return ErrNotFixed
		}
		count *= float64(size)
	}
	floor := s.Number(x, math.Sqrt(epsilon))
	largest := s.Op("Max", s.Along("ReduceMax", s.Op("Abs", x), r.Axes...), floor)
	if half := ops.Largest(tensorvalue.Float16); s.Elem() != tensorvalue.Float16 { // what is larger is left to overflow as it did
		largest = s.Op("Where", s.By("Greater", largest, half), s.Number(x, 1), largest)
	}
	squared := func(v *graph.Value) *graph.Value {
		v = s.Op("Div", v, largest)
		return s.Op("Mul", v, v)
	}
	mean := s.By("Div", s.Along("ReduceSum", squared(x), r.Axes...), count)
	s.Editor.Replace(root, s.Op("Mul", s.Op("Sqrt", s.Op("Add", mean, squared(floor))), largest))
	return nil
}

// rootMeanSquare matches root = sqrt(mean(x²) + epsilon) around a ReduceMean; root is nil if that is not there.
func (s site) rootMeanSquare() (x, root *graph.Value, epsilon float64) {
	square, mean := edit.Producer(s.In(0), "Pow", "Mul"), s.Node.Output(0)
	if square == nil || square.Is("Mul") && square.Input(0) != square.Input(1) ||
		square.Is("Pow") && !slices.Equal(knownNumbers(s.Editor, square.Input(1)), []float64{2}) {
		return nil, nil, 0
	}
	for _, use := range mean.Uses() {
		sum := use.Node
		if !sum.Is("Add") || !s.Editor.SameShape(sum.Output(0), mean) || !s.Editor.SameShape(square.Input(0), s.In(0)) {
			continue
		}
		added := knownNumbers(s.Editor, sum.Input(1-use.Index))
		for _, next := range sum.Output(0).Uses() {
			if next.Node.Is("Sqrt") && next.Node.Graph() == s.Node.Graph() && len(added) == 1 && added[0] > 0 {
				return square.Input(0), next.Node.Output(0), added[0]
			}
		}
	}
	return nil, nil, 0
}
