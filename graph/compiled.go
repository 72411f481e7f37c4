package graph

import (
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
	part := CompiledPart{attribute: a, source: a.rest().source}
	if part.source == nil {
		part.source = n.graph.model.source
	}
	if mode := n.Attr("embed_mode"); mode != nil && mode.Ref() == "" && mode.Int() == 0 {
		part.Location = a.Text()
	}
	return part, a.Text() != ""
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

// compiledFiles returns the parts that lie in files, once for each node.
func (m *Model) compiledFiles() []CompiledPart {
	var parts []CompiledPart
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if part, _ := n.CompiledPart(); part.Location != "" {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// SideFile reads a file that an attribute names relative to the model. The
// rules and errors are those of external data. The reader is valid until the
// model is closed. For an EPContext node, see Node.CompiledPart.
func (m *Model) SideFile(location string) (*io.SectionReader, error) {
	return m.source.content(location)
}
