package qnn

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// lastDim returns an operand's last dim, 1 for a scalar or if the shape is not fixed.
func lastDim(o unit.Operand) int64 {
	if dims := o.Shape(); len(dims) > 0 {
		return dims[len(dims)-1]
	}
	return 1
}

// isVector reports whether all dims but the last are 1.
func isVector(dims []int64) bool {
	return len(dims) == 0 || ops.AllAre(dims[:len(dims)-1], 1)
}

func noTrailingOmission(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if last := len(u.Inputs) - 1; last >= 0 && u.Inputs[last].Value == nil {
		return reason.New(reason.Arity, nil, "input %d is omitted by an empty name, which the provider takes for a tensor", last).
			WithRemedy("drop the empty name")
	}
	return nil
}

// noDoubleInput is the one place where float64 is refused: elsewhere the provider reads it as float32.
func noDoubleInput(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if o.Value.IsInput() && o.Elem == tensorvalue.Float64 && !o.Constant() {
			return reason.New(reason.Type, o.Value, "input %d is float64 and an input of the graph", i)
		}
	}
	return nil
}

// gemmBias applies to a quantized Gemm; a float one is split into a product and a sum.
func gemmBias(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	bias := u.Input(2)
	if bias.Value != nil && (!isVector(bias.Shape()) || lastDim(bias) != lastDim(u.Output(0))) {
		return reason.New(reason.Shape, bias.Value, "the bias must have one element for each column")
	}
	return nil
}

// sharedBias adds to oneLayout the cases in which a Gemm's own operands need its bias of shape [1,N] as it is.
func sharedBias(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	bias := u.Input(2)
	v := bias.Value
	if dims := bias.Shape(); len(dims) != 2 || dims[0] != 1 || u.Quantized() || !bias.Constant() && !v.IsInput() && !v.IsOutput() {
		return nil
	}
	if v.Producer().Is("Gemm") || v == u.Input(0).Value {
		return reason.New(reason.Context, v, "its bias of shape [1,N] is used in another way too")
	}
	return nil
}

func vectorScale(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if !isVector(u.Input(1).Shape()) {
		return reason.New(reason.Shape, u.Input(1).Value, "the scale varies along an axis other than the last")
	}
	return nil
}

func twoByTwo(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if size := lastDim(u.Input(0)); size != 2 {
		return reason.New(reason.Shape, u.Input(0).Value, "the matrices are %dx%d; only 2x2 is taken", size, size)
	}
	return nil
}

func realSignal(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if u.Input(0).Rank() == 3 && lastDim(u.Input(0)) != 1 {
		return reason.New(reason.Shape, u.Input(0).Value, "the signal is complex")
	}
	return nil
}

func oddSize(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if size := ops.Int(u.Node, "size"); size%2 == 0 {
		return reason.New(reason.Attribute, nil, "size is %d; it must be odd", size)
	}
	return nil
}

func wholeBlocks(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if k, size := ops.Int(u.Node, "K"), ops.Int(u.Node, "block_size"); size <= 0 || k%size != 0 {
		return reason.New(reason.Attribute, nil, "K is %d; it must be a multiple of the block size %d", k, size)
	}
	return nil
}

func reflectedPads(g *unit.Graph, u *unit.Unit) *reason.Reason {
	dims := u.Input(0).Shape()
	pads, _ := ops.IntsOperand(u.Node, g.Facts, "pads")
	if ops.String(u.Node, "mode") != "reflect" || len(pads) != 2*len(dims) {
		return nil
	}
	for i, pad := range pads {
		if size := dims[i%len(dims)]; pad < 0 || pad >= size {
			return reason.New(reason.InputValue, u.Input(1).Value, "reflects %d elements of a dim of %d", pad, size)
		}
	}
	return nil
}

func reducesSomething(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if axes, _ := ops.Axes(u.Node, g.Facts); len(axes) == 0 && ops.Int(u.Node, "noop_with_empty_axes") != 0 {
		return reason.New(reason.Attribute, nil, "noop_with_empty_axes is 1 and there are no axes")
	}
	return nil
}

func sameLengths(g *unit.Graph, u *unit.Unit) *reason.Reason {
	if lengths, _ := g.Integral(u.Input(4).Value); len(slices.Compact(slices.Clone(lengths))) > 1 {
		return reason.New(reason.InputValue, u.Input(4).Value, "the sequences differ in length")
	}
	return nil
}

func spatialResize(g *unit.Graph, u *unit.Unit) *reason.Reason {
	from, to := u.Input(0).Shape(), u.Output(0).Shape()
	if u.ChannelsLast() || len(from) < 2 || len(from) != len(to) {
		return nil
	}
	if !slices.Equal(from[:2], to[:2]) {
		return reason.New(reason.Shape, u.Output(0).Value, "resizes the batch or the channels")
	}
	if ops.String(u.Node, "mode") != "cubic" {
		return nil
	}
	for i, scale := range g.Numbers(ops.Operand(u.Node, "scales")) {
		if i < len(from) && math.Abs(scale-float64(to[i])/float64(from[i])) > 1e-5 {
			return reason.New(reason.InputValue, u.Input(2).Value, "the cubic scale %.4g does not give a whole size", scale)
		}
	}
	return nil
}

// branches checks an If, which the provider turns into both branches and a select.
func branches(g *unit.Graph, u *unit.Unit) *reason.Reason {
	built := func(n *graph.Node) bool { return g.Of(n) != nil && g.Of(n).Built }
	for _, v := range u.Node.Captures() {
		// The provider sees an outer value only if a node that it has already built reads or writes it.
		switch {
		case v.IsInput(), built(v.Producer()), slices.ContainsFunc(v.Uses(), func(use graph.Use) bool { return built(use.Node) }):
		case v.Producer() == nil:
			return reason.New(reason.Subgraph, v, "a branch reads a constant of the outer graph")
		default:
			return reason.New(reason.Subgraph, v, "a branch reads the result of a node that the provider refuses or has yet to check")
		}
	}
	names := map[string]bool{}
	for _, branch := range u.Node.Subgraphs() {
		for _, v := range branch.Outputs() {
			if dims, ok := g.Facts.Of(v).Static(); !ok || !slices.Equal(dims, u.Output(0).Shape()) {
				return reason.New(reason.Subgraph, v, "the branches do not give one fixed shape")
			}
		}
		for v := range branch.Values() {
			if names[v.Name()] {
				return reason.New(reason.Subgraph, v, "the branches use the same name for two values")
			}
			names[v.Name()] = true
		}
		if why := g.Judge(branch); why != nil {
			return why
		}
	}
	return nil
}

func paddedIndices(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	for _, use := range u.Output(0).Value.Uses() {
		if !use.Node.Is("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND", "Transpose", "Reshape") {
			return reason.New(reason.Context, nil, "%s reads the result, which the provider pads with -1", use.Node.Op())
		}
	}
	return nil
}

// normParameters lets through what the provider applies in steps of their own, after the normalization.
func normParameters(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if !isVector(u.Input(1).Shape()) {
		return nil
	}
	for i := 1; i <= 2; i++ {
		if o := u.Input(i); o.Rank() > 1 && isVector(o.Shape()) {
			return reason.New(reason.Rank, o.Value, "input %d has rank %d; it must be 1", i, o.Rank())
		}
	}
	return nil
}

func reducesOuter(g *unit.Graph, u *unit.Unit) *reason.Reason {
	axes, _ := ops.Axes(u.Node, g.Facts)
	if u.Input(0).Rank() == 5 && (len(axes) == 0 || len(axes) > 1 && (slices.Contains(axes, 4) || slices.Contains(axes, -1))) {
		return reason.New(reason.Rank, u.Input(0).Value, "input 0 has rank 5, and is reduced along the last axis and another")
	}
	return nil
}
