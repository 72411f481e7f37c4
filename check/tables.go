package check

import (
	"strings"

	"github.com/onnxtool/onnxtool/graph"
)

// checkTables checks the operators of ai.onnx.ml, whose attributes are the
// columns of tables and so must be equally long.
func (c *checker) checkTables(n *graph.Node) {
	switch n.Op() {
	case "TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor":
		for _, prefix := range []string{"nodes_", "leaf_", "class_", "target_"} {
			c.checkColumns(n, columns(n, prefix))
		}
	case "CategoryMapper":
		c.checkColumns(n, columns(n, "cats_"))
	case "Scaler":
		c.checkColumns(n, append(columns(n, "offset"), columns(n, "scale")...))
	case "LabelEncoder":
		keys, values := columns(n, "keys_"), columns(n, "values_")
		if n.Opset() >= 2 && (len(keys) != 1 || len(values) != 1) {
			c.report(&attributeValue, atNode(n), "it needs one list of keys and one of values, but has %d and %d", len(keys), len(values))
			return
		}
		c.checkColumns(n, append(keys, values...))
	}
}

// columns returns the attributes with a prefix that are not empty.
func columns(n *graph.Node, prefix string) []*graph.Attribute {
	var list []*graph.Attribute
	for _, a := range n.Attrs() {
		if strings.HasPrefix(a.Name(), prefix) && length(a) > 0 {
			list = append(list, a)
		}
	}
	return list
}

func length(a *graph.Attribute) int64 {
	if t := a.Tensor(); t != nil {
		return t.Len()
	}
	return int64(len(a.Ints()) + len(a.Floats()) + len(a.Texts()))
}

func (c *checker) checkColumns(n *graph.Node, list []*graph.Attribute) {
	for _, a := range list {
		if first := list[0]; length(a) != length(first) {
			c.report(&attributeValue, atNode(n), "%s has %d values, but %s has %d", a.Name(), length(a), first.Name(), length(first))
			return
		}
	}
}
