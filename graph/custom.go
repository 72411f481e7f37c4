package graph

import (
	"maps"
	"strings"
)

// A TypeFunc gives the type and shape of each output of a custom operator's
// node, or the reason why the node is invalid.
//
// An input's Type holds what is inferred, which may be nothing, as for an omitted
// one. Each dim that is no number has a name, and keeps its meaning if it is
// returned. So does arithmetic on such names, as in Named("2*(past + sequence)").
// Any other name counts as unknown. What the function cannot tell, it leaves zero.
//
// It may be called often, and by several goroutines. It must not edit the model or keep n.
type TypeFunc func(n *Node, inputs []Type) ([]Type, error)

// SetTypeFunc tells every analysis and rewrite of this model, and of those made
// from it, what an operator written "domain::Op" gives. It is not saved, and has
// no effect on a function of the model or an operator that inference knows. Nil removes it.
func (m *Model) SetTypeFunc(op string, f TypeFunc) {
	funcs := map[string]TypeFunc{} // clones share the old map
	maps.Copy(funcs, m.typeFuncs)
	op = strings.TrimPrefix(op, longDefaultDomain+"::")
	if funcs[op] = f; f == nil {
		delete(funcs, op)
	}
	m.typeFuncs = funcs
}

// TypeFuncs returns what SetTypeFunc has set, by operator. The map belongs to the model.
func (m *Model) TypeFuncs() map[string]TypeFunc { return m.typeFuncs }
