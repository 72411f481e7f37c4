package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/slab"
	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// maxNesting bounds the depth of subgraphs and of types, and so all recursion over them.
const maxNesting = 100

var errTooDeep = fmt.Errorf("subgraphs are nested more than %d deep, which no runtime accepts", maxNesting)

// A decoder builds a model straight from the wire format, which is several
// times quicker than going through messages and never loads a weight.
type decoder struct {
	reader  *wire.Reader
	m       *Model
	depth   int
	symbols symbolTable
	pending map[*Graph]*pendingGraph

	nodes     slab.List[Node]     // by id
	edgeNames slab.List[symbolID] // each node's inputs, then its outputs
	firstEdge slab.List[int]      // by node id, into edgeNames

	forms      map[string]*form      // by their encoding
	statements map[string]*statement // likewise
	encoded    wire.Fields           // reused
	outputs    []symbolID            // reused

	text         strings.Builder
	values       slab.Of[Value]
	attributes   slab.Of[Attribute]
	attrLists    slab.Of[*Attribute]
	ints         slab.Of[int64]
	declarations slab.Of[declaration]
	stated       slab.Of[statement]
	dims         slab.Of[Dim]
	formPool     slab.Of[form]
	tensors      slab.Of[Tensor]
	edges        slab.Of[*Value]
	uses         slab.Of[Use]
	chunks       slab.Of[chunk]
	data         slab.Of[byte]
}

func newDecoder(reader *wire.Reader, size int64, from *source) *decoder {
	return &decoder{
		reader: reader, m: &Model{source: from}, symbols: newSymbolTable(size), pending: map[*Graph]*pendingGraph{},
		forms: map[string]*form{}, statements: map[string]*statement{},
	}
}

func (d *decoder) string(c *wire.Cursor) string { return d.keep(c.Bytes()) }

func (d *decoder) keep(content []byte) string {
	if d.text.Cap()-d.text.Len() < len(content) {
		size := min(2*d.text.Cap()+256, 32<<10)
		d.text = strings.Builder{}
		d.text.Grow(max(size, len(content)))
	}
	start := d.text.Len()
	d.text.Write(content)
	return d.text.String()[start:]
}

func (d *decoder) symbolID(c *wire.Cursor) symbolID { return d.symbols.intern(c.Bytes(), d.keep) }

func (d *decoder) symbol(c *wire.Cursor) *symbol { return d.symbols.at(d.symbolID(c)) }

func (d *decoder) named(name string) *symbol {
	return d.symbols.at(d.symbols.intern([]byte(name), d.keep))
}

func (d *decoder) model() *Model {
	m := d.m
	for c := d.reader.Root(); c.Next(); {
		switch c.Tag {
		case modelGraph<<3 | wire.Bytes:
			m.graph = d.graph(c.Message(), m.graph)
		case modelOpset<<3 | wire.Bytes:
			m.opsets = append(m.opsets, decodeOpset(c.Message()))
		case modelTraining<<3 | wire.Bytes:
			m.training = append(m.training, d.training(c.Message()))
		case modelFunction<<3 | wire.Bytes:
			m.listFunction(d.function(c.Message()))
		case modelIRVersion<<3 | wire.Varint:
			m.irVersion = int64(c.Value)
			c.Keep(&m.kept)
		default:
			c.Keep(&m.kept)
		}
	}
	if d.reader.Err() == nil && m.graph != nil {
		m.nodes = make([]*Node, d.nodes.Len())
		for id := range m.nodes {
			m.nodes[id] = d.nodes.At(id)
		}
		d.resolveModel()
	}
	return m
}

func decodeOpset(c wire.Cursor) opsetImport {
	var encoded wire.Fields
	for c.Next() {
		c.Keep(&encoded)
	}
	return opsetImport{Opset{canonicalDomain(encoded.String(opsetDomain)), int(encoded.Int(opsetVersion))}, encoded}
}

func (d *decoder) training(c wire.Cursor) *trainingInfo {
	info := &trainingInfo{}
	for c.Next() {
		switch c.Tag {
		case trainingInitialization<<3 | wire.Bytes, trainingAlgorithm<<3 | wire.Bytes:
			i := c.Number() - trainingInitialization
			info.graphs[i] = d.graph(c.Message(), info.graphs[i])
		default:
			c.Keep(&info.kept)
		}
	}
	return info
}

func (d *decoder) newGraph() *Graph {
	g := &Graph{model: d.m}
	d.pending[g] = &pendingGraph{}
	return g
}

// graph merges into g, if an earlier field began it.
func (d *decoder) graph(c wire.Cursor, g *Graph) *Graph {
	if g == nil {
		g = d.newGraph()
	}
	if d.depth++; d.depth > maxNesting {
		d.reader.Fail(errTooDeep)
	}
	p := d.pending[g]
	for c.Next() {
		switch c.Tag {
		case graphNode<<3 | wire.Bytes:
			d.node(c.Message(), g)
		case graphInitializer<<3 | wire.Bytes:
			p.dense = append(p.dense, d.tensor(c.Message(), nil))
		case graphSparse<<3 | wire.Bytes:
			p.sparse = append(p.sparse, d.sparseTensor(c.Message(), nil))
		case graphInput<<3 | wire.Bytes:
			p.inputs = append(p.inputs, d.declaration(c.Message()))
		case graphOutput<<3 | wire.Bytes:
			p.outputs = append(p.outputs, d.declaration(c.Message()))
		case graphValueInfo<<3 | wire.Bytes:
			p.valueInfo = append(p.valueInfo, d.declaration(c.Message()))
		default:
			c.Keep(&g.kept)
		}
	}
	d.depth--
	return g
}

func (d *decoder) function(c wire.Cursor) *Function {
	g := d.newGraph()
	f, p := &Function{body: g}, d.pending[g]
	g.function = f
	for c.Next() {
		switch c.Tag {
		case functionNode<<3 | wire.Bytes:
			d.node(c.Message(), g)
		case functionInput<<3 | wire.Bytes:
			p.inputs = append(p.inputs, pendingDeclaration{d.symbol(&c), &declaration{statement: &noStatement}})
		case functionOutput<<3 | wire.Bytes:
			p.outputs = append(p.outputs, pendingDeclaration{d.symbol(&c), &declaration{statement: &noStatement}})
		case functionValueInfo<<3 | wire.Bytes:
			p.valueInfo = append(p.valueInfo, d.declaration(c.Message()))
		case functionOpset<<3 | wire.Bytes:
			f.opsets = append(f.opsets, decodeOpset(c.Message()))
		case functionDefault<<3 | wire.Bytes:
			f.defaults = append(f.defaults, d.attribute(c.Message()))
		default:
			c.Keep(&g.kept)
		}
	}
	f.name, f.overload = g.kept.String(functionName), g.kept.String(functionOverload)
	f.domain = canonicalDomain(g.kept.String(functionDomain))
	return f
}

func (d *decoder) declaration(c wire.Cursor) pendingDeclaration {
	p := pendingDeclaration{declaration: d.declarations.One()}
	d.encoded = d.encoded[:0]
	for c.Next() {
		switch c.Tag {
		case infoName<<3 | wire.Bytes:
			p.name = d.symbol(&c)
		case infoType<<3 | wire.Bytes:
			scanType(c.Message(), 0)
			fallthrough
		default:
			c.Keep(&d.encoded)
		}
	}
	if p.name == nil {
		p.name = d.named("")
	}
	p.statement = d.statement(d.encoded)
	return p
}

// A file repeats few forms and statements many times. These bound the search for them.
const maxSharedSize, maxShared = 160, 4096

// statement decodes each encoding once. The dims are copied all the same, since Value.Type hands them out.
func (d *decoder) statement(encoded wire.Fields) *statement {
	s := d.stated.One()
	if first := d.statements[string(encoded)]; first != nil {
		*s = *first
		s.typ.Shape = d.dims.Copy(first.typ.Shape)
		return s
	}
	s.kept = d.data.Copy(encoded)
	s.typ = decodeType(lastMessage(s.kept, infoType), 0)
	if s.typ.Item == nil && len(encoded) <= maxSharedSize && len(d.statements) < maxShared {
		d.statements[d.keep(encoded)] = s
	}
	return s
}

// scanType fails the reader if a type is malformed. Its bytes are kept and later edited, which must not give them a meaning.
func scanType(c wire.Cursor, depth int) {
	for depth <= maxNesting && c.Next() {
		kind := c.Number()
		if c.Tag&7 != wire.Bytes || !slices.Contains(kindFields[:], kind) {
			continue
		}
		for content := c.Message(); content.Next(); {
			switch field := content.Number(); {
			case content.Tag&7 != wire.Bytes:
			case (kind == typeTensor || kind == typeSparse) && field == tensorTypeShape:
				scanShape(content.Message())
			case (kind == typeSequence || kind == typeOptional) && field == containerItem, kind == typeMap && field == mapItem:
				scanType(content.Message(), depth+1)
			}
		}
	}
}

func scanShape(c wire.Cursor) {
	for c.Next() {
		for dim := c.Message(); c.Tag == shapeDim<<3|wire.Bytes && dim.Next(); {
			continue
		}
	}
}

func (d *decoder) node(c wire.Cursor, g *Graph) {
	n, fields, first := d.nodes.Add(Node{id: int32(d.nodes.Len()), graph: g}), c, d.edgeNames.Len()
	d.firstEdge.Add(first)
	g.link(n, nil)
	d.encoded, d.outputs = d.encoded[:0], d.outputs[:0]
	short := true
	for c.Next() {
		switch c.Tag {
		case nodeInput<<3 | wire.Bytes:
			d.edgeNames.Add(d.symbolID(&c))
		case nodeOutput<<3 | wire.Bytes:
			d.outputs = append(d.outputs, d.symbolID(&c))
		case nodeName<<3 | wire.Bytes:
			n.name, n.hasName = d.nodeName(c.Bytes()), true
		default:
			if short = short && int64(len(d.encoded))+c.Len() <= maxSharedSize; short {
				c.Keep(&d.encoded)
			}
		}
	}
	n.numInputs = int32(d.edgeNames.Len() - first)
	for _, name := range d.outputs {
		d.edgeNames.Add(name)
	}
	n.edges = d.edges.Take(d.edgeNames.Len() - first)

	if n.form = d.forms[string(d.encoded)]; n.form != nil && short {
		return
	}
	d.form(fields, n)
	if short && len(n.subgraphs) == 0 && len(d.forms) < maxShared { // without subgraphs, encoded is as it was
		d.forms[d.keep(d.encoded)] = n.form
	}
}

// nodeName shares its text with the name of the first output, which exporters derive from it.
func (d *decoder) nodeName(name []byte) string {
	if len(d.outputs) > 0 {
		if output := d.symbols.at(d.outputs[0]).name; len(output) >= len(name) && output[:len(name)] == string(name) {
			return output[:len(name)]
		}
	}
	return d.keep(name)
}

// form gives a node a new form, from the fields of its message.
func (d *decoder) form(c wire.Cursor, n *Node) {
	n.form = d.formPool.One()
	attrs := make([]*Attribute, 0, 8)
	for c.Next() {
		switch c.Tag {
		case nodeInput<<3 | wire.Bytes, nodeOutput<<3 | wire.Bytes, nodeName<<3 | wire.Bytes:
		case nodeOp<<3 | wire.Bytes:
			n.op = d.symbol(&c).name
			n.present.add(nodeOp)
		case nodeDomain<<3 | wire.Bytes:
			domain := d.symbol(&c).name
			n.domain, n.longDomain = canonicalDomain(domain), domain == longDefaultDomain
			n.present.add(nodeDomain)
		case nodeAttribute<<3 | wire.Bytes:
			attrs = append(attrs, d.attribute(c.Message()))
		default:
			c.Keep(&n.kept)
		}
	}
	n.setAttrs(d.attrLists.Copy(attrs))
}
