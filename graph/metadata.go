package graph

import "github.com/onnxtool/onnxtool/internal/base/wire"

// A Property is one entry of metadata_props.
type Property struct{ Key, Value string }

func properties(kept wire.Fields, number int) []Property {
	var list []Property
	for entry := range kept.Messages(number) {
		list = append(list, Property{entry.String(entryKey), entry.String(entryValue)})
	}
	return list
}

func withProperties(kept wire.Fields, number int, list []Property) wire.Fields {
	entries := make([]wire.Fields, len(list))
	for i, p := range list {
		entries[i] = wire.Fields{}.WithString(entryKey, p.Key).WithString(entryValue, p.Value)
	}
	return kept.WithMessages(number, entries...)
}

func withText(kept wire.Fields, number int, text string) wire.Fields {
	if text == "" {
		return kept.Without(number)
	}
	return kept.WithString(number, text)
}

// Producer returns the program that wrote the model.
func (m *Model) Producer() (name, version string) {
	return m.kept.String(modelProducerName), m.kept.String(modelProducerVersion)
}

// SetProducer names the program that wrote the model.
func (m *Model) SetProducer(name, version string) {
	m.kept = withText(withText(m.kept, modelProducerName, name), modelProducerVersion, version)
}

// Domain returns the namespace that the author gave the model.
func (m *Model) Domain() string { return m.kept.String(modelDomain) }

// SetDomain sets the model's namespace.
func (m *Model) SetDomain(domain string) { m.kept = withText(m.kept, modelDomain, domain) }

// Version returns the version that the author gave the model.
func (m *Model) Version() int64 { return m.kept.Int(modelVersion) }

// SetVersion sets the model's own version.
func (m *Model) SetVersion(version int64) { m.kept = m.kept.WithInt(modelVersion, version) }

// Doc returns the doc string.
func (m *Model) Doc() string { return m.kept.String(modelDoc) }

// SetDoc replaces the doc string.
func (m *Model) SetDoc(doc string) { m.kept = withText(m.kept, modelDoc, doc) }

// Metadata returns a copy of the properties.
func (m *Model) Metadata() []Property { return properties(m.kept, modelMetadata) }

// SetMetadata replaces all properties.
func (m *Model) SetMetadata(list []Property) { m.kept = withProperties(m.kept, modelMetadata, list) }

// field picks a field's number in the message that holds the graph.
func (g *Graph) field(inGraph, inFunction int) int {
	if g.function != nil {
		return inFunction
	}
	return inGraph
}

// Name returns the graph's name, or for a body the function's.
func (g *Graph) Name() string { return g.kept.String(g.field(graphName, functionName)) }

// SetName renames the graph. A function's body keeps the function's name.
func (g *Graph) SetName(name string) {
	if g.function == nil {
		g.kept = g.kept.WithString(graphName, name)
	}
}

// Doc returns the doc string, or for a body the function's.
func (g *Graph) Doc() string { return g.kept.String(g.field(graphDoc, functionDoc)) }

// SetDoc replaces the doc string.
func (g *Graph) SetDoc(doc string) { g.kept = withText(g.kept, g.field(graphDoc, functionDoc), doc) }

// Metadata returns a copy of the properties, or for a body the function's.
func (g *Graph) Metadata() []Property {
	return properties(g.kept, g.field(graphMetadata, functionMetadata))
}

// SetMetadata replaces all properties.
func (g *Graph) SetMetadata(list []Property) {
	g.kept = withProperties(g.kept, g.field(graphMetadata, functionMetadata), list)
}

// Doc returns the doc string.
func (n *Node) Doc() string { return n.kept.String(nodeDoc) }

// SetDoc replaces the doc string.
func (n *Node) SetDoc(doc string) { n.reform().kept = withText(n.kept, nodeDoc, doc) }

// Metadata returns a copy of the properties.
func (n *Node) Metadata() []Property { return properties(n.kept, nodeMetadata) }

// SetMetadata replaces all properties.
func (n *Node) SetMetadata(list []Property) {
	n.reform().kept = withProperties(n.kept, nodeMetadata, list)
}

// Doc returns the doc string of the value's declaration.
func (v *Value) Doc() string { return v.declared().String(infoDoc) }

// SetDoc replaces the doc string.
func (v *Value) SetDoc(doc string) {
	d := v.declare()
	d.setKept(withText(d.kept, infoDoc, doc))
}

// Metadata returns a copy of the properties of the value's declaration.
func (v *Value) Metadata() []Property { return properties(v.declared(), infoMetadata) }

// SetMetadata replaces all properties.
func (v *Value) SetMetadata(list []Property) {
	d := v.declare()
	d.setKept(withProperties(d.kept, infoMetadata, list))
}

func (v *Value) declared() wire.Fields {
	if len(v.rest().declarations) == 0 {
		return nil
	}
	return v.rest().declarations[0].kept
}
