package fit

import (
	"fmt"
	"maps"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/transform"
)

// An UnmaskedDim is a dim that was given a size, and along which padding changes the results for
// the real elements. The fitted model is right only for inputs that truly have that size.
type UnmaskedDim struct {
	// Name is the dim's in the model. It is empty for one that has none.
	Name  string
	Input string // the first that has the dim
	Axis  int
	Size  int64
	// Node is the first in the original that shows it, or nil if that lies in a function.
	Node   *graph.Node
	Reason string // such as "Softmax #12 mixes its elements, and no input masks them"
}

// A pinnedDim is a symbol of the inputs' shapes that the options give a size.
type pinnedDim struct {
	UnmaskedDim
	now, longer map[string]int64 // sizes for all the symbols; in the second, this one has grown
	grown       map[sym.Expr]bool
}

// grows reports whether a size or an index changes with the dim.
func (d *pinnedDim) grows(e sym.Expr) bool {
	if !e.Known() || e.IsInt() {
		return false
	}
	grows, known := d.grown[e]
	if !known {
		now, _ := e.Eval(d.now)
		longer, _ := e.Eval(d.longer)
		grows = now != longer
		d.grown[e] = grows
	}
	return grows
}

// unmaskedDims follows the sizes that the options fix through the graph as it was, while they are still symbols.
func unmaskedDims(original *graph.Model, o Options) (list []UnmaskedDim) {
	if len(o.Dims)+len(o.Shapes) == 0 {
		return nil
	}
	m := original
	if len(m.Functions()) > 0 {
		m = m.Clone()
		_, _ = transform.InlineFunctions(m) // a call that remains is an operator like any unknown one
	}
	table, _ := facts.Infer(m, facts.Options{}) // only options can be wrong
	needed := computing(m)
	for _, d := range pinnedDims(table, o) {
		p := &padding{pinnedDim: d, facts: table, needed: needed, roles: make([]role, m.ValueIDs())}
		n, how := p.search()
		if n == nil {
			continue
		}
		where := "in a function"
		if n.ID() < original.NodeIDs() {
			d.Node = original.NodeByID(n.ID())
			where = d.Node.Path()
		}
		d.Reason = fmt.Sprintf("%s %s %s", n.Op(), where, how)
		list = append(list, d.UnmaskedDim)
	}
	return list
}

// pinnedDims leaves out those of size 1, which have no room for padding.
func pinnedDims(table *facts.Table, o Options) (list []*pinnedDim) {
	const open = 64 // for a dim that stays dynamic
	m := table.Model()
	named, _ := facts.FixedSizes(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes}) // Run has checked them
	sizes, symbols := map[string]int64{}, []string{}
	for _, v := range query.RequiredInputs(m) {
		for axis, e := range table.Of(v).Dims {
			name := v.Type().Shape[axis].Name()
			size, pinned := named[name]
			if shape := o.Shapes[v.Name()]; shape != nil {
				size, pinned = shape[axis], true
			}
			symbol, isSymbol := e.Name()
			if _, seen := sizes[symbol]; seen || !isSymbol {
				continue
			}
			if sizes[symbol] = size; !pinned {
				sizes[symbol] = open
			} else if size > 1 {
				symbols = append(symbols, symbol)
				list = append(list, &pinnedDim{UnmaskedDim: UnmaskedDim{Name: name, Input: v.Name(), Axis: axis, Size: size}})
			}
		}
	}
	for i, d := range list {
		d.now, d.longer, d.grown = sizes, maps.Clone(sizes), map[sym.Expr]bool{}
		d.longer[symbols[i]] *= 4
	}
	return list
}
