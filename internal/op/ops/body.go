package ops

//go:generate python ../../../tools/schemas/bodies.py body_tables.go

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// Body returns the operators that ONNX defines n to consist of, node for node
// as ONNX Runtime expands it when no provider takes n. It is false if there is
// no body at the node's opset, or if the body depends on an input's element
// type or rank and typeOf does not know it.
//
// The function is made for n alone and belongs to no caller's model. It has n's
// attributes written in, uses n's opset, and matches n's inputs and outputs by
// position; either side may have more. Its nodes may have bodies in turn.
func Body(n *graph.Node, typeOf func(*graph.Value) graph.Type) (*graph.Function, bool) {
	return (&bodyWriter{node: n, typeOf: typeOf}).write()
}

// ExactBody is Body for a rewrite. It departs from ONNX's nodes where those
// fail on inputs that the operator's kernel takes, such as empty ones.
func ExactBody(n *graph.Node, typeOf func(*graph.Value) graph.Type) (*graph.Function, bool) {
	return (&bodyWriter{node: n, typeOf: typeOf, exact: true}).write()
}

func (b *bodyWriter) write() (*graph.Function, bool) {
	n := b.node
	op := schema.Of(n)
	if op == nil || n.Domain() != op.Domain {
		return nil, false
	}
	if n.Is("SequenceMap") {
		return sequenceMapBody(n, b.typeOf)
	}
	outputs := b.fixed(op.Since)
	if write := bodyFor(op); outputs == nil && write != nil {
		outputs = write(b)
	}
	if outputs == nil || b.declined {
		return nil, false
	}
	return b.function(len(op.Inputs), outputs)
}

// BodyIsStale reports whether f, the Body of n, was written for an older opset and uses an operator
// that has changed since. It still computes the same, but ONNX Runtime does not expand it.
func BodyIsStale(n *graph.Node, f *graph.Function) bool {
	written := 0
	for _, body := range fixedBodies(standardOp(n)) {
		if body.since == Version(n) && body.opset <= n.Opset() {
			written = body.opset
		}
	}
	for inner := range f.Body().Nodes() {
		if written != 0 && Version(inner) > written {
			return true
		}
	}
	return false
}

// bodyFor finds the writer of a body that depends on the node's attributes or types.
func bodyFor(op *schema.Op) func(*bodyWriter) []string {
	if op.Domain == schema.Microsoft {
		return map[string]func(*bodyWriter) []string{
			"FastGelu": fastGeluBody, "Gelu": microsoftGeluBody, "QuickGelu": quickGeluBody,
		}[op.Name]
	}
	// ONNX Runtime gives its own LayerNormalization, before opset 17, the same body.
	if op.Domain != "" || !op.HasBody && op.Name != "LayerNormalization" {
		return nil
	}
	return map[string]func(*bodyWriter) []string{
		"Attention":                 attentionBody,
		"Bernoulli":                 bernoulliBody,
		"CastLike":                  castLikeBody,
		"CausalConvWithState":       causalConvBody,
		"Celu":                      celuBody,
		"CenterCropPad":             centerCropPadBody,
		"Clip":                      clipBody,
		"DepthToSpace":              blockBody,
		"Gelu":                      geluBody,
		"GroupNormalization":        groupNormBody,
		"LayerNormalization":        layerNormBody,
		"LogSoftmax":                softmaxBody,
		"NegativeLogLikelihoodLoss": likelihoodLossBody,
		"RMSNormalization":          rmsNormBody,
		"Range":                     rangeBody,
		"RotaryEmbedding":           rotaryBody,
		"Softmax":                   softmaxBody,
		"SoftmaxCrossEntropyLoss":   crossEntropyBody,
		"SpaceToDepth":              blockBody,
	}[op.Name]
}

// A fixedBody is the same for every node, but for references to attributes.
type fixedBody struct {
	since   int // the version of the operator
	opset   int // the first at which the nodes are valid
	outputs []string
	nodes   string
}

// fixed writes the newest fixed body that the node's opset allows, if any, and returns its outputs.
func (b *bodyWriter) fixed(since int) (outputs []string) {
	if b.node.Domain() != "" {
		return nil
	}
	var nodes string
	for _, body := range fixedBodies(b.node.Op()) {
		if body.since == since && body.opset <= b.node.Opset() {
			outputs, nodes = body.outputs, body.nodes
		}
	}
	b.text.WriteString(nodes)
	return outputs
}

// function parses what has been written, and resolves its references to the node's attributes.
func (b *bodyWriter) function(arity int, outputs []string) (*graph.Function, bool) {
	inputs := make([]string, arity)
	for i := range inputs {
		inputs[i] = "in" + strconv.Itoa(i)
	}
	for len(outputs) > 1 && !b.wants(len(outputs)-1) {
		outputs = outputs[:len(outputs)-1]
	}
	text := fmt.Sprintf("body (%s) => (%s) {\n%s}", strings.Join(inputs, ", "), strings.Join(outputs, ", "), &b.text)
	parsed, err := graph.Unmarshal([]byte(text), onnxpb.Syntax)
	if err != nil { // an invalid attribute of the node has no spelling
		return nil, false
	}
	f := graph.New("", b.opset()).AddFunction(graph.FunctionSpec{Domain: b.node.Domain(), Name: b.node.Op()})
	copier := graph.Copier{
		Values: map[*graph.Value]*graph.Value{},
		Attr:   func(ref *graph.Attribute) *graph.Attribute { return schema.Attr(b.node, ref.Ref()) },
	}
	for _, v := range parsed.Graph().Inputs() {
		copier.Values[v] = f.Body().AddInput(v.Name(), graph.Type{})
	}
	for n := range parsed.Graph().Nodes() {
		copier.Node(f.Body(), nil, n)
	}
	for _, v := range parsed.Graph().Outputs() {
		f.Body().AddOutput(copier.Values[v])
	}
	return f, true
}
