package ops

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The readers below give a node's attribute, else the default of its schema,
// else zero. Package attr does the same, but reports what is wrong.

// Has reports whether the node itself gives the attribute.
func Has(n *graph.Node, name string) bool { return n.Attr(name) != nil }

var noDefault schema.Default

func defaultOf(n *graph.Node, name string) *schema.Default {
	if a := schema.Of(n).Attribute(name); a != nil && a.Default != nil {
		return a.Default
	}
	return &noDefault
}

// Int reads an INT attribute.
func Int(n *graph.Node, name string) int64 {
	if a := n.Attr(name); a != nil {
		return a.Int()
	}
	return defaultOf(n, name).Int
}

// Ints reads an INTS attribute.
func Ints(n *graph.Node, name string) []int64 {
	if a := n.Attr(name); a != nil {
		return a.Ints()
	}
	return defaultOf(n, name).Ints
}

// Float reads a FLOAT attribute.
func Float(n *graph.Node, name string) float32 {
	if a := n.Attr(name); a != nil {
		return a.Float()
	}
	return defaultOf(n, name).Float
}

// Floats reads a FLOATS attribute.
func Floats(n *graph.Node, name string) []float32 {
	if a := n.Attr(name); a != nil {
		return a.Floats()
	}
	return defaultOf(n, name).Floats
}

// String reads a STRING attribute.
func String(n *graph.Node, name string) string {
	if a := n.Attr(name); a != nil {
		return a.Text()
	}
	return defaultOf(n, name).String
}

// Strings reads a STRINGS attribute.
func Strings(n *graph.Node, name string) []string {
	if a := n.Attr(name); a != nil {
		return a.Texts()
	}
	return defaultOf(n, name).Strings
}

// Elem reads an attribute that names an element type, such as Cast's "to",
// which is a string at opset 1. The result need not be valid.
func Elem(n *graph.Node, name string) tensorvalue.Type {
	if text := n.Attr(name).Text(); text != "" {
		t, _ := tensorvalue.ParseType(text) // Undefined for an unknown name
		return t
	}
	if code := Int(n, name); code > 0 && code <= math.MaxInt32 {
		return tensorvalue.Type(code)
	}
	return tensorvalue.Undefined
}

// Branch returns the graph that an If runs under a condition, or nil if it lacks it.
func Branch(n *graph.Node, condition bool) *graph.Graph {
	if condition {
		return n.Attr("then_branch").Graph()
	}
	return n.Attr("else_branch").Graph()
}

// Fill returns what a ConstantOfShape fills with.
func Fill(n *graph.Node) *graph.Tensor {
	if t := n.Attr("value").Tensor(); t != nil {
		return t
	}
	return graph.NewTensor(tensorvalue.Vector[float32](0))
}
