package facts

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// custom infers an unknown operator by the model's TypeFunc for it, which ONNX Runtime does not have.
func (w *walker) custom(n *graph.Node, c *shape.Call) OriginKind {
	typeFunc := w.table.model.TypeFuncs()[query.OpName(n)]
	if typeFunc == nil || c.Runtime {
		return UnknownOp
	}
	lent := lentDims{w.table, map[string]sym.Expr{}}
	inputs := make([]graph.Type, len(c.In))
	for i, f := range c.In {
		inputs[i] = lent.typeOf(f)
	}
	types, err := typeFunc(c.Node, inputs)
	if err == nil && len(types) < len(c.Out) {
		err = fmt.Errorf("the node has %d outputs, but its TypeFunc gives %d", len(c.Out), len(types))
	}
	if err != nil {
		w.report(n, Problem{Kind: BadShape, Message: err.Error()})
		return Invalid
	}
	for i := range c.Out {
		c.Out[i] = *shape.Declared(types[i], lent.dim)
	}
	return UnknownOp
}

// lentDims holds the dims that a TypeFunc was given, by the names that it knows them by.
type lentDims struct {
	table  *Table
	byName map[string]sym.Expr
}

// typeOf is Fact.Type, but names unnamed symbols too, so that they stay equal to what they are returned as.
func (l lentDims) typeOf(f *shape.Fact) graph.Type {
	t := f.Type()
	for i, d := range f.Dims {
		if d.Known() && !d.IsInt() {
			t.Shape[i], l.byName[d.String()] = graph.Named(d.String()), d
		}
	}
	if f.Contents != nil {
		t.Item = new(l.typeOf(f.Item))
	}
	return t
}

// dim takes a name that the function made up for unknown, as its other nodes need not have that size.
func (l lentDims) dim(name string) sym.Expr {
	if d, lent := l.byName[name]; lent {
		return d
	}
	e, _ := sym.Parse(name) // unknown if it is no arithmetic
	return e.Substitute(func(part string) (sym.Expr, bool) {
		for _, d := range l.byName {
			if slices.Contains(d.Names(), part) {
				return l.table.dim(part), true
			}
		}
		return sym.Expr{}, true
	})
}
