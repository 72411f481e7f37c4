package dynamic

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A repairer goes through the nodes in order, so that each sees the repaired shapes of its inputs.
type repairer struct {
	*tracker
	chosen choices
	result Result

	// The place of the current repair.
	node  *graph.Node
	graph *graph.Graph
	b     edit.Builder

	sources   map[sym.Expr]axisOf // the first axis in scope that has each dim
	quotients map[sym.Expr]quotient
	measured  map[measurement]*graph.Value
	followed  map[following]*graph.Value
	fixed     map[*graph.Value]bool // see isFixed

	guessed  map[*graph.Value]bool // results in which a dim had several axes of size 1 to go to
	builtFor map[int]int           // the id of the node that each new one was built for
	fileIDs  int
}

func newRepairer(e *edit.Editor, s *sizes, chosen choices) *repairer {
	return &repairer{
		tracker: newTracker(e, s), chosen: chosen, fileIDs: e.Model.NodeIDs(),
		sources: map[sym.Expr]axisOf{}, quotients: map[sym.Expr]quotient{}, measured: map[measurement]*graph.Value{},
		followed: map[following]*graph.Value{}, fixed: map[*graph.Value]bool{}, guessed: map[*graph.Value]bool{}, builtFor: map[int]int{},
	}
}

func (r *repairer) walk(g *graph.Graph) {
	r.offer(g.Inputs())
	nodes, _ := g.Sorted() // nothing is known of the shapes in a cycle
	for _, n := range nodes {
		r.Infer(n)
		r.step(n, r.repair)
		if len(n.Subgraphs()) > 0 {
			r.walkSubgraphs(n)
			r.step(n, r.joinBranches)
		}
		if edit.Needed(n) {
			r.note(n)
			r.offer(n.Outputs())
		}
	}
}

// step makes a repair at n, and takes note of it.
func (r *repairer) step(n *graph.Node, repair func(*graph.Node) bool) {
	first := r.Model.NodeIDs()
	r.node, r.graph, r.b = n, n.Graph(), r.At(n)
	if repair(n) {
		r.result.Repaired = append(r.result.Repaired, noteAt(n, "it had the old size written in"))
		r.Infer(n)
	}
	for id := first; id < r.Model.NodeIDs(); id++ {
		made := r.Model.NodeByID(id)
		if r.builtFor[id] = n.ID(); made.Graph() == n.Graph() {
			r.note(made)
			r.offer(made.Outputs())
		}
	}
}

func (r *repairer) walkSubgraphs(n *graph.Node) {
	outer := r.sources
	r.assumeSteadyStates(n)
	for _, sub := range n.Subgraphs() {
		r.sources = maps.Clone(outer)
		r.walk(sub)
	}
	r.sources = outer
	r.Infer(n)
}

// trace makes the notes at new nodes name those that they were built for.
func (r *repairer) trace(notes []Note) {
	for i, note := range notes {
		if note.Node >= r.fileIDs {
			notes[i].Node = r.builtFor[note.Node]
			notes[i].Op = r.before.Model().NodeByID(notes[i].Node).Op()
		}
	}
}

// choose returns the option to take at the current node. Places of one description choose alike.
func (r *repairer) choose(options int, description ...any) int {
	if options < 2 {
		return 0
	}
	key := fmt.Sprint(r.node.Op(), description)
	r.result.forks = append(r.result.forks, fork{r.node.ID(), key, options})
	return min(r.chosen[key], options-1)
}

// oldDims returns the dims that v, a value of the file, had at the old sizes.
func (r *repairer) oldDims(v *graph.Value) []sym.Expr {
	return r.before.Of(r.before.Model().NodeByID(v.Producer().ID()).Output(v.Index())).Dims
}

func (r *repairer) repair(n *graph.Node) bool {
	if n.Opset() < 5 && n.Domain() == "" || !edit.Needed(n) {
		return false
	}
	changed := r.meetTies(n)
	if n.Is("Loop", "Scan") {
		changed = r.extendStates(n)
		return r.countTrips(n) || changed
	} else if n.Is("Div", "Mul") {
		return r.average(n) || changed
	} else if n.Domain() != "" || n.Output(0) == nil || !r.anyGrows(n.Input(0)) {
		return changed
	}
	switch n.Op() {
	case "Reshape", "Squeeze":
		return r.reshape(n)
	case "Expand":
		return r.expand(n)
	case "Slice":
		return r.slice(n)
	case "Split":
		return r.split(n)
	case "Gather":
		return r.gather(n)
	case "TopK":
		return r.sort(n)
	case "AveragePool", "MaxPool":
		return r.pool(n)
	case "Resize", "MaxUnpool", "AffineGrid":
		return r.resize(n) || changed
	}
	return changed
}

// expand lets the axes that an Expand left alone follow its input.
func (r *repairer) expand(n *graph.Node) bool {
	written, x := r.Facts.Of(n.Input(1)).Elements, r.Facts.Of(n.Input(0))
	target := slices.Clone(written)
	for i, d := range written {
		if own := x.Dim(i - len(written)); r.grows(own) && d.Is(r.old(own)) {
			target[i] = one
		}
	}
	return !slices.Equal(target, written) && r.setVector(n, 1, target)
}

func (r *repairer) setVector(n *graph.Node, slot int, dims []sym.Expr) bool {
	v := r.vector(dims)
	if v != nil {
		r.SetInput(n, slot, v)
	}
	return v != nil
}

// resize serves the operators that are given the shape of their result.
func (r *repairer) resize(n *graph.Node) bool {
	slot := map[string]int{"Resize": 3, "MaxUnpool": 2, "AffineGrid": 1}[n.Op()]
	written, dims := r.Facts.Of(n.Input(slot)).Elements, r.Dims(n.Input(0))
	axes, err := ops.Normalize(ops.Ints(n, "axes"), len(dims))
	if err != nil || len(axes) == 0 {
		axes = ops.Span(0, len(dims))
	}
	target := slices.Clone(written)
	for i, axis := range axes[:min(len(axes), len(written))] {
		if size, fixed := written[i].Int(); fixed && r.grows(dims[axis]) {
			options := r.resized(dims[axis], size)
			target[i] = options[r.choose(len(options), dims, written)]
		}
	}
	return !slices.Equal(target, written) && r.setVector(n, slot, target)
}

// resized lists what a size may stand for, to which an axis of length d is brought.
func (r *repairer) resized(d sym.Expr, size int64) (options []sym.Expr) {
	old := r.old(d)
	if old == size {
		options = append(options, d)
	}
	var earlier []sym.Expr // such as the side of a skip connection
	for other := range r.sources {
		if other != d && r.old(other) == size && slices.Equal(other.Names(), d.Names()) {
			earlier = append(earlier, other)
		}
	}
	slices.SortFunc(earlier, func(a, b sym.Expr) int {
		x, y := r.sources[a], r.sources[b]
		return (x.value.ID()-y.value.ID())*len(r.sources) + x.axis - y.axis
	})
	if options = append(options, earlier...); old > 0 && size > old && size%old == 0 {
		options = append(options, r.product(layout{d, sym.Int(size / old)}))
	}
	return append(options, sym.Int(size))
}

// pool makes a global pool of one whose window was the whole image.
func (r *repairer) pool(n *graph.Node) bool {
	dims := r.Dims(n.Input(0))
	w, err := ops.WindowOf(n, nil)
	if err != nil || len(dims) < 3 || w.Same() || n.Output(1).IsUsed() || !slices.ContainsFunc(dims[2:], r.grows) {
		return false
	}
	image, _ := all(dims[2:], r.old)
	if !slices.Equal(image, w.Kernel) || !ops.AllAre(slices.Concat(w.Begin, w.End), 0) || r.choose(2, dims) == 1 {
		return false
	}
	r.Replace(n.Output(0), r.b.Op("Global"+n.Op(), n.Input(0)))
	return true
}

// sort lets a TopK that took every element go on doing so.
func (r *repairer) sort(n *graph.Node) bool {
	axis, err := ops.AxisOf(n, r.Rank(n.Input(0)))
	if err != nil {
		return false
	}
	d := r.Dims(n.Input(0))[axis]
	k, _ := r.Facts.Ints(n.Input(1))
	return r.grows(d) && r.old(d) > 1 && slices.Equal(k, []int64{r.old(d)}) && r.setVector(n, 1, []sym.Expr{d})
}

// average lets a sum that was divided by the number of its terms go on being a mean.
func (r *repairer) average(n *graph.Node) bool {
	total, factor := n.Input(0), n.Input(1)
	if n.Is("Mul") && !total.Producer().Is("ReduceSum") {
		total, factor = factor, total
	}
	sum := edit.Producer(total, "ReduceSum")
	if sum == nil || !r.Facts.Of(factor).Count().Is(1) || !r.Facts.Of(factor).IsConstant() || r.Rank(factor) > max(r.Rank(total), 0) {
		return false
	}
	reduce, err := ops.ReduceOf(sum, r.Facts, r.Rank(sum.Input(0)))
	value := r.Facts.Constant(factor)
	if err != nil || value == nil || r.Rank(sum.Input(0)) < 0 {
		return false
	}
	var terms layout
	for _, axis := range reduce.Axes {
		terms = terms.then(r.Dims(sum.Input(0))[axis])
	}
	numbers, err := value.Float64s()
	if err != nil || !r.grows(terms.dim()) || r.old(terms.dim()) < 2 {
		return false
	}
	divisor := numbers[0]
	if n.Is("Mul") {
		divisor = 1 / divisor
	}
	if !(math.Abs(divisor/float64(r.old(terms.dim()))-1) < 1e-6) {
		return false
	}
	count := r.scalar(r.product(terms))
	if count != nil {
		r.Replace(n.Output(0), r.b.Op("Div", total, r.b.Cast(count, r.Elem(total))))
	}
	return count != nil
}
