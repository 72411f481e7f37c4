package opset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// legacyChanges lists the changes up to opset 7. No model goes down past them.
func legacyChanges() []change {
	return []change{
		{2, "GlobalLpPool LpPool", wholeNorm, nil},
		{2, "Pad", padsByNewName, nil},
		{2, "Split", splitByAttribute, nil},
		{3, "GRU", forwardByDefault, nil},
		{4, "Concat", concatWithAxis, nil},
		{6, "Cast", castByCode, nil},
		{6, "Tile", tileAllAxes, nil},
		{7, "Add And Div Equal Greater Less Mul Or Pow Sub Xor", alignedAtEnd, nil},
		{7, "BatchNormalization", batchNormByOutputs, nil},
		{7, "Dropout", without("is_test"), nil},
		{7, "Gemm", without("broadcast"), nil},
		{7, "GRU LSTM RNN", without("output_sequence"), nil},
		{7, "PRelu", slopeByChannel, nil},
		{7, "Upsample", upsampleAllAxes, nil},
	}
}

func wholeNorm(s *site) error {
	if s.Node.Is("LpPool") && !ops.Has(s.Node, "kernel_shape") {
		return errors.New("it has no kernel_shape")
	}
	p := s.Float("p")
	if p != math.Trunc(p) || p < 1 || p > math.MaxInt32 {
		return s.needs("p = %v", p)
	}
	s.SetAttrs(graph.IntAttr("p", int64(p)))
	return nil
}

func padsByNewName(s *site) error {
	s.SetAttrs(graph.IntsAttr("pads", ops.Ints(s.Node, "paddings")...))
	s.DropAttrs("paddings")
	return nil
}

// splitByAttribute makes integers of the sizes, which an input held in the data's type.
func splitByAttribute(s *site) error {
	if s.In(1) != nil {
		s.Editor.SetInput(s.Node, 1, s.As(s.In(1), tensorvalue.Int64))
	}
	return nil
}

// forwardByDefault keeps the first schema's misspelt default out of the model.
func forwardByDefault(s *site) error {
	if s.Text("direction") == "foward" { //nolint:misspell // as in the schema
		s.SetAttrs(graph.StringAttr("direction", "forward"))
	}
	return nil
}

func concatWithAxis(s *site) error {
	if !ops.Has(s.Node, "axis") {
		s.SetAttrs(graph.IntAttr("axis", 1))
	}
	return nil
}

func castByCode(s *site) error {
	to := ops.Elem(s.Node, "to")
	if !to.Valid() {
		return fmt.Errorf("%q is no element type", s.Text("to"))
	}
	s.SetAttrs(graph.IntAttr("to", int64(to)))
	return nil
}

// tileAllAxes turns a count and an axis into a count for each axis.
func tileAllAxes(s *site) error {
	if s.Rank() < 0 {
		return edit.ErrNoRank
	}
	tiles, axis := s.As(s.Reshape(s.In(1), 1), tensorvalue.Int64), s.As(s.Reshape(s.In(2), 1), tensorvalue.Int64)
	one, rank := s.Ints(1), s.Ints(int64(s.Rank()))
	offsets := s.Op("Sub", s.Ints(lists.Convert[int64](ops.Span(0, s.Rank()))...), axis)
	chosen := s.Op("Or", s.Op("Equal", offsets, s.Ints(0)), s.Op("Equal", offsets, rank))
	repeats := s.Op("Add", s.Op("Mul", s.Cast(chosen, tensorvalue.Int64), s.Op("Sub", tiles, one)), one)
	s.Editor.SetInputs(s.Node, s.In(0), s.Known(repeats))
	return nil
}

// alignedAtEnd gives the second operand the trailing dims that put it at the node's axis.
func alignedAtEnd(s *site) error {
	b := s.In(1)
	if s.Int("broadcast") != 0 && ops.Has(s.Node, "axis") && !s.Fact(b).Count().Is(1) {
		axis, err := s.Axis()
		if err != nil || s.Editor.Rank(b) < 0 {
			return cmp.Or(err, edit.ErrNoRank)
		}
		s.padDims(1, s.Rank()-axis)
	}
	s.DropAttrs("broadcast", "axis")
	return nil
}

// padDims adds trailing dims of 1 to an input, up to a rank.
func (s *site) padDims(input, rank int) {
	if v := s.In(input); s.Editor.Rank(v) < rank {
		s.Editor.SetInput(s.Node, input, s.Known(s.Unsqueeze(v, ops.Span(s.Editor.Rank(v), rank)...)))
	}
}

// slopeByChannel lays a vector of slopes along the channels, where broadcasting would put it last.
func slopeByChannel(s *site) error {
	slope := s.Fact(s.In(1))
	switch {
	case slope.Count().Is(1) || slope.Rank() > 1:
	case s.Rank() < 0 || slope.Rank() < 0:
		return edit.ErrNoRank
	case !sym.Differ(slope.Dim(0), s.Fact(s.In(0)).Dim(1)):
		s.padDims(1, s.Rank()-1)
	}
	return nil
}

// batchNormByOutputs leaves it to the outputs to say whether the node trains, as opset 7 does.
func batchNormByOutputs(s *site) error {
	if !slices.ContainsFunc(s.Node.Outputs()[1:], (*graph.Value).IsUsed) && s.Int("is_test") != 0 {
		for i := len(s.Node.Outputs()) - 1; i > 0; i-- {
			s.Node.SetOutput(i, nil)
		}
	} else if s.Int("is_test") != 0 {
		return s.needs("a use of the statistics in test mode")
	}
	if s.Editor.Rank(s.In(1)) == 1 && len(s.Node.Outputs()) == 1 { // the parameters are by channel either way
		s.DropAttrs("spatial")
	}
	s.DropAttrs("is_test")
	return nil
}

func upsampleAllAxes(s *site) error {
	s.SetAttrs(graph.FloatsAttr("scales", 1, 1, ops.Float(s.Node, "height_scale"), ops.Float(s.Node, "width_scale")))
	if s.Text("mode") == "bilinear" {
		s.SetAttrs(graph.StringAttr("mode", "linear"))
	}
	s.DropAttrs("height_scale", "width_scale")
	return nil
}

// stateTheImplied writes out what the first IR versions leave unsaid: the opset, and the kind of each attribute.
func (c *conversion) stateTheImplied() {
	m := c.e.Model
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			for _, a := range slices.Clone(n.Attrs()) {
				if stated := withKind(a); stated != nil {
					c.e.SetAttr(n, stated)
				}
			}
		}
	}
	if len(m.Opsets()) == 0 {
		m.SetOpset("", 1)
		_ = c.e.Reinfer() // it fails only for options, which have passed before
	}
}

// withKind makes an attribute anew, or returns nil for a kind that no operator of the time had.
func withKind(a *graph.Attribute) *graph.Attribute {
	switch name := a.Name(); a.Kind() {
	case graph.AttrInt:
		return graph.IntAttr(name, a.Int())
	case graph.AttrInts:
		return graph.IntsAttr(name, a.Ints()...)
	case graph.AttrFloat:
		return graph.FloatAttr(name, a.Float())
	case graph.AttrFloats:
		return graph.FloatsAttr(name, a.Floats()...)
	case graph.AttrString:
		return graph.StringAttr(name, a.Text())
	case graph.AttrStrings:
		return graph.StringsAttr(name, a.Texts()...)
	case graph.AttrTensor:
		return graph.TensorAttr(name, a.Tensor())
	}
	return nil
}
