package qnn

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// The provider keeps one tensor for each name, in the layout and with the scale that the first node gives it.
// A later node that needs another form is refused if the validator notices, and computes nonsense if not.

// A layout is the order in which the provider stores the elements of an input.
type layout uint8

const (
	asGiven          layout = iota
	ownCopy                 // under a name that no other node uses
	transposed              // a Gemm's matrix
	flatBias                // [N] for [1,N]
	kernel                  // a Conv's weights, spatial axes first
	transposedKernel        // a ConvTranspose's, which have their channels the other way round
)

func layoutOf(g *unit.Graph, u *unit.Unit, i int) layout {
	o := u.Input(i)
	switch op := u.Node.Op(); {
	case op == "Gemm" && i == 2:
		if dims := o.Shape(); len(dims) == 2 && dims[0] == 1 && (o.Constant() || !validated(g.Of(o.Value.Producer()))) {
			return flatBias
		}
	case !o.Constant():
	case op == "Gemm" && (i == 0 && ops.Int(u.Node, "transA") != 0 || i == 1 && ops.Int(u.Node, "transB") == 0):
		return transposed
	case op == "MatMul" && (o.Rank() == 1 || i == 1 && o.Rank() == 2), op == "BatchNormalization" && i > 0:
		return ownCopy
	case op == "Conv" && i == 1:
		return kernel
	case op == "ConvTranspose" && i == 1:
		return transposedKernel
	}
	return asGiven
}

// of returns the dims that a tensor has in the layout.
func (l layout) of(dims []int64) []int64 {
	switch {
	case len(dims) < 2 || l == asGiven || l == ownCopy:
		return dims
	case l == flatBias:
		return dims[1:]
	case l == transposed:
		return []int64{dims[1], dims[0]}
	}
	spatial := dims[2:]
	if len(spatial) == 1 {
		spatial = []int64{1, spatial[0]}
	}
	if l == kernel {
		return slices.Concat(spatial, []int64{dims[1], dims[0]})
	}
	return slices.Concat(spatial, dims[:2])
}

// mayDifferInLayout spares most tensors the bookkeeping.
func mayDifferInLayout(o unit.Operand) bool {
	return o.Value != nil && len(o.Value.Uses()) > 1 && o.Rank() > 1 && (o.Constant() || o.Rank() == 2 && o.Dim(0).Is(1))
}

// A reading is one input of a unit.
type reading struct {
	*unit.Unit
	input int
}

// markFirstReader notes a unit as the one that gives its inputs their form, unless another has come to the validator.
func markFirstReader(g *unit.Graph, u *unit.Unit) {
	for i, o := range u.Inputs {
		if !mayDifferInLayout(o) || layoutOf(g, u, i) == ownCopy {
			continue
		}
		if firsts := notesOf(g).firstReaders; firsts[o.Value].Unit != u && !validated(firsts[o.Value].Unit) {
			firsts[o.Value] = reading{u, i}
		}
	}
}

// oneLayout refuses a unit whose input an earlier one has given dims that do not suit it.
func oneLayout(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for i, o := range u.Inputs {
		if !mayDifferInLayout(o) {
			continue
		}
		first := notesOf(g).firstReaders[o.Value]
		if first.Unit == nil || convolves(u) && !u.ChannelsLast() { // it is validated only then
			continue
		}
		held, needed := layoutOf(g, first.Unit, first.input), layoutOf(g, u, i)
		if needed != ownCopy && !slices.Equal(held.of(o.Shape()), needed.of(o.Shape())) && !overlooksDims(u, i, held) {
			return reason.New(reason.Context, o.Value, "input %d is shared with a %s, for which the provider gives it other dims", i, first.Node.Op()).
				WithRemedy("give each node a tensor of its own")
		}
	}
	return nil
}

// overlooksDims reports whether a unit passes the validator although it gets an input in another layout.
func overlooksDims(u *unit.Unit, i int, held layout) bool {
	switch {
	case u.Is("Gemm") && i == 2:
		return !u.Input(i).Constant() && !u.Input(i).Value.IsInput() && !u.Input(i).Value.IsOutput() // it is then added in a step of its own
	case u.Is("Gemm"):
		return i == 0 // only its size counts
	case held != flatBias:
		return u.Is("Gather")
	}
	return ops.IsBroadcast(u.Node) && slices.ContainsFunc(u.Inputs, func(o unit.Operand) bool { return o.Value != u.Input(i).Value && o.Rank() > 1 })
}

// A form is a layout, and the node that gives the scale if there is one.
type form struct {
	layout    layout
	quantizer *graph.Node
}

// sharedTensors finds the units of a partition that get a tensor in the form of another unit.
func sharedTensors(g *unit.Graph) (faults []unit.Fault) {
	held := map[*graph.Value]form{}
	for _, u := range g.Units {
		for i, o := range u.Inputs {
			needed := form{quantizer: o.Quantizer}
			if i == 0 && ops.IsDequantize(u.Node) {
				needed.quantizer = u.Node
			}
			if needed.quantizer == nil && !mayDifferInLayout(o) {
				continue
			}
			if needed.layout = layoutOf(g, u, i); needed.layout == ownCopy {
				continue
			}
			if first, known := held[o.Value]; !known {
				held[o.Value] = needed
			} else if why := clash(g, o, first, needed); why != nil {
				faults = append(faults, unit.Fault{Node: u.Node, Reason: *why})
			}
		}
		for _, o := range u.Outputs {
			if q := o.Value.Producer(); ops.IsQuantize(q) {
				held[o.Value] = form{quantizer: q}
			}
		}
	}
	return faults
}

func clash(g *unit.Graph, o unit.Operand, held, needed form) *reason.Reason {
	switch {
	case held.layout != needed.layout && held.layout != flatBias && needed.layout != flatBias:
		return reason.New("shared-layout", o.Value, "a weight that nodes read in two layouts reaches both in one of them (on the emulator)").
			WithRemedy("give each node a copy of the weight")
	case held.quantizer != nil && needed.quantizer != nil && !readAlike(g, o, held.quantizer, needed.quantizer):
		return reason.New("shared-scale", o.Value, "integers that nodes read with two scales or zero points reach both with one of them (on the emulator)").
			WithRemedy("give each scale a tensor of its own")
	}
	return nil
}

// unnoticed is the relative error of float16.
const unnoticed = 1e-3

// readAlike reports whether two quantizers take the integers o for the same numbers, as far as can be told.
func readAlike(g *unit.Graph, o unit.Operand, a, b *graph.Node) bool {
	if g.Integers(a).Layout == quant.PerChannel && g.Integers(b).Layout == quant.PerChannel && channelOf(a, o) != channelOf(b, o) {
		return false
	}
	p, q := quant.Of(a), quant.Of(b)
	if p == q {
		return true
	}
	zero := func(p quant.Params) []float64 {
		if p.Zero == nil {
			return []float64{0}
		}
		return g.Numbers(p.Zero)
	}
	if differ(zero(p), zero(q), 0) {
		return false
	}
	if !differ(g.Numbers(p.Scale), g.Numbers(q.Scale), unnoticed) {
		return true
	}
	// Zeros are the same at any scale, and the runtime merges biases that hold nothing else.
	const longestBias = 1 << 16
	dims, static := o.Static()
	return o.Constant() && static && ops.Product(dims) <= longestBias && !differ(g.Numbers(o.Value), zero(p), 0)
}

// differ compares lists of which one may stand for all elements. One that is not known differs from none.
func differ(a, b []float64, tolerance float64) bool {
	for i := 0; len(a) > 0 && len(b) > 0 && i < max(len(a), len(b)); i++ {
		if x, y := a[i%len(a)], b[i%len(b)]; math.Abs(x-y) > tolerance*math.Abs(x) {
			return true
		}
	}
	return false
}

// channelOf returns the axis of o along which a quantizer has its scales.
func channelOf(quantizer *graph.Node, o unit.Operand) int {
	axis, _ := quant.Axis(quantizer, o.Rank())
	return axis
}

func convolves(u *unit.Unit) bool { return u.Node.Op() == "Conv" || u.Node.Op() == "ConvTranspose" }
