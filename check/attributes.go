package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape/constraint"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// checkAttributeForms checks what holds for the attributes of any node, whatever its operator.
func (c *checker) checkAttributeForms(n *graph.Node) {
	for _, a := range n.Attrs() {
		switch {
		case a.Name() == "":
			c.report(&attributeKind, atNode(n), "an attribute has no name")
		case n.Attr(a.Name()) != a:
			c.report(&duplicateAttribute, atNode(n), "the attribute %q occurs more than once", a.Name())
		case a.Ref() != "":
			if f := n.Graph().Function(); f == nil {
				c.report(&attributeReference, atNode(n), "attribute %q refers to %q, but the node is in no function", a.Name(), a.Ref())
			} else if !declares(f, a.Ref()) {
				c.report(&attributeReference, atNode(n), "attribute %q refers to %q, which function %s does not declare", a.Name(), a.Ref(), f)
			}
		case a.Kind() <= graph.AttrUndefined || a.Kind() > graph.AttrTypes:
			c.report(&attributeKind, atNode(n), "attribute %q states no valid kind", a.Name())
		case a.Kind() == graph.AttrTensor && a.Tensor() == nil,
			a.Kind() == graph.AttrGraph && a.Graph() == nil,
			a.Kind() == graph.AttrSparseTensor && a.SparseTensor() == nil:
			c.report(&attributeKind, atNode(n), "attribute %q is a %v, but holds none", a.Name(), a.Kind())
		default:
			if err := a.Check(); err != nil {
				c.report(&attributeKind, atNode(n), "%v", err)
			}
		}
	}
}

func (c *checker) checkAttributes(n *graph.Node, op *schema.Op) {
	for _, a := range n.Attrs() {
		switch formal := op.Attribute(a.Name()); {
		case formal == nil:
			c.reportUnknownAttribute(n, op, a.Name())
		case a.Kind() == graph.AttrUndefined: // reported with its form
		case a.Kind() != formal.Kind:
			c.report(&attributeKind, atNode(n), "attribute %q is %v, but must be %v", a.Name(), a.Kind(), formal.Kind)
		default:
			c.reportViolation(n, constraint.Attribute(n, op, a))
		}
	}
	for i := range op.Attributes {
		if formal := &op.Attributes[i]; formal.Required && n.Attr(formal.Name) == nil {
			c.report(&missingAttribute, atNode(n), "it lacks the attribute %q (%v)", formal.Name, formal.Kind)
		}
	}
}

// takesAnyAttribute reports the operators whose schemas ask that attributes go unchecked.
func takesAnyAttribute(op *schema.Op) bool {
	return slices.Contains([]string{
		"LayerNormalization", "SimplifiedLayerNormalization", "QOrderedLayerNormalization", "EPContext", "Snpe",
		"BiasDropout", "BitmaskDropout", "BitmaskBiasDropout", "ShrunkenGather",
	}, op.Name)
}

func (c *checker) reportUnknownAttribute(n *graph.Node, op *schema.Op, name string) {
	switch {
	case name == "", strings.HasPrefix(name, "__"), takesAnyAttribute(op): // two underscores mark a tool's own
	case !op.Vendor:
		c.reportWith(&unknownAttribute, atNode(n), attributeRemedy(op, name), "%s has no attribute %q at opset %d", op.Name, name, n.Opset())
	case c.once("attribute", op.Name, name):
		c.report(&vendorAttribute, atNode(n), "%s has no attribute %q in ONNX Runtime %s", op.Name, name, release.Measured())
	}
}

func attributeRemedy(op *schema.Op, name string) string {
	if i := op.InputIndex(name); i >= 0 {
		return fmt.Sprintf("pass %s as input %d, which it is at this opset", name, i)
	}
	for _, later := range schema.Versions(op.Domain, op.Name) {
		if later.Since > op.Since && later.Attribute(name) != nil {
			return fmt.Sprintf("remove the attribute, or import opset %d, which brought it", later.Since)
		}
	}
	if len(op.Attributes) == 0 {
		return "remove the attribute"
	}
	var names []string
	for _, a := range op.Attributes {
		names = append(names, a.Name)
	}
	return "remove the attribute, or rename it to one of " + strings.Join(names, ", ")
}
