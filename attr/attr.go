// Package attr reads the attributes of a node by kind, and fills in the
// defaults that the node's operator has at the model's opset.
//
// For a call of one of the model's functions, the defaults are the function's.
// Defaults that follow from shapes, such as a convolution's strides, come from
// Facts.Ints in package infer. Slices and tensors that this package returns belong to the caller.
// A nil node, such as the producer of a graph input, has no attributes.
package attr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// The ways in which a read fails. Tensor can fail in two more.
var (
	// ErrMissing reports an attribute that the node lacks and that has no default.
	ErrMissing = errors.New("no such attribute")
	// ErrKind reports an attribute that holds another kind than was asked for.
	ErrKind = errors.New("wrong kind of attribute")
	// ErrReference reports an attribute, in a function's body, whose value each call supplies.
	ErrReference = errors.New("attribute refers to the function's")
)

// Lookup returns the node's attribute of that name, else its default, else nil.
func Lookup(n *graph.Node, name string) *graph.Attribute {
	if n == nil {
		return nil
	}
	if f := n.Callee(); f != nil && n.Attr(name) == nil {
		return query.Attribute(f.Defaults(), name)
	}
	return schema.Attr(n, name)
}

// All returns the node's attributes in stored order, followed by the defaults of those that it leaves out.
func All(n *graph.Node) []*graph.Attribute {
	if n == nil {
		return nil
	}
	var defaults []*graph.Attribute
	if f := n.Callee(); f != nil {
		defaults = f.Defaults()
	} else if op := schema.Of(n); op != nil {
		for i := range op.Attributes {
			defaults = append(defaults, op.Attributes[i].Value())
		}
	}
	all := slices.Clone(n.Attrs())
	for _, a := range defaults {
		if a != nil && n.Attr(a.Name()) == nil {
			all = append(all, a)
		}
	}
	return all
}

// find returns the attribute if it is of that kind. With an error it returns
// nil, whose accessors all give zero.
func find(n *graph.Node, name string, kind graph.AttrKind) (*graph.Attribute, error) {
	a := Lookup(n, name)
	switch {
	case a == nil:
		return nil, failure(n, name, ErrMissing)
	case a.Kind() != kind:
		return nil, failure(n, name, fmt.Errorf("%w: it is %v, not %v", ErrKind, a.Kind(), kind))
	case a.Ref() != "":
		return nil, failure(n, name, fmt.Errorf("%w %q", ErrReference, a.Ref()))
	}
	return a, nil
}

func failure(n *graph.Node, name string, err error) error {
	if n == nil {
		return fmt.Errorf("attribute %q of a nil node: %w", name, err)
	}
	return fmt.Errorf("attribute %q of %s node %s: %w", name, n.Op(), n.Path(), err)
}

// Int reads an INT attribute.
func Int(n *graph.Node, name string) (int64, error) {
	a, err := find(n, name, graph.AttrInt)
	return a.Int(), err
}

// Ints reads an INTS attribute.
func Ints(n *graph.Node, name string) ([]int64, error) {
	a, err := find(n, name, graph.AttrInts)
	return slices.Clone(a.Ints()), err
}

// Float reads a FLOAT attribute.
func Float(n *graph.Node, name string) (float32, error) {
	a, err := find(n, name, graph.AttrFloat)
	return a.Float(), err
}

// Floats reads a FLOATS attribute.
func Floats(n *graph.Node, name string) ([]float32, error) {
	a, err := find(n, name, graph.AttrFloats)
	return slices.Clone(a.Floats()), err
}

// String reads a STRING attribute, whose bytes need not be UTF-8.
func String(n *graph.Node, name string) (string, error) {
	a, err := find(n, name, graph.AttrString)
	return a.Text(), err
}

// Strings reads a STRINGS attribute.
func Strings(n *graph.Node, name string) ([]string, error) {
	a, err := find(n, name, graph.AttrStrings)
	return slices.Clone(a.Texts()), err
}

// Graph reads a GRAPH attribute. The graph is the model's own, not a copy.
func Graph(n *graph.Node, name string) (*graph.Graph, error) {
	a, err := find(n, name, graph.AttrGraph)
	return a.Graph(), err
}

// Graphs reads a GRAPHS attribute. The graphs are the model's own, not copies.
func Graphs(n *graph.Node, name string) ([]*graph.Graph, error) {
	a, err := find(n, name, graph.AttrGraphs)
	return slices.Clone(a.Graphs()), err
}

// Type reads a TYPE_PROTO attribute. Its shape is the model's own: do not change it.
func Type(n *graph.Node, name string) (graph.Type, error) {
	a, err := find(n, name, graph.AttrType)
	return a.Type(), err
}

// Types reads a TYPE_PROTOS attribute.
func Types(n *graph.Node, name string) ([]graph.Type, error) {
	a, err := find(n, name, graph.AttrTypes)
	return slices.Clone(a.Types()), err
}
