package opset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func scanBatch(*site) error {
	return errors.New("at opset 8, Scan has a batch axis and sequence lengths, which later ones lack")
}

// withoutMask drops Dropout's mask, whose type changed.
func withoutMask(s *site) error {
	mask := s.n.Output(1)
	if mask == nil {
		return nil
	}
	if mask.IsUsed() {
		return s.needs("this type of mask")
	}
	s.n.SetOutput(1, nil)
	return nil
}

func inferenceDropout(s *site) error {
	if ops.IsTraining(s.n, s.e.Facts) {
		return s.needs("training mode")
	}
	if mask := s.n.Output(1); mask != nil && mask.IsUsed() { // older versions leave it undefined outside training
		kept := graph.TensorAttr("value", graph.NewTensor(tensorvalue.Vector(true)))
		return s.replace(s.in(0), s.With(kept).Op("ConstantOfShape", s.Op("Shape", s.in(0))))
	}
	s.drop("seed")
	s.keepInputs(1)
	return nil
}

func inferenceBatchNorm(s *site) error {
	if s.int("training_mode") != 0 || slices.ContainsFunc(s.n.Outputs()[1:], func(v *graph.Value) bool { return v != nil }) {
		return errors.New("in training mode, its outputs before and from opset 14 differ")
	}
	return nil
}

func batchNormOfOneType(s *site) error {
	for i, v := range slices.Clone(s.n.Inputs()) {
		if s.elem().Valid() && s.e.Elem(v).Valid() {
			s.e.SetInput(s.n, i, s.as(v, s.elem()))
		}
	}
	return nil
}

// sequenceFirst transposes around a recurrent layer that has its batch first.
func sequenceFirst(s *site) error {
	if s.int("layout") == 0 {
		return nil
	}
	inputs := slices.Clone(s.n.Inputs())
	for i, v := range inputs {
		if v != nil && (i == 0 || i == s.old.InputIndex("initial_h") || i == s.old.InputIndex("initial_c")) {
			inputs[i] = s.Transpose(v, 1, 0, 2)
		}
	}
	outputs := s.With(s.n.Attrs()...).With(graph.IntAttr("layout", 0)).Multi(s.n.Op(), len(s.n.Outputs()), inputs...)
	for i, v := range outputs {
		if i == 0 {
			outputs[i] = s.Transpose(v, 2, 0, 1, 3)
		} else {
			outputs[i] = s.Transpose(v, 1, 0, 2)
		}
	}
	return s.replace(outputs...)
}

// withoutCeilMode pads the end of each axis by what the last window needs.
func withoutCeilMode(s *site) error {
	w, err := ops.WindowOf(s.n, nil)
	if err != nil || !w.Ceil {
		return err
	}
	ends := slices.Clone(w.End)
	for i := range ends {
		size, fixed := s.size(s.in(0), 2+i)
		if w.Strides[i] == 1 || w.Same() {
			continue
		}
		if !fixed {
			return s.needs("ceil_mode with dims that are not fixed")
		}
		reach := (w.Output(i, size)-1)*w.Strides[i] + w.Extent(i) - size - w.Begin[i]
		if reach > ends[i] && s.int("count_include_pad") != 0 {
			return s.needs("ceil_mode with count_include_pad")
		}
		ends[i] = max(reach, 0)
	}
	if !slices.Equal(ends, w.End) {
		s.drop("auto_pad")
		s.set(graph.IntsAttr("pads", slices.Concat(w.Begin, ends)...))
	}
	s.drop("ceil_mode")
	return nil
}

// withoutEmptyWindow avoids ceil_mode where it would start a window past the
// input, which shape inference counts before opset 22 and runtimes never do.
func withoutEmptyWindow(s *site) error {
	w, err := ops.WindowOf(s.n, nil)
	if err != nil || !w.Ceil || w.AutoPad != ops.NotSet {
		return err
	}
	for i, stride := range w.Strides {
		size, fixed := s.size(s.in(0), 2+i)
		if fixed && (w.Output(i, size)-1)*stride < size+w.Begin[i]+w.End[i]-w.Extent(i) {
			if withoutCeilMode(s) != nil {
				s.warn("shape inference before opset 22 counts one window more than runtimes compute")
			}
			break
		}
	}
	return nil
}

// layerNorm expands LayerNormalization and RMSNormalization as exporters write them, so that runtimes fuse them again.
func layerNorm(s *site) error {
	first, end := int(s.int("axis")), 0
	if first >= 0 {
		if end = s.rank(); end <= first {
			return errRank
		}
	} else if first < -max(s.rank(), 32) {
		return errors.New("its axis is out of range")
	}
	if err := s.typed(); err != nil {
		return err
	}
	axes, x := ops.Span(first, end), s.in(0)
	if s.elem() != tensorvalue.Float64 {
		x = s.as(x, ops.Elem(s.n, "stash_type"))
	}
	var mean, inverse *graph.Value
	if s.n.Is("LayerNormalization") {
		mean = s.Along("ReduceMean", x, axes...)
		x = s.Op("Sub", x, mean)
	}
	variance := s.Along("ReduceMean", s.Op("Pow", x, s.number(x, 2)), axes...)
	deviation := s.Op("Sqrt", s.Op("Add", variance, s.number(x, float64(ops.Float(s.n, "epsilon")))))
	y := s.Op("Mul", s.as(s.Op("Div", x, deviation), cmp.Or(s.e.Elem(s.in(1)), s.elem())), s.in(1))
	if s.in(2) != nil {
		y = s.Op("Add", y, s.in(2))
	}
	if mean != nil {
		stash := ops.Elem(s.n, "stash_type")
		mean, inverse = s.as(mean, stash), s.as(s.Op("Reciprocal", deviation), stash)
	}
	return s.replace(y, mean, inverse)
}

// groupNorm treats each group as an instance. It never stops at opsets 18 to 20, whose version ONNX withdrew.
func groupNorm(s *site) error {
	groups := s.int("num_groups")
	if s.rank() < 2 {
		return errRank
	}
	if groups < 1 || groups > maxTable {
		return fmt.Errorf("num_groups is %d", groups)
	}
	if err := s.typed(); err != nil {
		return err
	}
	x := s.in(0)
	scale, bias := s.in(1), s.in(2)
	filled := func(value float32) *graph.Value {
		return s.as(s.Const(tensorvalue.Vector(slices.Repeat([]float32{value}, int(groups))...)), s.elem())
	}
	if s.from >= 21 {
		scale, bias = filled(1), filled(0)
	}
	y := s.With(graph.FloatAttr("epsilon", ops.Float(s.n, "epsilon"))).Op("InstanceNormalization", s.Reshape(x, 0, groups, -1), scale, bias)
	y = s.reshape(y, s.known(s.Op("Shape", x)))
	if s.from >= 21 {
		column := s.column(1)
		y = s.Op("Add", s.Op("Mul", y, s.known(s.Reshape(s.in(1), column...))), s.known(s.Reshape(s.in(2), column...)))
	}
	return s.replace(y)
}

// groupNormByChannel repeats each group's scale and bias for its channels.
func groupNormByChannel(s *site) error {
	perGroup := s.known(s.Concat(0, s.Ints(1), s.Op("Div", s.dims(s.in(0), 1), s.Ints(s.int("num_groups")))))
	for i := 1; i <= 2; i++ {
		s.e.SetInput(s.n, i, s.known(s.Reshape(s.Op("Expand", s.Reshape(s.in(i), -1, 1), perGroup), -1)))
	}
	return nil
}

// keyCount returns the number of an Attention's keys, past ones included.
func (s *site) keyCount() sym.Expr {
	keys := sym.Int(0)
	for _, v := range []*graph.Value{s.in(1), s.in(ops.AttentionPastKey)} {
		if v != nil {
			keys = sym.Add(keys, s.fact(v).Dim(s.e.Rank(v)-2))
		}
	}
	return keys
}

func (s *site) maskCoversKeys() bool {
	mask := s.in(ops.AttentionMask)
	return mask == nil || s.e.Rank(mask) > 0 && edit.SameDim(s.fact(mask).Dim(s.e.Rank(mask)-1), s.keyCount())
}

// attentionFullMask broadcasts a mask of one column, which opset 24 would pad.
func attentionFullMask(s *site) error {
	mask := s.in(ops.AttentionMask)
	if s.maskCoversKeys() || s.e.Rank(mask) < 1 || s.e.Rank(s.in(1)) < 2 || !s.fact(mask).Dim(s.e.Rank(mask)-1).Is(1) {
		return nil
	}
	keys := s.dims(s.in(1), s.e.Rank(s.in(1))-2)
	if past := s.in(ops.AttentionPastKey); past != nil {
		keys = s.known(s.Op("Add", keys, s.dims(past, 2)))
	}
	s.e.SetInput(s.n, ops.AttentionMask, s.Op("Expand", mask, keys))
	return nil
}

func attentionShortMask(s *site) error {
	if !s.maskCoversKeys() {
		return s.needs("a mask that may be shorter than the keys")
	}
	return nil
}
