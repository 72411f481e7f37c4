package schema

import "github.com/onnxtool/onnxtool/graph"

// Value returns the attribute that a node has when it leaves this one out, or
// nil if there is no default. The receiver may be nil.
func (a *Attribute) Value() *graph.Attribute {
	if a == nil || a.Default == nil {
		return nil
	}
	switch d := a.Default; a.Kind {
	case graph.AttrInt:
		return graph.IntAttr(a.Name, d.Int)
	case graph.AttrFloat:
		return graph.FloatAttr(a.Name, d.Float)
	case graph.AttrString:
		return graph.StringAttr(a.Name, d.String)
	case graph.AttrInts:
		return graph.IntsAttr(a.Name, d.Ints...)
	case graph.AttrFloats:
		return graph.FloatsAttr(a.Name, d.Floats...)
	default: // no schema has a default of a further kind
		return graph.StringsAttr(a.Name, d.Strings...)
	}
}

// Attr returns a node's attribute, else its default, else nil.
func Attr(n *graph.Node, name string) *graph.Attribute {
	if a := n.Attr(name); a != nil {
		return a
	}
	return Of(n).Attribute(name).Value()
}
