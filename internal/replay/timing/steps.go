package timing

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/base/slab"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A kernel is what the provider computes as one: an operator, with the nodes that quantize it or are fused with it.
type kernel struct {
	Step
	partition int
	facts     *facts.Table
	ins       []tensor // by the positions of the operator's inputs
	outs      []tensor
	layout    layout
	follows   *kernel // the one that computes its first input that varies; may be nil
}

// A layout is the arrangement in which a kernel wants its inputs, and gives its results.
type layout int

const (
	inRowOrder layout = iota
	inTileOrder
	asGiven
)

func (k *kernel) in(i int) tensor {
	if i >= len(k.ins) {
		return tensor{}
	}
	return k.ins[i]
}

// A walk goes through the kernels of a replay in order.
type walk struct {
	*replay.Result
	memory  float64
	visit   func(*Step)
	latest  Step                        // not yet visited, unless it has no node
	spelled map[*graph.Node]*graph.Node // from spelledOut
	makers  []*kernel                   // by value id
	started map[int]bool
	present map[placed]bool // in a partition, in one layout or the other
	dims    slab.Of[float64]
	kernels slab.Of[kernel]
	tensors slab.Of[tensor]
}

type placed struct {
	value int32
	where int32 // the partition and the layout
}

func (k *kernel) placed(t tensor, l layout) placed {
	return placed{int32(t.value.ID()), int32(k.partition<<1 | int(l))}
}

// Steps lists the work of the first provider's partitions, on a chip with so many bytes of its own memory.
func Steps(r *replay.Result, memory int64) (steps []Step) {
	Walk(r, memory, func(s *Step) { steps = append(steps, *s) })
	return steps
}

// Walk shows each of Steps to visit, which must not keep it.
func Walk(r *replay.Result, memory int64, visit func(*Step)) {
	w := walk{
		Result: r, memory: float64(memory), visit: visit, makers: make([]*kernel, r.Model.ValueIDs()),
		started: map[int]bool{}, present: map[placed]bool{},
	}
	w.spelled = spelledOut(r)
	mains := make([]*graph.Node, r.Model.NodeIDs()) // by kernelOf, the node that does most of its work
	for n := range r.Model.Graph().Nodes() {
		if id := w.kernelOf(n); r.OnFirst(n) && id != nil && (mains[id.ID()] == nil || Rank(n) > Rank(mains[id.ID()])) {
			mains[id.ID()] = n
		}
	}
	var kernels []*kernel
	for n := range r.Model.Graph().Nodes() {
		if id := w.kernelOf(n); id != nil && n == mains[id.ID()] {
			k := w.newKernel(n)
			w.add(k)
			kernels = append(kernels, k)
		}
	}
	w.addSpills(kernels)
	w.begin(Step{})
}

// kernelOf returns the same node for all that are computed as one.
func (w *walk) kernelOf(n *graph.Node) *graph.Node { return cmp.Or(w.spelled[n], w.Of(n).Kernel) }

// Rank is highest for that one of the nodes which are computed as one that does most of the work.
func Rank(n *graph.Node) int {
	switch {
	case n.Is("Erf", "Tanh", "Transpose", "MatMulInteger", "ConvInteger") || ops.IsWeighted(n):
		return 3
	case ops.IsQuantizer(n):
		return 0
	case n.Is("Relu", "Clip") || ops.IsReshape(n):
		return 1
	}
	return 2
}

func (w *walk) newKernel(main *graph.Node) *kernel {
	k := w.kernels.One()
	k.Node, k.partition, k.facts = main, w.Of(main).Partition, w.Facts
	k.ins, k.outs = w.tensors.Take(len(main.Inputs()))[:0], w.tensors.Take(len(main.Outputs()))[:0]
	within := func(n *graph.Node) bool { return n != nil && w.kernelOf(n) == w.kernelOf(main) }
	known := true
	seen := func(inner, outer *graph.Value) tensor {
		if inner == nil {
			return tensor{}
		}
		known = known && w.Facts.Of(inner).IsStatic()
		t := tensor{value: outer, dims: w.dimsOf(w.Facts.Of(inner)), elem: w.Facts.Of(outer).Elem, constant: w.Facts.Of(outer).IsConstant()}
		t.quantized = !t.elem.IsFloat() && w.Facts.Of(inner).Elem.IsFloat()
		return t
	}
	for _, inner := range main.Inputs() {
		outer := inner
		for outer != nil && within(outer.Producer()) {
			outer = w.varyingInput(outer.Producer())
		}
		k.ins = append(k.ins, seen(inner, outer))
	}
	for _, inner := range main.Outputs() {
		outer := inner
		for outer != nil && len(outer.Uses()) > 0 && within(outer.Uses()[0].Node) {
			outer = outer.Uses()[0].Node.Output(0)
		}
		if outer != nil {
			k.outs = append(k.outs, seen(inner, outer))
		}
	}
	if known && len(k.outs) > 0 {
		if v := k.data().value; v != nil {
			k.follows = w.makers[v.ID()]
		}
		if k.op = cmp.Or(pricedAs[main.Op()], main.Op()); w.spelled[main].Is("Tanh") {
			k.op = "Gelu"
		} else if w.spelled[main] != nil {
			k.op, k.outs[0].dims = "LayerNormalization", k.in(0).dims
		}
		k.measure()
	}
	return k
}

// dimsOf returns none unless all dims are fixed.
func (w *walk) dimsOf(f *shape.Fact) []float64 {
	if !f.IsStatic() {
		return nil
	}
	dims := w.dims.Take(len(f.Dims))
	for i, d := range f.Dims {
		size, _ := d.Int()
		dims[i] = float64(size)
	}
	return dims
}

// varyingInput returns the first input that is not constant, or else the first.
func (w *walk) varyingInput(n *graph.Node) *graph.Value {
	for _, v := range n.Inputs() {
		if v != nil && !w.Facts.Of(v).IsConstant() {
			return v
		}
	}
	return n.Input(0)
}

// data returns the largest input that varies, or the first input of an operator whose others have roles of their own.
func (k *kernel) data() tensor {
	data := k.in(0)
	for _, t := range k.ins {
		if (ops.IsBroadcast(k.Node) || k.Node.Is("Concat")) && !t.constant && t.value != nil && (data.constant || t.elements() > data.elements()) {
			data = t
		}
	}
	return data
}

// add lists a kernel, with all that has to be moved for it.
func (w *walk) add(k *kernel) {
	if !w.started[k.partition] {
		w.started[k.partition] = true
		w.aside(k, Start, tensor{}).amounts[calls] = 1
	}
	if k.layout == asGiven {
		k.layout = inRowOrder
		if k.follows != nil && k.follows.partition == k.partition {
			k.layout = k.follows.layout
		}
		k.mark("tiled", k.layout == inTileOrder)
	}
	for _, t := range k.ins {
		if t.value != nil && t.elements() > 0 {
			w.fetch(k, t)
		}
	}
	w.begin(k.Step)
	if k.Kind != "" && k.Node.Is("ConvInteger", "QLinearConv") { // the runtime leaves their layout to the provider
		w.transposing(k, k.in(0), k.lastChannels(k.in(0)))
		w.transposing(k, k.lastChannels(k.outs[0]), k.outs[0])
	}
	for _, t := range k.outs {
		w.makers[t.value.ID()] = k
		w.present[k.placed(t, k.layout)] = true
		elsewhere := func(use graph.Use) bool { return w.Of(use.Node).Partition != k.partition }
		if t.value.IsOutput() || slices.ContainsFunc(t.value.Uses(), elsewhere) {
			s := w.copy(k, Output, t)
			s.mark("tiled", k.layout == inTileOrder)
			s.mark("after-"+k.Kind, k.Kind == transpose || k.Kind == reshape || k.Kind == dense || k.Kind == fused || k.Kind == product)
		}
	}
}

// fetch lists what it takes to have an input on the chip, in the kernel's layout.
func (w *walk) fetch(k *kernel, t tensor) {
	if t.constant { // even of a table from which a Gather takes one row, all is fetched
		if t.elements() > 1 && t.elem != tensorvalue.Int64 {
			s := w.aside(k, weights, t)
			s.amounts[calls], s.amounts[moved] = 1, t.bytes()
			if t.elem.Bits() == 4 {
				s.amounts[moved] /= 2
			}
			s.mark("4-bit", t.elem.Bits() == 4)
			s.mark("of-"+k.Kind, k.Kind == depthwise || k.Kind == grouped || k.Kind == binary || k.Kind == recurrent || k.Kind == gather || k.Kind == volume)
			s.mark("oversized", t.bytes() > 2*w.memory)
		}
		return
	}
	inRows, inTiles := k.placed(t, inRowOrder), k.placed(t, inTileOrder)
	if !w.present[inRows] && !w.present[inTiles] {
		w.present[inRows] = true
		w.copy(k, Input, t)
	}
	if wanted := k.placed(t, k.layout); !w.present[wanted] {
		w.present[wanted] = true
		s := w.aside(k, [...]string{inRowOrder: untile, inTileOrder: tile}[k.layout], t)
		s.writes(t)
		s.markShape(t)
	}
}

func (w *walk) copy(k *kernel, kind string, t tensor) *Step {
	s := w.aside(k, kind, t)
	s.writes(t)
	s.amounts[moved] = t.bytes()
	s.mark("converted", t.elem == tensorvalue.Float32 || t.elem == tensorvalue.Int64)
	s.markShape(t)
	return s
}

func (w *walk) transposing(k *kernel, from, to tensor) {
	s := w.aside(k, transpose, to)
	s.op, s.numbers = "Transpose", k.numbers
	s.reads(from)
	s.writes(to)
	s.markShape(to)
}

// aside adds a step that a kernel causes. The result is valid until the next is added.
func (w *walk) aside(k *kernel, kind string, t tensor) *Step {
	s := Step{class: class{Kind: kind}, Node: k.Node}
	if t.value != nil {
		s.numbers = t.numbers()
	}
	return w.begin(s)
}

// begin ends the step before.
func (w *walk) begin(s Step) *Step {
	if w.latest.Node != nil {
		w.visit(&w.latest)
	}
	w.latest = s
	return &w.latest
}

// addSpills charges each result for the share of the live values that the chip has no room for.
func (w *walk) addSpills(kernels []*kernel) {
	lastReader := w.makers // which are done with
	clear(lastReader)
	for _, k := range kernels {
		for _, t := range k.ins {
			if t.value != nil {
				lastReader[t.value.ID()] = k
			}
		}
	}
	live, sizes := 0.0, map[*graph.Value]float64{}
	for _, k := range kernels {
		made := 0.0
		for _, t := range k.outs {
			if lastReader[t.value.ID()] != nil {
				sizes[t.value] = t.bytes()
				if k.layout == inTileOrder {
					sizes[t.value] = t.tiles() * tileBytes
				}
				made += sizes[t.value]
			}
		}
		if live += made; live > w.memory && made > 0 && k.Kind != reshape {
			s := w.aside(k, Spill, k.outs[0])
			s.amounts[moved] = made * (1 - w.memory/live)
			s.mark("of-"+cmp.Or(k.Kind, "other"), k.Kind == unary || k.Kind == binary || k.Kind == transpose)
		}
		for _, t := range k.ins {
			if t.value != nil && lastReader[t.value.ID()] == k {
				live -= sizes[t.value]
				delete(sizes, t.value)
			}
		}
	}
}
