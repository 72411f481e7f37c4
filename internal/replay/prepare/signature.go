package prepare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func (r *replay) checkNode(n *graph.Node) *Failure {
	for _, v := range n.Inputs() {
		if v != nil && !v.IsDefined() {
			return invalid(n, "%s reads %q, which nothing gives", n.Op(), v.Name())
		}
	}
	op := schema.Of(n)
	switch {
	case op == nil && n.Callee() != nil:
		return nil
	case op == nil && n.Opset() == 0:
		return invalid(n, "the model does not import the domain %q of %s", n.Domain(), n.Op())
	case op == nil && schema.Newest(n.Domain()) == 0: // a library of custom operators may have it
		return nil
	case op == nil, strings.HasPrefix(n.Domain(), "ai.onnx.preview"):
		return &Failure{
			Code: CodeUnknownOp, Node: n,
			Message: fmt.Sprintf("ONNX Runtime has no operator %s in the domain %q at opset %d", n.Op(), n.Domain(), n.Opset()),
			Remedy:  "correct the operator or the opset, or export it as standard operators",
		}
	case op.Deprecated:
		return invalid(n, "%s is withdrawn from opset %d", n.Op(), op.Since)
	case n.Is("Constant") && n.Output(0).Constant() != nil:
		return nil
	}
	if version := r.release.Version(n.Op(), op.Since); version != op.Since {
		op = schema.Lookup(n.Domain(), n.Op(), version)
	}
	if message := r.signatureError(n, op); message != "" {
		return invalid(n, "%s: %s", n.Op(), message)
	}
	return nil
}

// signatureError says how n does not suit its operator, or is empty.
func (r *replay) signatureError(n *graph.Node, op *schema.Op) string {
	if op == nil {
		return "the opset does not have it"
	}
	return cmp.Or(operandError(n, op), attributeError(n, op), r.typeError(n, op))
}

func operandError(n *graph.Node, op *schema.Op) string {
	inputs, outputs := len(n.Inputs()), len(n.Outputs())
	if inputs < op.MinInputs || inputs > op.MaxInputs || outputs < max(1, op.MinOutputs) || outputs > op.MaxOutputs {
		return fmt.Sprintf("%d inputs and %d outputs do not suit opset %d", inputs, outputs, n.Opset())
	}
	for i, v := range n.Inputs() {
		if p := op.Input(i); v == nil && p != nil && !p.Optional && !p.Variadic {
			return fmt.Sprintf("input %s is missing", p.Name)
		}
	}
	for i, v := range n.Outputs() {
		if p := op.Output(i); v == nil && p != nil && !p.Optional && !p.Variadic {
			return fmt.Sprintf("output %s is missing", p.Name)
		}
	}
	return ""
}

func attributeError(n *graph.Node, op *schema.Op) string {
	for _, a := range n.Attrs() {
		formal := op.Attribute(a.Name())
		// Many of the runtime's own operators, and this one, let any attribute pass.
		if formal == nil && !op.Vendor && !n.Is("LayerNormalization") && !strings.HasPrefix(a.Name(), "__") {
			return fmt.Sprintf("it has no attribute %q at opset %d", a.Name(), n.Opset())
		}
		if formal != nil && (a.Kind() != formal.Kind || formal.Kind == graph.AttrGraph && a.Graph() == nil) {
			return fmt.Sprintf("attribute %q must be %v", a.Name(), formal.Kind)
		}
	}
	for i := range op.Attributes {
		if formal := &op.Attributes[i]; formal.Required && n.Attr(formal.Name) == nil {
			return fmt.Sprintf("attribute %q is missing", formal.Name)
		}
	}
	return ""
}

func (r *replay) typeError(n *graph.Node, op *schema.Op) string {
	for i, v := range n.Inputs() {
		p, elem := op.Input(i), r.tensorElem(v)
		if p == nil || elem == tensorvalue.Undefined {
			continue
		}
		if !p.Types.Tensor.Has(elem) {
			return fmt.Sprintf("input %s cannot be %s", p.Name, elem)
		}
		if p.TypeVar == "" || p.Mixed {
			continue
		}
		j := slices.IndexFunc(op.Inputs, func(other schema.Param) bool { return other.TypeVar == p.TypeVar })
		if first := r.tensorElem(n.Input(j)); first != tensorvalue.Undefined && first != elem {
			return fmt.Sprintf("input %s is %s, but %s is %s", op.Inputs[j].Name, first, p.Name, elem)
		}
	}
	return ""
}

func (r *replay) tensorElem(v *graph.Value) tensorvalue.Type {
	if fact := r.Facts.Of(v); fact.Kind == graph.TensorKind {
		return fact.Elem
	}
	return tensorvalue.Undefined
}
