// Package dynamic repairs the nodes that have a size written in, after an
// input's axis of that size has been given a name.
package dynamic

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
)

// A repairer compares shapes as numbers, at two settings of the dims.
type repairer struct {
	*edit.Editor
	before *facts.Table
	sizes  map[string]int64 // that the freed names had
	// At base the model is as it was, and at probe each freed name has grown.
	base, probe map[string]int64
}

// Repair returns the nodes that it changed. Before holds the facts of a clone of
// the model as it was, and sizes what each new name stands for. At those sizes,
// every node gives the shape that it gave before.
func Repair(e *edit.Editor, before *facts.Table, sizes map[string]int64) (repaired []*graph.Node) {
	r := &repairer{Editor: e, before: before, sizes: sizes, base: map[string]int64{}, probe: grown(sizes)}
	primes := []int64{37, 41, 43, 47, 53, 59, 61, 67}
	for i, name := range slices.Concat(facts.DimNames(e.Model), facts.DimNames(before.Model())) {
		if _, freed := sizes[name]; !freed {
			r.base[name], r.probe[name] = primes[i%len(primes)], primes[i%len(primes)]
		}
	}
	maps.Copy(r.base, sizes)
	r.walk(e.Model.Graph(), &repaired)
	e.Prune()
	return repaired
}

// grown multiplies each size by a factor of its own.
func grown(sizes map[string]int64) map[string]int64 {
	factors, result := []int64{3, 5, 7, 11}, map[string]int64{}
	for i, name := range slices.Sorted(maps.Keys(sizes)) {
		result[name] = sizes[name] * factors[i%len(factors)]
	}
	return result
}

func (r *repairer) walk(g *graph.Graph, repaired *[]*graph.Node) {
	nodes, _ := g.Sorted() // nothing is known of the shapes in a cycle
	for _, n := range nodes {
		r.Infer(n)
		for _, sub := range n.Subgraphs() {
			r.walk(sub, repaired)
		}
		changed := r.repair(n)
		if changed {
			*repaired = append(*repaired, n)
		}
		if changed || len(n.Subgraphs()) > 0 {
			r.Infer(n)
		}
	}
}

func (r *repairer) repair(n *graph.Node) bool {
	switch old := r.before.Model().NodeByID(n.ID()); {
	case old == nil || n.Input(0) == nil || n.Opset() < 5:
		return false
	case n.Is("Reshape"):
		return r.reshape(n, r.before.Of(old.Output(0)).Dims)
	case n.Is("Resize"):
		return r.resize(n)
	case n.Is("Concat"):
		return r.concat(n)
	}
	return false
}

// grows reports whether a dim depends on a freed name.
func (r *repairer) grows(d sym.Expr) bool {
	return slices.ContainsFunc(d.Names(), func(name string) bool { return r.sizes[name] > 0 })
}

// resize lets the axes that a Resize left alone follow its input.
func (r *repairer) resize(n *graph.Node) bool {
	const sizesInput = 3
	sizes, known := r.Facts.Ints(n.Input(sizesInput))
	dims := r.Dims(n.Input(0))
	if !known || len(sizes) != len(dims) || n.Attr("axes") != nil {
		return false
	}
	copies := map[int]int{}
	for i, d := range dims {
		if old, _ := d.Eval(r.base); r.grows(d) && old == sizes[i] {
			copies[i] = i
		}
	}
	if len(copies) > 0 {
		r.SetInput(n, sizesInput, r.shapeFrom(n, n.Input(0), sizes, copies))
	}
	return len(copies) > 0
}

// concat expands an operand that has a 1 where another grows, as a class token does.
func (r *repairer) concat(n *graph.Node) (changed bool) {
	axis, err := ops.AxisOf(n, r.Rank(n.Input(0)))
	if err != nil || n.Opset() < 8 {
		return false
	}
	donors := r.firstToGrow(n.Inputs(), axis)
	for slot, v := range n.Inputs() {
		for _, donor := range donors {
			copies, dims := map[int]int{}, r.Dims(v)
			for i, d := range r.Dims(donor) {
				if i != axis && i < len(dims) && dims[i].Is(1) && r.growsFromOne(d) {
					copies[i] = i
				}
			}
			if len(copies) > 0 {
				r.SetInput(n, slot, r.At(n).Op("Expand", v, r.shapeFrom(n, donor, slices.Repeat([]int64{1}, len(dims)), copies)))
				changed = true
				break
			}
		}
	}
	return changed
}

func (r *repairer) growsFromOne(d sym.Expr) bool {
	old, _ := d.Eval(r.base)
	return old == 1 && r.grows(d)
}

// firstToGrow returns, for each axis but one, the first of the values that grows from 1 along it.
func (r *repairer) firstToGrow(values []*graph.Value, except int) (first []*graph.Value) {
	found := map[int]bool{except: true}
	for _, v := range values {
		for i, d := range r.Dims(v) {
			if !found[i] && r.growsFromOne(d) {
				found[i], first = true, append(first, v)
			}
		}
	}
	return slices.Compact(first)
}

// shapeFrom builds a list of sizes, in which some are copied from axes of x.
func (r *repairer) shapeFrom(n *graph.Node, x *graph.Value, sizes []int64, copies map[int]int) *graph.Value {
	b := r.At(n)
	if len(copies) == 0 {
		return b.Ints(sizes...)
	}
	rank, picks := r.Rank(x), make([]int64, len(sizes))
	for i := range picks {
		if axis, copied := copies[i]; copied {
			picks[i] = int64(axis)
		} else {
			picks[i] = int64(rank + i)
		}
	}
	return b.Op("Gather", b.Concat(0, b.Op("Shape", x), b.Ints(sizes...)), b.Ints(picks...))
}
