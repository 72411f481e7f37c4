package dynamic

import (
	"bytes"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A following is an axis that is to follow a dim, for the nodes of one graph.
type following struct {
	axisOf
	dim    sym.Expr
	graph  *graph.Graph
	mayCut bool // a table may be cut short
}

// extend rebuilds a value that has the old size along an axis, so that it has
// that layout there. If it broadcasts, the length 1 will do. The result may be nil.
func (r *repairer) extend(x axisOf, l layout, broadcasts bool) *graph.Value {
	v := r.follow(following{x, r.product(l), r.graph, r.countsSteps(l.dim())})
	if v == nil || len(l) > 1 && r.old(l.dim()) > 1 && slices.ContainsFunc(l, r.holdsRows) && !r.Dims(v)[x.axis].Is(1) {
		return r.extendParts(x, l)
	} else if broadcasts {
		return v
	}
	return r.repeat(axisOf{v, x.axis}, l.dim())
}

// extendParts takes an axis apart as the layout says, extends each part, and merges them again.
func (r *repairer) extendParts(x axisOf, l layout) *graph.Value {
	dims := r.Dims(x.value)
	sizes, known := all(l, r.old)
	if len(l) < 2 || !known {
		return nil
	}
	v := r.reshaped(x.value, slices.Concat(dims[:x.axis], sym.Ints(sizes), dims[x.axis+1:]))
	for i, d := range l {
		if v != nil && !d.IsInt() {
			v = r.extend(axisOf{v, x.axis + i}, layout{d}, false)
		}
	}
	if v == nil {
		return nil
	}
	return r.reshaped(v, lists.With(dims, x.axis, l.dim()))
}

// reshaped gives v these dims, or returns nil.
func (r *repairer) reshaped(v *graph.Value, dims []sym.Expr) *graph.Value {
	if sizes, static := sym.Static(dims); static && r.Facts.Constant(v) != nil {
		if value, err := r.Facts.Constant(v).Clone().Reshape(sizes); err == nil {
			return r.b.Const(value)
		}
	}
	for ops.IsReshape(v.Producer()) {
		v = v.Producer().Input(0)
	}
	if target := r.target(v, dims); target != nil {
		return r.b.Op("Reshape", v, target)
	}
	return nil
}

// repeat brings an axis of length 1 to the length d, and leaves any other alone.
func (r *repairer) repeat(x axisOf, d sym.Expr) *graph.Value {
	if !r.Dims(x.value)[x.axis].Is(1) {
		return x.value
	}
	return r.expanded(x.value, lists.With(slices.Repeat([]sym.Expr{one}, r.Rank(x.value)), x.axis, d))
}

// expanded broadcasts v to dims, which are 1 wherever v's are not. It may return nil.
func (r *repairer) expanded(v *graph.Value, dims []sym.Expr) *graph.Value {
	switch times := r.vector(dims); {
	case times == nil || r.b.Opset() < 6:
		return nil
	case r.b.Opset() < 8:
		return r.b.Op("Tile", v, times)
	default:
		return r.b.Op("Expand", v, times)
	}
}

// follow returns the value with the wanted length along the axis, or with the
// length 1 if it is the same all along that. It returns nil if neither can be had.
func (r *repairer) follow(f following) *graph.Value {
	if f.axis < 0 || !r.Dims(f.value)[f.axis].IsInt() || r.Dims(f.value)[f.axis].Is(1) {
		return f.value
	}
	v, tried := r.followed[f]
	if !tried {
		if v = r.followProducer(f); v == nil {
			v = r.followElements(f)
		}
		r.followed[f] = v
	}
	return v
}

// followProducer builds the node that computes the value again, from inputs that follow.
func (r *repairer) followProducer(f following) *graph.Value {
	n, dims := f.value.Producer(), r.Dims(f.value)
	if n == nil || n.Input(0) == nil || f.value.Index() > 0 || slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return v != nil && r.Rank(v) < 0 }) {
		return nil
	}
	x := n.Input(0)
	input := func(slot, axis int) *graph.Value {
		return r.follow(following{axisOf{n.Input(slot), axis}, f.dim, f.graph, f.mayCut})
	}
	fromEnd := func(slot int) *graph.Value { return input(slot, f.axis-len(dims)+r.Rank(n.Input(slot))) }
	with := func(slot int, v *graph.Value) *graph.Value {
		if v == nil {
			return nil
		}
		return r.b.Like(n, slices.Replace(slices.Clone(n.Inputs()), slot, slot+1, v)...)
	}
	switch axis, _ := ops.AxisOf(n, r.Rank(x)); {
	case ops.IsUnary(n), ops.IsQuantizer(n) && r.Facts.Of(n.Input(1)).Count().Is(1),
		n.Is("MatMul") && r.Rank(n.Input(1)) == 2 && f.axis < len(dims)-1, n.Is("LayerNormalization") && f.axis < axis,
		n.Is("Gemm") && f.axis == 0 && ops.Int(n, "transA") == 0 && r.Rank(n.Input(2)) < 2,
		n.Is("Trilu") && f.axis < len(dims)-2:
		return with(0, input(0, f.axis))
	case n.Is("Trilu"): // it must see every position
		if v := input(0, f.axis); v != nil && !r.holdsRows(f.dim) {
			return with(0, r.repeat(axisOf{v, f.axis}, f.dim))
		}
	case ops.IsBroadcast(n):
		inputs := make([]*graph.Value, len(n.Inputs()))
		for slot := range inputs {
			if inputs[slot] = fromEnd(slot); inputs[slot] == nil {
				return nil
			}
		}
		return r.b.Like(n, inputs...)
	case n.Is("Transpose"):
		if perm, err := ops.Perm(n, len(dims)); err == nil {
			return with(0, input(0, perm[f.axis]))
		}
	case n.Is("Gather") && f.axis >= axis && f.axis < axis+r.Rank(n.Input(1)):
		return with(1, input(1, f.axis-axis))
	case ops.IsReshape(n):
		if source := r.sameAxisIn(x, dims, f.axis); source >= 0 {
			if v := input(0, source); v != nil {
				return r.reshaped(v, lists.With(dims, f.axis, r.Dims(v)[source]))
			}
		}
	case n.Is("Expand"):
		if v, target := fromEnd(0), r.vector(lists.With(dims, f.axis, one)); v != nil && target != nil {
			return r.b.Op("Expand", v, target)
		}
	case n.Is("ConstantOfShape"):
		return with(0, r.vector(lists.With(dims, f.axis, one)))
	case n.Is("Tile") && r.Facts.Of(x).Dim(f.axis).Is(1) && len(r.Facts.Of(n.Input(1)).Elements) == len(dims):
		return with(1, r.vector(lists.With(r.Facts.Of(n.Input(1)).Elements, f.axis, one)))
	case n.Is("Tile") && r.Facts.Of(x).Dim(f.axis) == dims[f.axis]:
		return with(0, input(0, f.axis))
	case n.Is("Resize") && r.Facts.Of(x).Dim(f.axis).Is(1) && len(r.Facts.Of(n.Input(3)).Elements) == len(dims):
		return with(3, r.vector(lists.With(dims, f.axis, one)))
	case n.Is("Range"):
		return r.longerRange(n, f.dim)
	case n.Is("Slice"):
		return r.longerSlice(n, f)
	}
	return nil
}

// sameAxisIn returns the axis of x that a reshape to dims turns into that axis, or -1.
func (r *repairer) sameAxisIn(x *graph.Value, dims []sym.Expr, axis int) int {
	from, _ := all(r.Dims(x), r.grown)
	to, known := all(dims, r.grown)
	return slices.IndexFunc(ops.Span(0, len(from)), func(i int) bool { return known && spanOf(from, i) == spanOf(to, axis) })
}

func (r *repairer) longerRange(n *graph.Node, d sym.Expr) *graph.Value {
	start, delta, count := n.Input(0), n.Input(2), r.scalar(d)
	value := r.Facts.Constant(delta)
	if value == nil || count == nil {
		return nil
	}
	// A count-down began at the old size, and a fraction may give a step too many.
	if steps, err := value.Float64s(); err != nil || len(steps) != 1 || steps[0] < 1 || steps[0] != math.Trunc(steps[0]) {
		return nil
	}
	return r.b.Op("Range", start, r.b.Op("Add", start, r.b.Op("Mul", r.b.Cast(count, r.Elem(start)), delta)), delta)
}

// longerSlice takes as much of a table as the dim asks for.
func (r *repairer) longerSlice(n *graph.Node, f following) *graph.Value {
	x := n.Input(0)
	s, err := ops.SliceOf(n, r.Facts, r.Rank(x))
	i := slices.Index(s.Axes, f.axis)
	if err != nil || i < 0 || s.Steps[i] != 1 || s.Starts[i] < 0 || !f.mayCut || !r.isFixed(x) {
		return nil
	}
	s.Ends = slices.Replace(slices.Clone(s.Ends), i, i+1, math.MaxInt64)
	return r.cut(axisOf{r.b.Slice(x, s.Starts, s.Ends, s.Axes, s.Steps), f.axis}, f.dim)
}

// cut keeps the first d positions along an axis, or returns nil.
func (r *repairer) cut(x axisOf, d sym.Expr) *graph.Value {
	return r.sliced(x.value, []sym.Expr{sym.Int(0)}, []sym.Expr{d}, []int{x.axis}, []int64{1})
}

// followElements goes by what a constant holds: one slab over and over, the positions themselves, or a table.
func (r *repairer) followElements(f following) *graph.Value {
	if value := r.Facts.Constant(f.value); value != nil && value.Len() > 0 {
		if slab := onlySlab(value, f.axis); slab != nil {
			return r.b.Const(slab)
		} else if start, step := progression(value, f.axis); step > 0 && r.b.Opset() >= 11 {
			return r.positions(f, start, step)
		}
	}
	dims := r.Dims(f.value)
	features := f.axis == len(dims)-1 && r.Elem(f.value).IsFloat() && (f.axis == 0 || dims[f.axis-1].Is(1))
	if !f.mayCut || features || !r.isFixed(f.value) {
		return nil
	}
	return r.cut(f.axisOf, f.dim)
}

// isFixed reports whether v depends on no input's elements.
func (r *repairer) isFixed(v *graph.Value) bool {
	fixed, known := r.fixed[v]
	if n := v.Producer(); !known {
		varies := func(v *graph.Value) bool { return v != nil && !r.isFixed(v) }
		r.fixed[v] = false
		fixed = v.Constant() != nil || n.Is("Shape") || n != nil && !ops.IsRandom(n) && len(n.Subgraphs()) == 0 && !slices.ContainsFunc(n.Inputs(), varies)
		r.fixed[v] = fixed
	}
	return fixed
}

// onlySlab returns the value with length 1 along an axis, if it is the same all along that; or nil.
func onlySlab(value *tensorvalue.Value, axis int) *tensorvalue.Value {
	shape := slices.Clone(value.Shape())
	width := int(ops.Product(shape[axis+1:])) * value.Type().Bits() / 8
	if value.Type().Bits() < 8 {
		return nil
	}
	var kept []byte
	for block := range slices.Chunk(value.Bytes(), width*int(shape[axis])) {
		if !bytes.Equal(block[width:], block[:len(block)-width]) {
			return nil
		}
		kept = append(kept, block[:width]...)
	}
	shape[axis] = 1
	slab, _ := tensorvalue.FromBytes(value.Type(), shape, kept)
	return slab
}

// progression reports whether each element is start + step * its position along the axis. If not, step is 0.
func progression(value *tensorvalue.Value, axis int) (start, step int64) {
	numbers, err := value.Float64s()
	length, width := int(value.Shape()[axis]), int(ops.Product(value.Shape()[axis+1:]))
	if err != nil || value.Type() == tensorvalue.Bool || !(math.Abs(numbers[0]) < 1<<24 && math.Abs(numbers[width]) < 1<<24) {
		return 0, 0
	}
	start, step = int64(numbers[0]), int64(numbers[width]-numbers[0])
	for i, x := range numbers {
		if x != float64(start+step*int64(i/width%length)) {
			return 0, 0
		}
	}
	if start != 0 && (length == 2 || value.Type().IsFloat()) { // likelier weights than positions
		return 0, 0
	}
	return start, step
}

func (r *repairer) positions(f following, start, step int64) *graph.Value {
	count := r.scalar(f.dim)
	if count == nil {
		return nil
	}
	v := r.b.Op("Range", r.number(0), count, r.number(1))
	if step != 1 {
		v = r.b.Op("Mul", v, r.number(step))
	}
	if start != 0 {
		v = r.b.Op("Add", v, r.number(start))
	}
	if elem := r.Elem(f.value); elem != tensorvalue.Int64 {
		v = r.b.Cast(v, elem)
	}
	others := lists.With(r.Dims(f.value), f.axis, one)
	if len(others) > 1 {
		v = r.b.Unsqueeze(v, slices.Delete(ops.Span(0, len(others)), f.axis, f.axis+1)...)
	}
	if ops.AllAre(others, one) {
		return v
	}
	return r.expanded(v, others)
}

// extendOutputs serves the outputs that were filled to the old size, and meet no other value on the way.
func (r *repairer) extendOutputs() {
	g := r.Model.Graph()
	for i := range g.Outputs() {
		for _, name := range r.names() {
			v, f, d := g.Outputs()[i], r.freed[name], sym.Name(name)
			n, shape := v.Producer(), r.Facts.Of(v)
			if n == nil || f.old < 2 ||
				!shape.Dim(f.axis).Is(f.old) || slices.Contains(shape.Count().Names(), name) {
				continue
			}
			if n.ID() >= r.fileIDs {
				n = r.Model.NodeByID(r.builtFor[n.ID()])
			}
			r.step(n, func(*graph.Node) bool {
				r.b = r.In(g)
				extended := r.follow(following{axisOf{v, f.axis}, d, g, false})
				return extended != nil && r.setOutput(g, i, r.repeat(axisOf{extended, f.axis}, d))
			})
		}
	}
}

// setOutput makes v, unless it is nil, output i of g, under that output's name.
func (r *repairer) setOutput(g *graph.Graph, i int, v *graph.Value) bool {
	if v == nil {
		return false
	}
	old := g.Outputs()[i]
	v = r.b.Op("Identity", v) // v may serve other readers too
	g.SetOutput(i, v)
	if name := old.Name(); g.Owner() == nil && !old.IsOutput() {
		old.Rename(r.Model.FreshName(name))
		v.Rename(name)
	}
	return true
}
