package summary

import (
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A Node describes a node, with inferred types.
type Node struct {
	ID      string  `json:"id"`
	Name    string  `json:"name"`
	Op      string  `json:"op_type"`
	Domain  string  `json:"domain"`
	Inputs  []Value `json:"inputs"` // an omitted input or output has no name
	Outputs []Value `json:"outputs"`
	NodeCost
}

// Label returns the operator's name, after its domain if that is not ai.onnx.
func (n Node) Label() string { return strings.TrimPrefix(n.Domain+"::"+n.Op, "::") }

// A NodeDetail is all that is known of one node.
type NodeDetail struct {
	Node
	Opset      int               `json:"opset"`
	Doc        string            `json:"doc,omitempty"`
	Metadata   map[string]string `json:"metadata"`
	Attributes []Attribute       `json:"attributes"`
}

// Nodes describes the nodes of the main graph, each followed by those of its subgraphs.
func (in *Inspector) Nodes() []Node {
	nodes := make([]Node, 0, in.model.Graph().NumNodes())
	for n := range in.model.Graph().AllNodes() {
		nodes = append(nodes, in.node(n))
	}
	return nodes
}

func (in *Inspector) node(n *graph.Node) Node {
	return Node{n.Path(), n.Name(), n.Op(), n.Domain(), in.values(n.Inputs()), in.values(n.Outputs()), in.nodeCost(n)}
}

func (in *Inspector) values(list []*graph.Value) []Value {
	values := make([]Value, len(list))
	for i, v := range list {
		values[i] = describe(v, in.typeOf(v))
	}
	return values
}

// Node describes the node with the given id or name, and its neighbours.
func (in *Inspector) Node(idOrName string) (*NodeDetail, error) {
	n, err := in.model.FindNode(idOrName)
	if err != nil {
		return nil, err
	}
	d := &NodeDetail{Node: in.node(n), Opset: n.Opset(), Doc: n.Doc(), Metadata: metadata(n.Metadata()), Attributes: Attributes(n)}
	for i, v := range n.Inputs() {
		if v != nil {
			d.Inputs[i].Source, d.Inputs[i].Preview = source(v), preview(v.Constant())
		}
	}
	for i, v := range n.Outputs() {
		if v != nil {
			d.Outputs[i].Readers = readers(v)
		}
	}
	return d, nil
}

func source(v *graph.Value) string {
	switch {
	case v.Producer() != nil:
		return v.Producer().Path()
	case query.HasInitializer(v):
		return "initializer"
	case v.IsInput():
		return "input"
	default:
		return "undefined"
	}
}

func readers(v *graph.Value) (ids []string) {
	for _, use := range v.Uses() {
		ids = append(ids, use.Node.Path())
	}
	if v.IsOutput() {
		ids = append(ids, "output")
	}
	return ids
}
