package graph

import (
	"cmp"
	"io"
	"strings"
)

const compiledAttribute = "ep_cache_context"

// A CompiledPart is what a provider has compiled of a model, which an EPContext node runs.
type CompiledPart struct {
	Location string // its file, relative to the model that the node came from; "" if it is embedded

	attribute *Attribute
	source    *source
}

// CompiledPart returns the part that an EPContext node embeds or names. It is
// false for any other node, and for one that runs a part which another node holds.
func (n *Node) CompiledPart() (CompiledPart, bool) {
	if n.op != "EPContext" {
		return CompiledPart{}, false
	}
	a := n.Attr(compiledAttribute)
	return n.compiledPart(a), a.Text() != ""
}

// compiledPart returns the part that a gives to an EPContext node, as its own attribute or as an argument of its function.
func (n *Node) compiledPart(a *Attribute) CompiledPart {
	part := CompiledPart{attribute: a, source: cmp.Or(a.rest().source, n.graph.model.source)}
	switch mode := n.Attr("embed_mode"); {
	case mode.Ref() != "": // the calls may differ in it
		if _, err := part.source.content(a.Text()); err == nil {
			part.Location = a.Text()
		}
	case mode != nil && mode.Int() == 0:
		part.Location = a.Text()
	}
	return part
}

// Content reads the part. For a file, the rules and errors are those of
// external data, and the reader is valid until the model is closed.
func (p CompiledPart) Content() (*io.SectionReader, error) {
	if p.Location == "" {
		text := p.attribute.Text()
		return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), nil
	}
	return p.source.content(p.Location)
}

// compiledFiles returns the parts that lie in files, once for each attribute that names one.
func (m *Model) compiledFiles() []CompiledPart {
	var parts []CompiledPart
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if n.op != "EPContext" {
				continue
			}
			for _, a := range n.arguments(n.Attr(compiledAttribute), map[*Node]bool{}) {
				if part := n.compiledPart(a); part.Location != "" {
					parts = append(parts, part)
				}
			}
		}
	}
	return parts
}

// arguments returns an attribute of n or, for a reference, all that calls and defaults put in its place.
func (n *Node) arguments(a *Attribute, seen map[*Node]bool) (given []*Attribute) {
	f := n.graph.Function()
	if a.Ref() == "" {
		return []*Attribute{a}
	} else if f == nil || seen[n] {
		return nil
	}
	seen[n] = true
	for _, fallback := range f.defaults {
		if fallback.name == a.Ref() {
			given = append(given, fallback)
		}
	}
	for g := range n.graph.model.Graphs() {
		for call := range g.Nodes() {
			if call.Callee() == f {
				given = append(given, call.arguments(call.Attr(a.Ref()), seen)...)
			}
		}
	}
	return given
}

// weightsBeside returns the file in which OpenVINO finds the weights of a part in its XML format, or "".
func weightsBeside(location string) string {
	if name, isXML := strings.CutSuffix(location, ".xml"); isXML {
		return name + ".bin"
	}
	return ""
}

// SideFile reads a file that an attribute names relative to the model. The
// rules and errors are those of external data. The reader is valid until the
// model is closed. For an EPContext node, see Node.CompiledPart.
func (m *Model) SideFile(location string) (*io.SectionReader, error) {
	return m.source.content(location)
}
