package summary

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An Attribute is one of a node's attributes, in brief.
type Attribute struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Default bool   `json:"default"` // the file leaves it out
	Text    string `json:"text"`
}

// Attributes describes a node's attributes, with the defaults of those that it leaves out.
func Attributes(n *graph.Node) []Attribute {
	list := []Attribute{}
	for _, a := range attr.All(n) {
		list = append(list, Attribute{a.Name(), strings.ToLower(a.Kind().String()), n.Attr(a.Name()) == nil, attributeText(a)})
	}
	return list
}

func attributeText(a *graph.Attribute) string {
	const few = 12
	if a.Ref() != "" {
		return "@" + a.Ref()
	}
	v := plainValue(a)
	switch {
	case v == nil:
		return strings.Join(descriptions(a), "; ")
	case v.Rank() == 0:
		return Values{v}.Join(0, 1)
	case v.Len() <= few:
		return "[" + Values{v}.Join(0, v.Len()) + "]"
	default:
		return fmt.Sprintf("[%s, and %d more]", Values{v}.Join(0, few), v.Len()-few)
	}
}

// plainValue returns numbers and strings as a scalar or a vector, and nil for
// an attribute of another kind.
func plainValue(a *graph.Attribute) *tensorvalue.Value {
	switch a.Kind() {
	case graph.AttrFloat:
		return tensorvalue.Scalar(a.Float())
	case graph.AttrInt:
		return tensorvalue.Scalar(a.Int())
	case graph.AttrString:
		return tensorvalue.Scalar(a.Text())
	case graph.AttrFloats:
		return tensorvalue.Vector(a.Floats()...)
	case graph.AttrInts:
		return tensorvalue.Vector(a.Ints()...)
	case graph.AttrStrings:
		return tensorvalue.Vector(a.Texts()...)
	default:
		return nil
	}
}

// descriptions returns a line for each tensor, graph or type in a.
func descriptions(a *graph.Attribute) (lines []string) {
	for _, t := range query.Tensors(a) {
		lines = append(lines, strings.TrimSpace(tensors.TypeOf(t).String()+" "+preview(t)))
	}
	for _, g := range append([]*graph.Graph{a.Graph()}, a.Graphs()...) {
		if g != nil {
			lines = append(lines, fmt.Sprintf("graph %q (inputs: %d, nodes: %d, outputs: %d)",
				g.Name(), len(g.Inputs()), g.NumNodes(), len(g.Outputs())))
		}
	}
	for _, t := range append([]graph.Type{a.Type()}, a.Types()...) {
		if t.Kind != graph.UnknownKind {
			lines = append(lines, t.String())
		}
	}
	return lines
}

// Attribute reads an attribute, or its default. Numbers and strings come back
// as a scalar or a vector, and graphs and types as strings that describe them.
// Only a list of tensors gives other than one result.
func (in *Inspector) Attribute(node, name string) ([]*Tensor, error) {
	n, err := in.model.FindNode(node)
	if err != nil {
		return nil, err
	}
	a := attr.Lookup(n, name)
	switch {
	case a == nil:
		return nil, fmt.Errorf("%s node %s has no attribute %q; it has %s", query.OpName(n), n.Path(), name, attributeNames(n))
	case a.Ref() != "":
		return nil, fmt.Errorf("attribute %q takes the function's attribute %q; ask a node that calls the function", name, a.Ref())
	}
	if v := plainValue(a); v != nil {
		return []*Tensor{newTensor(name, v)}, nil
	}
	stored := query.Tensors(a)
	if len(stored) == 0 {
		t := newTensor(name, tensorvalue.Vector(descriptions(a)...))
		t.Type = strings.ToLower(a.Kind().String())
		return []*Tensor{t}, nil
	}
	read := make([]*Tensor, len(stored))
	for i, t := range stored {
		if read[i], err = readTensor(name, t); err != nil {
			return nil, err
		}
	}
	return read, nil
}

func attributeNames(n *graph.Node) string {
	var names []string
	for _, a := range attr.All(n) {
		names = append(names, a.Name())
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
