package edit

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Const adds a constant, which takes over value.
func (b Builder) Const(value *tensorvalue.Value) *graph.Value {
	return b.Tensor(graph.NewTensor(value))
}

// Ints adds a constant int64 vector.
func (b Builder) Ints(values ...int64) *graph.Value { return b.Const(tensorvalue.Vector(values...)) }

// Scalar adds a constant of rank 0. It is a float32 if elem is no type that a number converts to.
func (b Builder) Scalar(elem tensorvalue.Type, number float64) *graph.Value {
	value, err := tensorvalue.Scalar(number).Convert(elem)
	if err != nil {
		value = tensorvalue.Scalar(float32(number))
	}
	return b.Const(value)
}

// Deferred adds a constant that is computed whenever it is read, so that a
// large one is in memory only while it is being saved.
func (b Builder) Deferred(elem tensorvalue.Type, shape []int64, compute func() (*tensorvalue.Value, error)) *graph.Value {
	return b.Tensor(graph.DeferredTensor(elem, shape, compute))
}

// Tensor adds a constant in the form that the builder's place allows.
func (b Builder) Tensor(t *graph.Tensor) *graph.Value { return b.namedTensor(b.valueName("const"), t) }

func (b Builder) namedTensor(name string, t *graph.Tensor) *graph.Value {
	g := b.graph
	switch {
	case HoldsInitializers(g):
	case g.Function() != nil:
		attrs := []*graph.Attribute{graph.TensorAttr("value", t)}
		return b.Add(graph.NodeSpec{Op: "Constant", Outputs: []string{name}, Attrs: attrs}).Output(0)
	default:
		g = b.Editor.Model.Graph()
	}
	v := g.AddInitializer(name, t)
	b.Editor.unsure = append(b.Editor.unsure, v)
	return v
}

// HoldsInitializers reports whether g can be given one. A function cannot, and
// in IR 3 a subgraph would have to list it as an input.
func HoldsInitializers(g *graph.Graph) bool {
	return g.Function() == nil && (g.Owner() == nil || g.Model().IRVersion() >= 4)
}

// SetConstant makes a node's output a constant of the same name. The node stays until it is pruned.
func (e *Editor) SetConstant(v *graph.Value, t *graph.Tensor) {
	n := v.Producer()
	// An output cannot double as an input, which every initializer is in IR 3.
	if !HoldsInitializers(v.Graph()) || v.IsOutput() && e.Model.IRVersion() < 4 {
		e.Replace(v, e.At(n).Tensor(t))
		return
	}
	e.originOf(n) // while the node still has the output that labels it
	if !v.IsOutput() {
		v.SetType(graph.Type{})
	}
	slot := v.Index()
	v.SetInitializer(t)
	e.edits++
	e.Facts.Forget(v)
	e.touchReaders(v)
	e.unsure = append(e.unsure, v)
	e.refill(n, slot)
}

// refill gives n an unread output in place of one that was taken from it.
func (e *Editor) refill(n *graph.Node, slot int) {
	if !Needed(n) {
		e.orphans = append(e.orphans, n)
		return
	}
	spare := n.AddOutput(e.At(n).valueName("unused"))
	last := spare.Index()
	n.SetOutput(slot, spare)
	n.SetOutput(last, nil)
	e.Touch(n)
}

// Freeze makes constants of the main graph's initializers that a caller could
// override, and returns how many there were.
func (e *Editor) Freeze() int {
	count := 0
	for _, v := range e.Model.Graph().Inputs() {
		if Overridable(v) {
			e.Model.Graph().RemoveInput(v)
			e.Facts.Forget(v)
			e.touchReaders(v)
			e.unsure = append(e.unsure, v)
			count++
		}
	}
	e.edits += count
	return count
}

// Overridable reports whether v is an input whose initializer is only a default.
func Overridable(v *graph.Value) bool {
	return v.IsInput() && query.HasInitializer(v) && v.Graph().Model().IRVersion() >= 4
}

// Table adds a constant with an element for each number, in row-major order.
func (b Builder) Table(elem tensorvalue.Type, dims []int64, element func(i int64) float64) *graph.Value {
	numbers := make([]float64, ops.Product(dims))
	for i := range numbers {
		numbers[i] = element(int64(i))
	}
	return b.Deferred(elem, dims, func() (*tensorvalue.Value, error) { return tensors.New(elem, dims, numbers) })
}
