package onnxpb

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/scan"
)

// maxNesting bounds graphs within graphs and types within types, because a
// stack overflow cannot be caught.
const maxNesting = 200

// A parser reads ONNX's text syntax by recursive descent. After a failure its
// methods return meaningless values, which parseSyntax discards.
type parser struct {
	*scan.Scanner
	depth int
}

func parseSyntax(text string) (*ModelProto, error) {
	p := parser{Scanner: scan.New(text)}
	m := p.model()
	return m, p.Err()
}

func (p *parser) model() *ModelProto {
	m := new(ModelProto)
	p.header(func(key scan.Token) {
		switch key.Text {
		case "ir_version":
			m.IrVersion = new(p.integer(64))
		case "opset_import":
			m.OpsetImport = p.opsets()
		case "producer_name":
			m.ProducerName = new(p.quoted())
		case "producer_version":
			m.ProducerVersion = new(p.quoted())
		case "domain":
			m.Domain = new(p.quoted())
		case "model_version":
			m.ModelVersion = new(p.integer(64))
		case "doc_string":
			m.DocString = new(p.quoted())
		case "metadata_props":
			m.MetadataProps = p.entries()
		default:
			p.FailAt(key, "a model has no field %v; use ir_version, opset_import, producer_name, "+
				"producer_version, domain, model_version, doc_string or metadata_props", key)
		}
	})
	m.Graph = p.graph()
	for p.Kind != scan.End {
		m.Functions = append(m.Functions, p.function())
	}
	return m
}

// header reads an optional <key: value, ...>, leaving each value to field.
func (p *parser) header(field func(key scan.Token)) {
	p.optionalList("<", ">", func() {
		key := p.Token
		p.name("a field name")
		p.Expect(":")
		field(key)
	})
}

func (p *parser) opsets() (imports []*OperatorSetIdProto) {
	p.list("[", "]", func() {
		domain := p.quoted()
		p.Expect(":")
		imports = append(imports, &OperatorSetIdProto{Domain: &domain, Version: new(p.integer(64))})
	})
	return imports
}

func (p *parser) entries() (entries []*StringStringEntryProto) {
	p.list("[", "]", func() {
		key := p.quoted()
		p.Expect(":")
		entries = append(entries, &StringStringEntryProto{Key: &key, Value: new(p.quoted())})
	})
	return entries
}

func (p *parser) graph() *GraphProto {
	defer p.nest()()
	g := &GraphProto{Name: new(p.name("a graph name"))}
	p.list("(", ")", func() {
		v := p.valueInfo()
		g.Input = append(g.Input, v)
		p.initializer(g, v)
	})
	p.Expect("=>")
	p.list("(", ")", func() { g.Output = append(g.Output, p.valueInfo()) })
	p.optionalList("<", ">", func() {
		if v := p.valueInfo(); !p.initializer(g, v) {
			g.ValueInfo = append(g.ValueInfo, v)
		}
	})
	g.Node = p.nodes()
	return g
}

// initializer reads the "= data" that may follow the declaration of v.
func (p *parser) initializer(g *GraphProto, v *ValueInfoProto) bool {
	if !p.Accept("=") {
		return false
	}
	if v.GetType().GetSparseTensorType() != nil {
		g.SparseInitializer = append(g.SparseInitializer, p.sparseData(v.GetType(), v.GetName()))
	} else {
		g.Initializer = append(g.Initializer, p.tensorData(v.GetType(), v.GetName()))
	}
	return true
}

func (p *parser) function() *FunctionProto {
	f := new(FunctionProto)
	p.header(func(key scan.Token) {
		switch key.Text {
		case "opset_import":
			f.OpsetImport = p.opsets()
		case "domain":
			f.Domain = new(p.quoted())
		case "overload":
			f.Overload = new(p.quoted())
		case "doc_string":
			f.DocString = new(p.quoted())
		default:
			p.FailAt(key, "a function has no field %v; use domain, overload, opset_import or doc_string", key)
		}
	})
	f.Name = new(p.name("a function name"))
	p.optionalList("<", ">", func() {
		if after := p.After(); after.Is(":") || after.Is("=") {
			f.AttributeProto = append(f.AttributeProto, p.attribute())
		} else {
			f.Attribute = append(f.Attribute, p.name("an attribute name"))
		}
	})
	f.Input = p.parameters(f)
	p.Expect("=>")
	f.Output = p.parameters(f)
	p.optionalList("<", ">", func() { f.ValueInfo = append(f.ValueInfo, p.valueInfo()) })
	f.Node = p.nodes()
	return f
}

// parameters reads a function's inputs or outputs, and records in f the types
// of those that have one.
func (p *parser) parameters(f *FunctionProto) (names []string) {
	p.list("(", ")", func() {
		v := p.valueInfo()
		names = append(names, v.GetName())
		if v.GetType() != nil {
			f.ValueInfo = append(f.ValueInfo, v)
		}
	})
	return names
}

func (p *parser) nodes() (nodes []*NodeProto) {
	p.Expect("{")
	for p.Kind != scan.End && !p.Is("}") {
		nodes = append(nodes, p.node())
	}
	p.Expect("}")
	return nodes
}

func (p *parser) node() *NodeProto {
	n := new(NodeProto)
	if p.Accept("[") {
		n.Name = nonEmpty(p.optionalName())
		p.Expect("]")
	}
	n.Output = p.operands()
	p.Expect("=")
	parts := p.dottedName("an operator")
	last := len(parts) - 1
	n.Domain, n.OpType = nonEmpty(strings.Join(parts[:last], ".")), &parts[last]
	if p.Accept(":") {
		n.Overload = new(p.name("an overload"))
	}
	attribute := func() { n.Attribute = append(n.Attribute, p.attribute()) }
	p.optionalList("<", ">", attribute)
	p.Expect("(")
	n.Input = p.operands()
	p.Expect(")")
	p.optionalList("<", ">", attribute)
	return n
}

// operands reads a node's inputs or outputs. Nothing before a comma is an
// omitted operand; nothing after the last comma is no operand.
func (p *parser) operands() (names []string) {
	for p.IsName() || p.Is(",") {
		names = append(names, p.optionalName())
		if !p.Accept(",") {
			break
		}
	}
	return names
}

func (p *parser) dottedName(what string) []string {
	parts := []string{p.name(what)}
	for p.Accept(".") {
		parts = append(parts, p.name(what))
	}
	return parts
}

func (p *parser) name(what string) string {
	if !p.IsName() {
		p.Expected(what)
	}
	return p.optionalName()
}

func (p *parser) optionalName() string {
	if !p.IsName() {
		return ""
	}
	// A copy, so that a name does not keep the text of all the weights alive.
	return strings.Clone(p.Next().Text)
}

func (p *parser) quoted() string {
	if p.Kind != scan.String {
		p.Expected("a string in double quotes")
	}
	return p.Next().Text
}

// list reads items between brackets, separated by commas. One more comma may
// follow the last item.
func (p *parser) list(open, end string, item func()) {
	p.Expect(open)
	for !p.Accept(end) {
		item()
		if !p.Accept(",") && !p.Is(end) {
			p.Expected(fmt.Sprintf(`"," or %q`, end))
			return
		}
	}
}

func (p *parser) optionalList(open, end string, item func()) {
	if p.Is(open) {
		p.list(open, end, item)
	}
}

// nest enters a level of nesting and returns the function that leaves it.
func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > maxNesting {
		p.Failf("nested more than %d levels deep", maxNesting)
	}
	return func() { p.depth-- }
}

func nonEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
