package prepare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Load makes initializers of the Constant nodes, and stores the other nodes in
// the runtime's order. Its error is a *Failure, after which nothing else in this
// package may be given the model.
func Load(e *edit.Editor, o Options) error {
	r := newReplay(e, o)
	if failure := r.checkModel(); failure != nil {
		return failure
	}
	r.absorbConstants(r.Model.Graph())
	r.resolve()
	return nil
}

// absorbConstants makes initializers of the Constant nodes of g and its subgraphs.
func (r *replay) absorbConstants(g *graph.Graph) {
	for n := range g.AllNodes() {
		if t := n.Output(0).Constant(); t != nil && n.Is("Constant") {
			r.becomeConstants(n, t)
		}
	}
}

func invalid(n *graph.Node, format string, args ...any) *Failure {
	return &Failure{Code: CodeInvalid, Node: n, Message: fmt.Sprintf(format, args...), Remedy: "run onnxtool check to see every fault and its cure"}
}

// checkModel returns the first fault for which the runtime refuses the model.
// Package check finds more, and most of those the runtime lets pass.
func (r *replay) checkModel() *Failure {
	if failure := r.checkVersions(); failure != nil {
		return failure
	}
	for g := range r.Model.Graphs() {
		if failure := checkWiring(g); failure != nil {
			return failure
		}
	}
	for n := range r.Model.Graph().AllNodes() {
		if failure := r.checkNode(n); failure != nil {
			return failure
		}
	}
	return r.checkInference()
}

func (r *replay) checkInference() *Failure {
	for _, p := range r.Facts.Problems() {
		if p.Node.Graph().Function() == nil && isFatal(p) {
			return invalid(p.Node, "%s: %s", p.Node.Op(), p.Message)
		}
	}
	return nil
}

func (r *replay) checkVersions() *Failure {
	failure := &Failure{Code: CodeVersion}
	switch m := r.Model; {
	case len(m.Opsets()) == 0:
		return invalid(nil, "the model imports no opset")
	case m.IRVersion() > r.maxIR:
		failure.Message = fmt.Sprintf("the model has IR version %d, and ONNX Runtime %s reads at most %d", m.IRVersion(), r.name, r.maxIR)
		failure.Remedy = "use a newer runtime, or save the model with an older IR version"
	case m.Opset("") > r.maxOpset:
		failure.Message = fmt.Sprintf("the model imports opset %d, and ONNX Runtime %s has at most %d", m.Opset(""), r.name, r.maxOpset)
		failure.Remedy = fmt.Sprintf("use a newer runtime, or run onnxtool convert --opset %d", r.maxOpset)
	default:
		return nil
	}
	return failure
}

func checkWiring(g *graph.Graph) *Failure {
	if _, err := g.Sorted(); err != nil {
		return invalid(nil, "%v", err)
	}
	if g.Function() != nil {
		return nil
	}
	for _, v := range g.Outputs() {
		if !v.IsDefined() || v.Graph() != g {
			return invalid(g.Owner(), "nothing in the graph %q gives its output %q", g.Name(), v.Name())
		}
	}
	names, outputs := make(map[string]bool, g.NumNodes()), make(map[string]bool, g.NumNodes())
	for n := range g.Nodes() {
		if n.Is("Constant") { // an initializer by now, and those may repeat a name
			continue
		}
		if n.Name() != "" && names[n.Name()] {
			return invalid(n, "two nodes are named %q", n.Name())
		}
		names[n.Name()] = true
		for _, v := range n.Outputs() {
			if v != nil && outputs[v.Name()] {
				return invalid(n, "two nodes give %q", v.Name())
			}
			outputs[v.Name()] = true
		}
	}
	return nil
}

func (r *replay) checkNode(n *graph.Node) *Failure {
	for _, v := range n.Inputs() {
		if v != nil && !v.IsDefined() {
			return invalid(n, "%s reads %q, which nothing gives", n.Op(), v.Name())
		}
	}
	op := schema.Of(n)
	switch {
	case op == nil && (n.Callee() != nil || schema.Newest(n.Domain()) == 0): // a library of custom operators may have it
		return nil
	case op == nil:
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

// isFatal reports whether the runtime's inference meets the problem too. It
// misses many, and those show only when the model runs.
func isFatal(p facts.Problem) bool {
	switch p.Kind {
	case facts.DeclaredType:
		return true
	case facts.BadShape, facts.BadAttribute:
		return p.Node.Is("Add", "Sub", "Mul", "Div", "Pow", "Mod", "And", "Or", "Xor", "Equal", "Less", "Greater", "Where",
			"Sum", "Mean", "Min", "Max", "MatMul", "Concat", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Expand")
	default:
		return false
	}
}
