package constraint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func tableLayouts(n *graph.Node) string {
	switch n.Op() {
	case "LinearClassifier", "ZipMap":
		return "k|_,_"
	case "TreeEnsemble":
		return "_,_"
	}
	return ""
}

// checkTables checks the operators of ai.onnx.ml, whose attributes are the
// columns of tables and so must be equally long.
func (s *site) checkTables() {
	switch s.node.Op() {
	case "TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor":
		for _, prefix := range []string{"nodes_", "leaf_", "class_", "target_"} {
			s.checkColumns(columns(s.node, prefix))
		}
		if s.checkTargets(); s.node.Op() == "TreeEnsemble" {
			s.checkBranches()
		}
		for _, formal := range s.op.Attributes {
			if a := s.node.Attr(formal.Name); a != nil && formal.Required && length(a) == 0 {
				s.fail(AttributeValue, "attribute %q is empty", a.Name())
			}
		}
	case "CategoryMapper":
		s.checkColumns(columns(s.node, "cats_"))
	case "Scaler":
		if offsets, scales := length(s.node.Attr("offset")), length(s.node.Attr("scale")); offsets != scales || scales == 0 {
			s.fail(AttributeValue, "offset has %d values and scale has %d, but they must have the same number, and at least one", offsets, scales)
		}
	case "LabelEncoder":
		keys, values := columns(s.node, "keys_"), columns(s.node, "values_")
		if s.node.Opset() >= 2 && (len(keys) != 1 || len(values) != 1) {
			s.fail(AttributeValue, "it needs one list of keys and one of values, but has %d and %d", len(keys), len(values))
			return
		}
		s.checkColumns(append(keys, values...))
		if t := s.node.Attr("default_tensor").Tensor(); t != nil && t.Len() != 1 {
			s.fail(AttributeValue, "default_tensor has %d elements, but must have one", t.Len())
		}
	case "Imputer":
		s.checkOneOf("imputed_value_")
	case "LinearClassifier":
		s.checkOneOf("classlabels_")
		if classes, count := length(s.node.Attr("intercepts")), length(s.node.Attr("coefficients")); classes > 0 && count%classes != 0 {
			s.fail(AttributeValue, "its %d coefficients cannot be divided among %d intercepts", count, classes)
		}
	case "LinearRegressor":
		s.checkOneOf("coefficients")
	case "OneHotEncoder":
		s.checkOneOf("cats_")
	case "SVMClassifier", "ZipMap":
		s.checkOneOf("classlabels_")
	}
	for _, a := range s.node.Attrs() {
		if t := a.Tensor(); t != nil && len(t.Shape()) != 1 && a.Name() != "membership_values" {
			s.fail(AttributeValue, "attribute %q has rank %d, but must be a vector", a.Name(), len(t.Shape()))
		}
	}
}

func (s *site) checkOneOf(prefix string) {
	if count := len(columns(s.node, prefix)); count != 1 {
		s.fail(AttributeValue, "it needs exactly one list of %s*, but has %d", prefix, count)
	}
}

// checkTargets checks that each leaf of the trees adds to an output that exists.
func (s *site) checkTargets() {
	targets := s.intAttr("n_targets")
	for _, name := range []string{"leaf_targetids", "target_ids"} {
		if ids := ops.Ints(s.node, name); len(ids) > 0 && (slices.Min(ids) < 0 || targets > 0 && slices.Max(ids) >= targets) {
			s.fail(AttributeValue, "%s holds values from %d to %d, for %d targets", name, slices.Min(ids), slices.Max(ids), targets)
		}
	}
}

// checkBranches checks that each root and branch of a TreeEnsemble leads to a node or a leaf that exists.
func (s *site) checkBranches() {
	n := s.node
	nodes, leaves := length(n.Attr("nodes_featureids")), length(n.Attr("leaf_targetids"))
	for _, names := range [][2]string{{"tree_roots"}, {"nodes_truenodeids", "nodes_trueleafs"}, {"nodes_falsenodeids", "nodes_falseleafs"}} {
		isLeaf := ops.Ints(n, names[1])
		for i, id := range ops.Ints(n, names[0]) {
			count, kind := nodes, "nodes"
			if i < len(isLeaf) && isLeaf[i] != 0 {
				count, kind = leaves, "leaves"
			}
			if id >= count {
				s.fail(AttributeValue, "%s holds %d, for %d %s", names[0], id, count, kind)
			}
		}
	}
}

// checkFeatures checks that the tables suit the number of features in the input.
func (s *site) checkFeatures() {
	n := s.node
	features, fixed := s.in(0).Dim(-1).Int()
	if !fixed {
		return
	}
	switch n.Op() {
	case "ArrayFeatureExtractor":
		s.checkOffsets(1, sym.Int(features))
	case "LinearClassifier", "LinearRegressor":
		rows := cmp.Or(s.intAttr("targets"), length(n.Attr("intercepts")))
		if count := length(n.Attr("coefficients")); s.in(0).Rank() == 2 && count < rows*features {
			s.fail(AttributeValue, "it has %d coefficients, but %d features need %d", count, features, rows*features)
		}
	case "Scaler":
		if count := length(n.Attr("scale")); s.in(0).Rank() <= 2 && count > 1 && count != features {
			s.fail(AttributeValue, "scale has %d values, for %d features", count, features)
		}
	case "TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor":
		modes := ops.Strings(n, "nodes_modes")
		for i, id := range ops.Ints(n, "nodes_featureids") {
			if (id < 0 || id >= features) && (i >= len(modes) || modes[i] != "LEAF") {
				s.fail(AttributeValue, "nodes_featureids holds %d, for %d features", id, features)
			}
		}
	case "ZipMap":
		if labels := columns(n, "classlabels_"); len(labels) == 1 && length(labels[0]) != features {
			s.fail(AttributeValue, "it has %d labels, for %d features", length(labels[0]), features)
		}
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

func (s *site) checkColumns(list []*graph.Attribute) {
	for _, a := range list {
		if first := list[0]; length(a) != length(first) {
			s.fail(AttributeValue, "%s has %d values, but %s has %d", a.Name(), length(a), first.Name(), length(first))
			return
		}
	}
}
