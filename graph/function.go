package graph

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// A Function is an operator that the model itself defines.
type Function struct {
	domain, name, overload string
	body                   *Graph // keeps the function's other fields
	opsets                 []opsetImport
	defaults               []*Attribute
}

// A FunctionSpec describes a function to add.
type FunctionSpec struct {
	Domain, Name, Overload string
	Attrs                  []string     // attributes with no default
	Defaults               []*Attribute // attributes with one
}

// AddFunction adds a function with an empty body, which imports what the model does now.
func (m *Model) AddFunction(spec FunctionSpec) *Function {
	f := &Function{domain: canonicalDomain(spec.Domain), name: spec.Name, overload: spec.Overload}
	f.opsets, f.defaults = m.opsets, slices.Clone(spec.Defaults)
	names := make([]wire.Fields, len(spec.Attrs))
	for i, name := range spec.Attrs {
		names[i] = wire.Fields(name)
	}
	kept := wire.Fields{}.WithString(functionName, f.name).WithString(functionDomain, f.domain)
	kept = withText(kept, functionOverload, f.overload).WithMessages(functionAttribute, names...)
	f.body = &Graph{model: m, function: f, kept: kept}
	m.listFunction(f)
	return f
}

func (m *Model) listFunction(f *Function) {
	if m.callees == nil {
		m.callees = map[string][]*Function{}
	}
	m.functions, m.callees[f.name] = append(m.functions, f), append(m.callees[f.name], f)
}

// Functions returns the model's functions.
func (m *Model) Functions() []*Function { return m.functions }

// RemoveFunctions drops each function, whether or not it is still called.
func (m *Model) RemoveFunctions(functions ...*Function) {
	dropped := map[*Function]bool{}
	for _, f := range functions {
		if i := slices.Index(m.callees[f.name], f); i >= 0 {
			m.callees[f.name], dropped[f] = slices.Delete(m.callees[f.name], i, i+1), true
			f.body.dissolve()
		}
	}
	m.functions = slices.DeleteFunc(slices.Clone(m.functions), func(f *Function) bool { return dropped[f] })
}

// Callee returns the model's function that the node calls, or nil.
func (n *Node) Callee() *Function {
	for _, f := range n.graph.model.callees[n.op] {
		if f.domain == n.domain && f.overload == n.Overload() {
			return f
		}
	}
	return nil
}

// Name returns the op type by which nodes call the function.
func (f *Function) Name() string { return f.name }

// Domain returns the domain by which nodes call the function.
func (f *Function) Domain() string { return f.domain }

// Overload returns the name that tells functions of one name apart.
func (f *Function) Overload() string { return f.overload }

// String returns "domain::name", followed by ":overload" if there is one.
func (f *Function) String() string {
	if f.overload != "" {
		return f.domain + "::" + f.name + ":" + f.overload
	}
	return f.domain + "::" + f.name
}

// Body returns the function's inputs, nodes and outputs.
func (f *Function) Body() *Graph { return f.body }

// Attrs returns the names of the attributes that have no default.
func (f *Function) Attrs() []string {
	var names []string
	for name := range f.body.kept.Messages(functionAttribute) {
		names = append(names, string(name))
	}
	return names
}

// Defaults returns the attributes that have a default.
func (f *Function) Defaults() []*Attribute { return f.defaults }

// SetDefault gives an attribute that has a default another one, and does nothing for any other name.
func (f *Function) SetDefault(a *Attribute) {
	f.defaults = slices.Clone(f.defaults)
	for i, old := range f.defaults {
		if old.name == a.name {
			f.defaults[i] = a
		}
	}
}

// Opsets returns the function's own imports.
func (f *Function) Opsets() []Opset { return listOpsets(f.opsets) }

// SetOpset imports a domain without converting any node. Version 0 drops the import.
func (f *Function) SetOpset(domain string, version int) {
	f.opsets = withOpset(f.opsets, domain, version)
}
