package diff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// compareModels reports on everything but the nodes.
func (r *reporter) compareModels() {
	a, b := r.a.model, r.b.model
	first, second := r.a.ports[a.Graph()], r.b.ports[b.Graph()]
	r.compareInterface("input", first.inputs, second.inputs)
	r.compareInterface("output", first.outputs, second.outputs)
	r.compareOpsets("", a.Opsets(), b.Opsets())
	for _, field := range []struct {
		name string
		text func(*graph.Model) string
	}{
		{"IR version", func(m *graph.Model) string { return strconv.Itoa(m.IRVersion()) }},
		{"producer", producer},
		{"domain", func(m *graph.Model) string { return strconv.Quote(m.Domain()) }},
		{"model version", func(m *graph.Model) string { return strconv.FormatInt(m.Version(), 10) }},
		{"doc string", func(m *graph.Model) string { return strconv.Quote(m.Doc()) }},
	} {
		r.compareText(Metadata, field.name, field.text(a), field.text(b))
	}
	r.compareProperties("", a.Metadata(), b.Metadata())
	r.compareNotes("the graph", a.Graph(), b.Graph())
	r.compareFunctions()
}

func producer(m *graph.Model) string {
	name, version := m.Producer()
	return strconv.Quote(strings.TrimSpace(name + " " + version))
}

// compareNotes reports on what describes a graph.
func (r *reporter) compareNotes(where string, a, b *graph.Graph) {
	if r.Names {
		r.compareText(Name, "name of "+where, strconv.Quote(a.Name()), strconv.Quote(b.Name()))
	}
	r.compareText(Metadata, "doc string of "+where, strconv.Quote(a.Doc()), strconv.Quote(b.Doc()))
	r.compareProperties(" of "+where, a.Metadata(), b.Metadata())
}

func (r *reporter) compareProperties(of string, a, b []graph.Property) {
	r.compareTables(Metadata, of, propertyTable(a), propertyTable(b))
}

func propertyTable(list []graph.Property) map[string]string {
	table := map[string]string{}
	for _, p := range list {
		key := "metadata " + strconv.Quote(p.Key)
		table[key] = strings.TrimSpace(table[key] + " " + strconv.Quote(p.Value))
	}
	return table
}

func (r *reporter) compareOpsets(of string, a, b []graph.Opset) {
	table := func(list []graph.Opset) map[string]string {
		versions := map[string]string{}
		for _, o := range list {
			versions["opset "+query.DomainName(o.Domain)] = strconv.Itoa(o.Version)
		}
		return versions
	}
	r.compareTables(Opset, of, table(a), table(b))
}

func (r *reporter) compareTables(kind Kind, of string, a, b map[string]string) {
	all := maps.Clone(a)
	maps.Copy(all, b)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch {
		case a[key] == "":
			r.add(kind, key+of, "added: "+shortened(b[key]))
		case b[key] == "":
			r.add(kind, key+of, "removed; it was "+shortened(a[key]))
		default:
			r.compareText(kind, key+of, a[key], b[key])
		}
	}
}

func (r *reporter) compareFunctions() {
	for _, a := range r.a.model.Functions() {
		if b := r.b.functions[a.String()]; b != nil {
			r.compareSignatures(a, b)
		} else {
			r.Changes = append(r.Changes, Change{Kind: Function, Where: "function " + a.String(), Message: "removed", A: r.a.absorb(a)})
		}
	}
	for _, b := range r.b.model.Functions() {
		if r.a.functions[b.String()] == nil {
			r.Changes = append(r.Changes, Change{Kind: Function, Where: "function " + b.String(), Message: "added", B: r.b.absorb(b)})
		}
	}
}

// absorb returns the nodes of a function that only this side has, and keeps them from being reported again.
func (s *side) absorb(f *graph.Function) []*graph.Node {
	s.reported[f] = true
	return slices.Collect(f.Body().AllNodes())
}

func (r *reporter) compareSignatures(a, b *graph.Function) {
	where := "function " + a.String()
	for _, message := range arityChanges(r.a.ports[a.Body()], r.b.ports[b.Body()]) {
		r.add(Interface, where, message)
	}
	sorted := func(names []string) string { return fmt.Sprint(slices.Sorted(slices.Values(names))) }
	r.compareText(Function, "attributes of "+where, sorted(a.Attrs()), sorted(b.Attrs()))
	for _, name := range attributeNames(a.Defaults(), b.Defaults()) {
		if message := r.attributeChange(name, query.Attribute(a.Defaults(), name), query.Attribute(b.Defaults(), name)); message != "" {
			r.add(Function, where, "the default of "+message)
		}
	}
	r.compareOpsets(" of "+where, ownOpsets(a, b), ownOpsets(b, a))
	r.compareNotes(where, a.Body(), b.Body())
}

// ownOpsets returns f's imports, but for those that follow the model's in both functions.
func ownOpsets(f, other *graph.Function) []graph.Opset {
	follows := func(f *graph.Function, domain string) bool {
		return f.Body().Opset(domain) == f.Body().Model().Opset(domain)
	}
	return slices.DeleteFunc(slices.Clone(f.Opsets()), func(o graph.Opset) bool { return follows(f, o.Domain) && follows(other, o.Domain) })
}
