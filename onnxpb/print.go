package onnxpb

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/scan"
)

// A printer writes ONNX's text syntax. It keeps its first error.
type printer struct {
	bytes.Buffer
	indent int
	err    error
}

func printSyntax(m *ModelProto) ([]byte, error) {
	if m.GetGraph() == nil {
		return nil, errors.New("the model has no graph")
	}
	var p printer
	p.header(modelHeader(m))
	p.name(m.GetGraph().GetName())
	p.graphBody(m.GetGraph())
	p.print("\n")
	for _, f := range m.GetFunctions() {
		p.print("\n")
		p.function(f)
	}
	return p.Bytes(), p.err
}

// A header is the "key: value" lines before a model or a function.
type header []string

func (h *header) text(key string, value *string) {
	if value != nil {
		*h = append(*h, key+": "+quote(*value))
	}
}

func (h *header) number(key string, value *int64) {
	if value != nil {
		*h = append(*h, fmt.Sprintf("%s: %d", key, *value))
	}
}

func (h *header) opsets(imports []*OperatorSetIdProto) {
	items := make([]string, len(imports))
	for i, o := range imports {
		items[i] = fmt.Sprintf("%s: %d", quote(o.GetDomain()), o.GetVersion())
	}
	*h = append(*h, "opset_import: ["+strings.Join(items, ", ")+"]")
}

func modelHeader(m *ModelProto) (h header) {
	h.number("ir_version", m.IrVersion)
	h.opsets(m.OpsetImport)
	h.text("producer_name", m.ProducerName)
	h.text("producer_version", m.ProducerVersion)
	h.text("domain", m.Domain)
	h.number("model_version", m.ModelVersion)
	h.text("doc_string", m.DocString)
	if len(m.MetadataProps) > 0 {
		h = append(h, "metadata_props: "+entriesText(m.MetadataProps))
	}
	return h
}

func entriesText(entries []*StringStringEntryProto) string {
	items := make([]string, len(entries))
	for i, e := range entries {
		items[i] = quote(e.GetKey()) + ": " + quote(e.GetValue())
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (p *printer) header(h header) { p.print("<\n  ", strings.Join(h, ",\n  "), "\n>\n") }

// graphBody writes all of a graph but its name.
func (p *printer) graphBody(g *GraphProto) {
	printList(p, " (", g.GetInput(), p.valueInfo, ") => ")
	printList(p, "(", g.GetOutput(), p.valueInfo, ")")
	var declarations []func()
	for _, t := range g.GetInitializer() {
		declarations = append(declarations, func() { p.initializer(t) })
	}
	for _, s := range g.GetSparseInitializer() {
		declarations = append(declarations, func() { p.sparse(s) })
	}
	p.block(declarations, g.GetValueInfo(), g.GetNode())
}

func (p *printer) function(f *FunctionProto) {
	if f == nil {
		f = new(FunctionProto)
	}
	var h header
	h.text("domain", f.Domain)
	h.text("overload", f.Overload)
	h.opsets(f.OpsetImport)
	h.text("doc_string", f.DocString)
	p.header(h)
	p.name(f.GetName())
	if len(f.Attribute)+len(f.AttributeProto) > 0 {
		printList(p, " <", f.Attribute, p.name, "")
		if len(f.Attribute) > 0 && len(f.AttributeProto) > 0 {
			p.print(", ")
		}
		printList(p, "", f.AttributeProto, p.attribute, ">")
	}
	printList(p, " (", f.Input, p.declaredName, ") => ")
	printList(p, "(", f.Output, p.declaredName, ")")
	p.block(nil, f.ValueInfo, f.Node)
	p.print("\n")
}

// block writes <declarations> and {nodes}, one to a line so that a diff of two
// files is short.
func (p *printer) block(declarations []func(), values []*ValueInfoProto, nodes []*NodeProto) {
	for _, v := range values {
		declarations = append(declarations, func() { p.valueInfo(v) })
	}
	if len(declarations) > 0 {
		p.print(" <")
		p.lines(len(declarations), ",", func(i int) { declarations[i]() })
		p.print(">")
	}
	p.print(" {")
	p.lines(len(nodes), "", func(i int) { p.node(nodes[i]) })
	p.print("}")
}

// lines writes n indented lines and starts another.
func (p *printer) lines(n int, separator string, line func(i int)) {
	if p.indent++; p.indent > maxNesting {
		p.failf("graphs are nested more than %d levels deep", maxNesting)
		n = 0
	}
	for i := range n {
		if i > 0 {
			p.print(separator)
		}
		p.print("\n", strings.Repeat("  ", p.indent))
		line(i)
	}
	p.indent--
	p.print("\n", strings.Repeat("  ", p.indent))
}

func (p *printer) node(n *NodeProto) {
	if n.GetName() != "" {
		p.print("[", nameText(n.GetName()), "] ")
	}
	printList(p, "", n.GetOutput(), p.name, " = ")
	if n.GetDomain() != "" {
		p.print(dottedText(n.GetDomain()), ".")
	}
	p.name(n.GetOpType())
	if n.GetOverload() != "" {
		p.print(":", nameText(n.GetOverload()))
	}
	// Subgraphs are long, so they come after the inputs.
	attributes := n.GetAttribute()
	late := false
	for _, a := range attributes {
		late = late || a.GetG() != nil || len(a.GetGraphs()) > 0
	}
	if len(attributes) > 0 && !late {
		printList(p, " <", attributes, p.attribute, "> ")
	}
	printList(p, "(", n.GetInput(), p.name, ")")
	if late {
		printList(p, " <", attributes, p.attribute, ">")
	}
}

func (p *printer) attribute(a *AttributeProto) {
	p.name(a.GetName())
	kind := kindOf(a)
	if kind != AttributeProto_UNDEFINED {
		p.print(": ", kindWord(kind))
	}
	p.print(" = ")
	if _, known := AttributeProto_AttributeType_name[int32(kind)]; known && a.GetRefAttrName() != "" {
		p.print("@", nameText(a.GetRefAttrName()))
		return
	}
	switch kind {
	case AttributeProto_FLOAT:
		p.float32(a.GetF())
	case AttributeProto_INT:
		p.int64(a.GetI())
	case AttributeProto_STRING:
		p.bytes(a.GetS())
	case AttributeProto_TENSOR:
		p.tensorValue(a.GetT())
	case AttributeProto_GRAPH:
		p.graphValue(a.GetG())
	case AttributeProto_SPARSE_TENSOR:
		p.sparse(a.GetSparseTensor())
	case AttributeProto_TYPE_PROTO:
		p.valueType(a.GetTp())
	case AttributeProto_FLOATS:
		printList(p, "[", a.GetFloats(), p.float32, "]")
	case AttributeProto_INTS:
		printList(p, "[", a.GetInts(), p.int64, "]")
	case AttributeProto_STRINGS:
		printList(p, "[", a.GetStrings(), p.bytes, "]")
	case AttributeProto_TENSORS:
		printList(p, "[", a.GetTensors(), p.tensorValue, "]")
	case AttributeProto_GRAPHS:
		printList(p, "[", a.GetGraphs(), p.graphValue, "]")
	case AttributeProto_SPARSE_TENSORS:
		printList(p, "[", a.GetSparseTensors(), p.sparse, "]")
	case AttributeProto_TYPE_PROTOS:
		printList(p, "[", a.GetTypeProtos(), p.valueType, "]")
	default:
		p.failf("attribute %q has no known kind", a.GetName())
	}
}

// kindOf returns a's kind. The earliest models leave it out.
func kindOf(a *AttributeProto) AttributeProto_AttributeType {
	if a == nil || a.GetType() != AttributeProto_UNDEFINED {
		return a.GetType()
	}
	for kind, set := range [...]bool{
		AttributeProto_FLOAT: a.F != nil, AttributeProto_FLOATS: len(a.Floats) > 0,
		AttributeProto_INT: a.I != nil, AttributeProto_INTS: len(a.Ints) > 0,
		AttributeProto_STRING: a.S != nil, AttributeProto_STRINGS: len(a.Strings) > 0,
		AttributeProto_TENSOR: a.T != nil, AttributeProto_TENSORS: len(a.Tensors) > 0,
		AttributeProto_GRAPH: a.G != nil, AttributeProto_GRAPHS: len(a.Graphs) > 0,
	} {
		if set {
			return AttributeProto_AttributeType(kind)
		}
	}
	return AttributeProto_UNDEFINED
}

func (p *printer) graphValue(g *GraphProto) {
	p.print(asWord(g.GetName()))
	p.graphBody(g)
}

// asWord turns the name of a graph or tensor in an attribute into a plain
// word, which is all that ONNX's own parser takes there. Nothing refers to
// such a name.
func asWord(name string) string {
	word := strings.Map(func(r rune) rune {
		if scan.IsWord("_" + string(r)) {
			return r
		}
		return '_'
	}, name)
	if stem, _, _ := strings.Cut(word, "_"); !scan.IsWord(word) || isTypeWord(word) || isFloatWord(stem) {
		return "_" + word
	}
	return word
}

func (p *printer) name(name string) { p.print(nameText(name)) }

// declaredName writes a name where a type could stand instead.
func (p *printer) declaredName(name string) {
	if isTypeWord(name) {
		p.print(quote(name))
	} else {
		p.name(name)
	}
}

func nameText(name string) string {
	if scan.IsWord(name) {
		return name
	}
	return quote(name)
}

func dottedText(name string) string {
	for part := range strings.SplitSeq(name, ".") {
		if !scan.IsWord(part) {
			return quote(name)
		}
	}
	return name
}

// quote protects quotes and backslashes. The syntax has no other escapes.
func quote(s string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`) + `"`
}

func (p *printer) print(parts ...string) {
	for _, s := range parts {
		p.WriteString(s)
	}
}

func (p *printer) failf(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func printList[T any](p *printer, open string, items []T, item func(T), end string) {
	p.print(open)
	for i, v := range items {
		if i > 0 {
			p.print(", ")
		}
		item(v)
	}
	p.print(end)
}
