package equalize

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/quantize/internal/product"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A strand is a set of values whose channels can be divided by common factors, and what must change for that.
type strand struct {
	channels int
	values   map[*graph.Value]axes
	points   []point // the values that products read and write

	sources, sinks []*graph.Node // products that write and read the values
	constants      []constant
	clips          []*graph.Node // whose upper bound becomes one for each channel
	// A strand that is not closed has one of these: a value that is divided for the sinks, or one that is multiplied back for all other readers.
	entry, exit *graph.Value

	carriers map[*graph.Node]int // the operand that brings the factors to a Mul or MatMul
}

// axes are those of a value that its channels lie along, the most significant first. Attention's heads make them two.
type axes []int

type point struct {
	value *graph.Value
	axis  int
}

// A constant is an operand with the channels along one axis, which is divided by the factors or multiplied.
type constant struct {
	graph.Use
	axis     int
	multiply bool
}

func (s *strand) addedNodes() int {
	if s.entry != nil || s.exit != nil {
		return len(s.clips) + 1
	}
	return len(s.clips)
}

func (s *strand) addPoint(v *graph.Value, axis int) {
	if !slices.Contains(s.points, point{v, axis}) {
		s.points = append(s.points, point{v, axis})
	}
}

type finder struct {
	*edit.Editor
	addNodes bool
	taken    map[*graph.Value]bool // by a strand, a subgraph or the model's outputs
	served   map[*graph.Node]bool  // the sinks so far
}

func newFinder(e *edit.Editor, addNodes bool) *finder {
	f := &finder{Editor: e, addNodes: addNodes, taken: map[*graph.Value]bool{}, served: map[*graph.Node]bool{}}
	fixed := slices.Clone(e.Model.Graph().Outputs())
	for n := range e.Model.Graph().Nodes() {
		fixed = append(fixed, n.Captures()...)
	}
	for _, v := range fixed {
		f.taken[v] = true
	}
	return f
}

func (f *finder) claim(s *strand) {
	for v := range s.values {
		f.taken[v] = true
	}
	for _, n := range s.sinks {
		f.served[n] = true
	}
}

// inputAxis returns the axis of the channels that a product with constant weights reads, or -1 for any other node.
func (f *finder) inputAxis(n *graph.Node) int {
	view, err := product.Of(n)
	switch {
	case err != nil || view.Batched || len(view.Weights.Shape()) < 2 || !f.Sound(n) || n.Input(0).Constant() != nil || f.Rank(n.Input(0)) < 1:
		return -1
	case n.Is("Conv", "ConvTranspose"):
		return 1
	case n.Is("Gemm") && ops.Int(n, "transA") != 0:
		return -1
	}
	return f.Rank(n.Input(0)) - 1
}

// size returns a dim of v, or 0 if it is not fixed.
func (f *finder) size(v *graph.Value, axis int) int {
	if dims := f.Dims(v); axis >= 0 && axis < len(dims) {
		if size, fixed := dims[axis].Int(); fixed {
			return int(size)
		}
	}
	return 0
}

func (f *finder) start(v *graph.Value, axis int) *strand {
	if f.size(v, axis) < 2 {
		return nil
	}
	return &strand{channels: f.size(v, axis), values: map[*graph.Value]axes{}, carriers: map[*graph.Node]int{}}
}

// closed returns the strand of v in which constants take all factors, or nil.
func (f *finder) closed(v *graph.Value, axis int) *strand {
	for operand := range 2 {
		if s := f.start(v, axis); s != nil && (&flood{f, s, operand}).join(v, axes{axis}) {
			return s
		}
	}
	return nil
}

// result returns the values from a product's own to the one that is rounded: a chip adds the bias and applies a Relu before that.
func (f *finder) result(n *graph.Node) []*graph.Value {
	chain := []*graph.Value{n.Output(0)}
	if add := pattern.Next(n, "Add"); add != nil && n.Is("MatMul") && pattern.Other(add, n.Output(0)).Constant() != nil && f.SameShape(n.Output(0), add.Output(0)) {
		n, chain = add, append(chain, add.Output(0))
	}
	if next := pattern.Reader(n.Output(0)); next != nil && f.isRectifier(next) {
		chain = append(chain, next.Output(0))
	}
	return chain
}

// isRectifier tells a Relu, and a Clip from 0.
func (f *finder) isRectifier(n *graph.Node) bool {
	if !n.Is("Clip") {
		return n.Is("Relu")
	}
	bounds, err := ops.ClipOf(n, f.Facts)
	return err == nil && bounds.Min == 0 && bounds.Max > 0 && bounds.Max < ops.Largest(tensorvalue.Float32)
}

// afterProduct returns the strand from a product to a Mul right after it, or nil.
func (f *finder) afterProduct(n *graph.Node) *strand {
	axis, chain := f.inputAxis(n), f.result(n)
	s := f.start(n.Output(0), axis)
	if s == nil || slices.ContainsFunc(chain, func(v *graph.Value) bool { return f.taken[v] }) {
		return nil
	}
	s.exit = chain[len(chain)-1]
	for _, v := range chain {
		s.values[v] = axes{axis}
	}
	if feedsOnlyAttention(s.exit) || slices.ContainsFunc(chain, func(v *graph.Value) bool { return !(&flood{f, s, 0}).behind(v, axes{axis}) }) {
		return nil
	}
	s.sinks = f.readers(s.exit, axis)
	return s
}

// feedsOnlyAttention reports whether v goes straight to products of two activations, which would round it again.
func feedsOnlyAttention(v *graph.Value) bool {
	return !v.IsOutput() && !slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		n := use.Node
		return !n.Is("MatMul") && (!ops.IsReshape(n) && !n.Is("Transpose") || !feedsOnlyAttention(n.Output(0)))
	})
}

// beforeProduct returns the strand from a Mul to the products that read what n does, or nil.
func (f *finder) beforeProduct(n *graph.Node) *strand {
	v, axis := n.Input(0), f.inputAxis(n)
	s := f.start(v, axis)
	if s == nil || f.served[n] || v.Producer() == nil {
		return nil
	}
	s.entry, s.sinks = v, f.readers(v, axis)
	s.addPoint(v, axis)
	return s
}

// readers returns the products that read the channels of v.
func (f *finder) readers(v *graph.Value, axis int) (products []*graph.Node) {
	for _, use := range v.Uses() {
		if use.Index == 0 && use.Node.Graph() == v.Graph() && f.inputAxis(use.Node) == axis {
			products = append(products, use.Node)
		}
	}
	return products
}
