package facts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
)

// A symbol says where a name in a dim comes from.
type symbol struct {
	kind  OriginKind
	node  int // id of the node that made it, or -1; unused for InputDim
	index int // of the node's output, or of the model's input
	axis  int
}

// newSymbol returns the symbol for an axis of v, the same each time. It is unnamed if there is no prefix.
func (t *Table) newSymbol(v *graph.Value, prefix string, axis int, s symbol) sym.Expr {
	name := prefix + strconv.Itoa(v.ID()) + "_" + strconv.Itoa(axis)
	if s.kind != DataDependent {
		name = shape.Unnamed + name
	}
	for s.kind == DataDependent && t.symbols[name].kind == InputDim {
		name += "_"
	}
	s.axis = axis
	t.symbols[name] = s
	return sym.Name(name)
}

// fresh returns the symbol for an axis of a node's output, such as "nonzero_12_1".
func (w *walker) fresh(n *graph.Node, output, axis int, cause OriginKind) sym.Expr {
	if n.Output(output) == nil {
		return sym.Expr{}
	}
	return w.freshFor(n.Output(output), n, axis, cause)
}

// freshFor returns the symbol for an axis of v, which n is the cause of.
func (w *walker) freshFor(v *graph.Value, n *graph.Node, axis int, cause OriginKind) sym.Expr {
	prefix, s := "", symbol{kind: cause, node: n.ID(), index: v.Index()}
	if cause == DataDependent {
		if prefix = "dim_"; n.Callee() == nil {
			prefix = strings.ToLower(n.Op()) + "_"
		}
	}
	if w.frame != nil {
		prefix, s.node, s.index = prefix+w.frame.scope, w.frame.root.ID(), 0
	}
	return w.table.newSymbol(v, prefix, axis, s)
}

// nameUnknownDims gives a symbol to each unknown dim of f, which is not shared yet.
func (t *Table) nameUnknownDims(f *shape.Fact, symbolFor func(axis int) sym.Expr) {
	if t.options.Runtime || !slices.Contains(f.Dims, sym.Expr{}) {
		return
	}
	f.Dims = slices.Clone(f.Dims)
	for axis, d := range f.Dims {
		if !d.Known() {
			f.Dims[axis] = symbolFor(axis)
		}
	}
}

// Resolved reports whether e is written in the inputs' dims alone, so that it is fixed once they are.
func (t *Table) Resolved(e sym.Expr) bool {
	return e.Known() && !slices.ContainsFunc(e.Names(), func(name string) bool { return t.symbols[name].kind != InputDim })
}
