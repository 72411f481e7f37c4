package cure

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A padding makes a length that depends on the data a fixed one. Tensors then
// have spare elements along the axes of that length, and a padding finds where
// those could reach the true ones.
type padding struct {
	e      *edit.Editor
	length sym.Expr
	size   int64 // that it is to have
	// scattered is set if the spare elements lie among the true ones, and not after them.
	scattered bool

	guards   []guard
	scatters []*graph.Node         // that must turn out to write each row to itself
	counting map[*graph.Value]bool // values that derive from the numbers of rows
	dims     map[*graph.Value][]sym.Expr
}

// A guard says that the spare elements of an input must have a certain value.
type guard struct {
	graph.Use
	axis int
	fill float64
}

// axesOf returns the axes of v whose size follows the length.
func (p *padding) axesOf(v *graph.Value) []int {
	var axes []int
	for i, d := range p.e.Dims(v) {
		if p.follows(d) {
			axes = append(axes, i)
		}
	}
	return axes
}

func (p *padding) follows(d sym.Expr) bool {
	return !d.IsInt() && slices.ContainsFunc(d.Names(), func(name string) bool { return slices.Contains(p.length.Names(), name) })
}

// sizeAt returns the size of a dim at some length, if that alone decides it.
func (p *padding) sizeAt(d sym.Expr, length int64) (int64, bool) {
	if name, plain := p.length.Name(); plain || d.IsInt() {
		return d.Eval(map[string]int64{name: length})
	}
	rise := func(e sym.Expr) int64 {
		at := func(size int64) int64 {
			value, _ := e.Substitute(func(string) (sym.Expr, bool) { return sym.Int(size), true }).Int()
			return value
		}
		return at(MaxCap) - at(0)
	}
	factor := rise(d) / max(rise(p.length), 1)
	rest, linear := sym.Sub(d, sym.Mul(sym.Int(factor), p.length)).Int()
	return factor*length + rest, linear
}

// allAt is sizeAt for a list.
func (p *padding) allAt(dims []sym.Expr, length int64) ([]int64, bool) {
	sizes := make([]int64, len(dims))
	for i, d := range dims {
		var known bool
		if sizes[i], known = p.sizeAt(d, length); !known {
			return nil, false
		}
	}
	return sizes, true
}

func (p *padding) isPadded(v *graph.Value) bool { return len(p.axesOf(v)) > 0 }

// holdsLength reports whether one of v's elements is computed from the length.
func (p *padding) holdsLength(v *graph.Value) bool {
	return slices.ContainsFunc(p.e.Facts.Of(v).Elements, p.follows)
}

// survey checks every node of the main graph but those that the caller deals with.
func (p *padding) survey(own []*graph.Node) error {
	p.counting, p.dims = map[*graph.Value]bool{}, map[*graph.Value][]sym.Expr{}
	for n := range p.e.Model.Graph().Nodes() {
		for _, v := range n.Outputs() {
			if p.isPadded(v) {
				p.dims[v] = p.e.Dims(v)
			}
		}
		if slices.Contains(own, n) {
			continue
		}
		reads := readBy(n)
		if slices.ContainsFunc(reads, p.holdsLength) && !p.readsLengthAsShape(n) {
			return fmt.Errorf("%s at %s computes with the length itself", n.Op(), labelOf(n))
		}
		if slices.ContainsFunc(reads, p.isPadded) && !p.admit(n) {
			return fmt.Errorf("%s at %s would mix spare elements with true ones", n.Op(), labelOf(n))
		}
		p.noteCounting(n)
	}
	return nil
}

func labelOf(n *graph.Node) string { return cmp.Or(n.Name(), n.Output(0).Name()) }

// readsLengthAsShape reports whether the length only gives n's result its shape, or goes on to another size.
func (p *padding) readsLengthAsShape(n *graph.Node) bool {
	only := func(input int) bool {
		for i, v := range n.Inputs() {
			if p.holdsLength(v) && i != input {
				return false
			}
		}
		return true
	}
	result := p.e.Facts.Of(n.Output(0))
	switch {
	case n.Is("Reshape", "Expand", "Range"):
		return only(1) || result.Elements != nil && n.Is("Reshape")
	case n.Is("Cast") && result.Elements == nil:
		other := func(use graph.Use) bool { return !use.Node.Is("Range") || use.Index != 1 }
		return !n.Output(0).IsOutput() && !slices.ContainsFunc(n.Output(0).Uses(), other)
	case n.Is("Slice") && result.Elements == nil:
		return only(2) && !p.scattered
	}
	return n.Is("ConstantOfShape") || result.Elements != nil && !slices.Contains(result.Elements, sym.Expr{})
}

// noteCounting follows the results of a Range, which differ once spare rows lie among the true ones.
func (p *padding) noteCounting(n *graph.Node) {
	counts := n.Is("Range") && p.isPadded(n.Output(0))
	for i, v := range n.Inputs() {
		counts = counts || p.counting[v] && !n.Is("Shape") && (!n.Is("ScatterND") || i != 1)
	}
	for _, v := range n.Outputs() {
		p.counting[v] = counts && v != nil
	}
}

// guard asks for a value in the spare elements of an input. It reports whether their places can be known.
func (p *padding) guard(n *graph.Node, input int, fill float64, axes ...int) bool {
	for _, axis := range axes {
		d := p.e.Dims(n.Input(input))[axis]
		if _, known := p.sizeAt(d, 1); !known || p.scattered && d != p.length {
			return false
		}
		p.guards = append(p.guards, guard{graph.Use{Node: n, Index: input}, axis, fill})
	}
	return true
}

// install puts a Where before each guarded input. IsTrue gives the mask of an axis as a vector.
func (p *padding) install(isTrue func(dim sym.Expr) *graph.Value) {
	type key struct {
		v    *graph.Value
		axis int
		fill float64
	}
	done := map[key]*graph.Value{}
	for _, g := range p.guards {
		k := key{g.Node.Input(g.Index), g.axis, g.fill}
		if done[k] == nil {
			done[k] = p.filled(p.e.At(g.Node), k.v, g.axis, isTrue(p.dims[k.v][g.axis]), g.fill)
		}
		p.e.SetInput(g.Node, g.Index, done[k])
	}
}

// filled returns v with fill wherever the mask of an axis is false.
func (p *padding) filled(b edit.Builder, v *graph.Value, axis int, mask *graph.Value, fill float64) *graph.Value {
	if after := len(p.dims[v]) - 1 - axis; after > 0 {
		mask = b.Reshape(mask, append([]int64{-1}, slices.Repeat([]int64{1}, after)...)...)
	}
	var result *graph.Value
	if elem := p.e.Elem(v); elem == tensorvalue.Bool {
		result = b.Op("And", mask, v)
	} else {
		result = b.Op("Where", mask, v, b.Scalar(elem, fill))
	}
	p.dims[result] = p.dims[v]
	return result
}

// confirm folds the sizes that are now fixed, and checks what could not be seen before.
func (p *padding) confirm() error {
	p.e.Settle()
	if _, err := foldAll(p.e); err != nil {
		return err
	}
	for n := range p.e.Model.Graph().Nodes() {
		for _, v := range n.Outputs() {
			for i, d := range p.dims[v] {
				if want, known := p.sizeAt(d, p.size); known && !p.e.Facts.Of(v).Dim(i).Is(want) {
					return fmt.Errorf("%s at %s does not allow a length of %d", n.Op(), labelOf(n), p.size)
				}
			}
		}
	}
	for _, n := range p.scatters {
		if !n.Removed() && !writesRowsInPlace(p.e, n) {
			return fmt.Errorf("ScatterND at %s may write spare rows over true ones", labelOf(n))
		}
	}
	return nil
}

func writesRowsInPlace(e *edit.Editor, scatter *graph.Node) bool {
	indices, known := e.Facts.Ints(scatter.Input(1))
	dims, _ := e.Facts.Of(scatter.Input(1)).Static()
	if !known || len(indices) == 0 {
		return false
	}
	for i := int64(0); i < int64(len(indices)); i += dims[len(dims)-1] {
		if indices[i] != i/ops.Product(dims[1:]) {
			return false
		}
	}
	return true
}
