package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// mergeAxes works on a whole region of high rank, so that the Reshapes between its nodes cancel.
var mergeAxes = &Cure{
	Rule: edit.Rule{
		Name:  "merge-axes",
		Doc:   "lower the rank by merging the axes that an operator treats alike",
		Cures: []string{reason.Rank},
	},
	Variants:   3,
	Careful:    true,
	KeepsUnits: true,
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		limit := 5 - c.Variant
		lower := &edit.Rule{Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			if !isFixedAndFilled(e, n) {
				return nil
			}
			return s.Do(lowering{e, e.At(n), n, limit}.match())
		}}
		count, err := runOnce(e, lower, highRegion(e, c.Nodes, limit))
		return Outcome{Count: count}, err
	},
}

// highRegion returns the nodes that values of more than limit axes join to the given ones.
func highRegion(e *edit.Editor, nodes []*graph.Node, limit int) []*graph.Node {
	var region []*graph.Node
	seen, seenValue := map[*graph.Node]bool{nil: true}, map[*graph.Value]bool{}
	for pending := slices.Clone(nodes); len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if seen[n] {
			continue
		}
		seen[n] = true
		high := slices.DeleteFunc(slices.Concat(n.Inputs(), n.Outputs()), func(v *graph.Value) bool { return e.Rank(v) <= limit })
		if len(high) > 0 {
			region = append(region, n)
		}
		for _, v := range high {
			if !seenValue[v] && v.Constant() == nil {
				seenValue[v], pending = true, append(pending, v.Producer())
				for _, use := range v.Uses() {
					pending = append(pending, use.Node)
				}
			}
		}
	}
	return region
}

// isFixedAndFilled reports whether all of a node's results, and its first input, have fixed shapes with no 0 in them.
func isFixedAndFilled(e *edit.Editor, n *graph.Node) bool {
	return !slices.ContainsFunc(append([]*graph.Value{n.Input(0)}, n.Outputs()...), func(v *graph.Value) bool {
		dims, static := e.Facts.Of(v).Static()
		return !static || slices.Contains(dims, 0)
	})
}

// A lowering rewrites one node so that no tensor has more than limit axes.
type lowering struct {
	e     *edit.Editor
	b     edit.Builder
	n     *graph.Node
	limit int
}

func (l lowering) match() func() {
	switch n := l.n; {
	case ops.IsReshape(n):
		if l.unshaped(n.Input(0)) == n.Input(0) {
			return nil
		}
		return func() { l.finish(n.Input(0)) }
	case n.Is("Transpose"):
		return l.transpose()
	case n.Is("MatMul"):
		return l.matMul()
	case n.Is("Expand"), ops.IsBroadcast(n):
		return l.broadcast()
	case ops.IsUnary(n), ops.IsQuantizer(n) && isSingle(l.e, n.Input(1)):
		return func() {
			x := l.unshaped(n.Input(0))
			if dims := l.dims(x); len(dims) > l.limit {
				x = l.reshaped(x, append([]int64{ops.Product(dims[:len(dims)-l.limit+1])}, dims[len(dims)-l.limit+1:]...))
			}
			l.finish(l.b.Like(n, append([]*graph.Value{x}, n.Inputs()[1:]...)...))
		}
	}
	return l.alongAxes()
}

func (l lowering) dims(v *graph.Value) []int64 {
	dims, _ := l.e.Facts.Of(v).Static()
	return dims
}

func (l lowering) unshaped(v *graph.Value) *graph.Value {
	return site{l.e.Site(l.n)}.unshaped(v)
}

func (l lowering) reshaped(v *graph.Value, dims []int64) *graph.Value {
	if v = l.unshaped(v); slices.Equal(l.dims(v), dims) {
		return v
	}
	return l.b.Op("Reshape", v, l.b.Ints(dims...))
}

// finish gives the results the shapes of the node's own, for the next node to look through.
func (l lowering) finish(results ...*graph.Value) {
	for i, v := range results {
		results[i] = l.reshaped(v, l.dims(l.n.Output(i)))
	}
	l.e.ReplaceNode(l.n, results...)
}

// mergeRuns multiplies the dims of each run of axes. Starts holds the first axis of each.
func mergeRuns(dims []int64, starts []int) []int64 {
	merged := make([]int64, len(starts))
	for i, start := range starts {
		end := len(dims)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		merged[i] = ops.Product(dims[start:end])
	}
	return merged
}

func (l lowering) transpose() func() {
	full := l.dims(l.n.Input(0))
	perm, err := ops.Perm(l.n, len(full))
	if err != nil {
		return nil
	}
	return func() {
		x := l.n.Input(0)
		dims, perm := fewestAxes(full, perm)
		// What is still too high goes one axis at a time: [done, between, axis, rest] swaps its middle two.
		for done := 0; len(dims) > l.limit && l.limit >= 4; done++ {
			at := perm[done]
			if at == done {
				continue
			}
			x = l.b.Transpose(l.reshaped(x, mergeRuns(dims, []int{0, done, at, at + 1})), 0, 2, 1, 3)
			dims = slices.Concat(dims[:done], dims[at:at+1], dims[done:at], dims[at+1:])
			for i, axis := range perm {
				if axis == at {
					perm[i] = done
				} else if axis >= done && axis < at {
					perm[i]++
				}
			}
			dims, perm = fewestAxes(dims, perm)
			done = -1
		}
		if len(dims) > 1 {
			x = l.b.Transpose(l.reshaped(x, dims), perm...)
		}
		l.finish(x)
	}
}

// fewestAxes returns the same transposition without the axes of size 1, and with those merged that stay neighbours.
func fewestAxes(dims []int64, perm []int) ([]int64, []int) {
	kept := slices.DeleteFunc(slices.Clone(perm), func(axis int) bool { return dims[axis] == 1 })
	var heads []int
	for i, axis := range kept {
		if i == 0 || axis < kept[i-1] || ops.Product(dims[kept[i-1]+1:axis]) != 1 {
			heads = append(heads, axis)
		}
	}
	starts := slices.Sorted(slices.Values(heads))
	for i, axis := range heads {
		heads[i] = slices.Index(starts, axis)
	}
	return mergeRuns(dims, starts), heads
}

// broadcastRuns pads the shapes to the rank of the result, and merges the axes along which the same ones are stretched.
func broadcastRuns(result []int64, shapes [][]int64) (merged []int64, operands [][]int64) {
	for i, dims := range shapes {
		shapes[i] = append(slices.Repeat([]int64{1}, len(result)-len(dims)), dims...)
	}
	var starts []int
	for axis, size := range result {
		differs := func(dims []int64) bool { return dims[axis] == 1 != (dims[starts[len(starts)-1]] == 1) }
		if size != 1 && (len(starts) == 0 || slices.ContainsFunc(shapes, differs)) {
			starts = append(starts, axis)
		}
	}
	if len(starts) == 0 {
		starts = []int{0}
	}
	for _, dims := range shapes {
		operands = append(operands, mergeRuns(dims, starts))
	}
	return mergeRuns(result, starts), operands
}

func (l lowering) broadcast() func() {
	inputs := slices.Clone(l.n.Inputs())
	if l.n.Is("Expand") {
		inputs = inputs[:1]
	}
	var shapes [][]int64
	for _, v := range inputs {
		if !l.e.Facts.Of(v).IsStatic() {
			return nil
		}
		shapes = append(shapes, l.dims(v))
	}
	result, shapes := broadcastRuns(l.dims(l.n.Output(0)), shapes)
	if len(result) > l.limit {
		return nil
	}
	return func() {
		for i, v := range inputs {
			if l.e.Rank(v) > 0 {
				inputs[i] = l.reshaped(v, shapes[i])
			}
		}
		if l.n.Is("Expand") {
			inputs = append(inputs, l.b.Ints(result...))
		}
		l.finish(l.b.Like(l.n, inputs...))
	}
}

func (l lowering) matMul() func() {
	a, b, y := l.dims(l.n.Input(0)), l.dims(l.n.Input(1)), l.dims(l.n.Output(0))
	if len(a) < 2 || len(b) < 2 {
		return nil
	}
	batch, shapes := broadcastRuns(y[:len(y)-2], [][]int64{a[:len(a)-2], b[:len(b)-2]})
	if len(batch)+2 > l.limit {
		return nil
	}
	return func() {
		inputs := slices.Clone(l.n.Inputs())
		for i, dims := range [][]int64{a, b} {
			if len(dims) > 2 {
				inputs[i] = l.reshaped(inputs[i], slices.Concat(shapes[i], dims[len(dims)-2:]))
			}
		}
		l.finish(l.b.Op("MatMul", inputs...))
	}
}
