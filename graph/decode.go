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

	nodeNames []*symbol // each node's inputs, then its outputs
	firstName []int     // by node id, into nodeNames

	text         strings.Builder
	nodes        slab.Of[Node]
	values       slab.Of[Value]
	attributes   slab.Of[Attribute]
	attrLists    slab.Of[*Attribute]
	ints         slab.Of[int64]
	declarations slab.Of[declaration]
	tensors      slab.Of[Tensor]
	edges        slab.Of[*Value]
	slots        slab.Of[int32]
	uses         slab.Of[Use]
	chunks       slab.Of[chunk]
	data         slab.Of[byte]
}

func newDecoder(reader *wire.Reader, size int64, from *source) *decoder {
	return &decoder{reader: reader, m: &Model{source: from}, symbols: newSymbolTable(size), pending: map[*Graph]*pendingGraph{}}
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

func (d *decoder) symbol(c *wire.Cursor) *symbol { return d.symbols.intern(c.Bytes(), d.keep) }

func (d *decoder) named(name string) *symbol { return d.symbols.intern([]byte(name), d.keep) }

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
			p.inputs = append(p.inputs, pendingDeclaration{d.symbol(&c), &declaration{}})
		case functionOutput<<3 | wire.Bytes:
			p.outputs = append(p.outputs, pendingDeclaration{d.symbol(&c), &declaration{}})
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
	for c.Next() {
		switch c.Tag {
		case infoName<<3 | wire.Bytes:
			p.name = d.symbol(&c)
		case infoType<<3 | wire.Bytes:
			scanType(c.Message(), 0)
			fallthrough
		default:
			c.Keep(&p.kept)
		}
	}
	if p.name == nil {
		p.name = d.named("")
	}
	p.typ = decodeType(lastMessage(p.kept, infoType), 0)
	return p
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
	n := d.nodes.One()
	n.id, n.graph = len(d.m.nodes), g
	d.m.nodes, d.firstName = append(d.m.nodes, n), append(d.firstName, 0)
	g.link(n, nil)
	// Subgraphs add names of their own, so these wait on the stack.
	var inputSpace, outputSpace [8]*symbol
	var attrSpace [8]*Attribute
	inputs, outputs, attrs := inputSpace[:0], outputSpace[:0], attrSpace[:0]
	for c.Next() {
		switch c.Tag {
		case nodeInput<<3 | wire.Bytes:
			inputs = append(inputs, d.symbol(&c))
		case nodeOutput<<3 | wire.Bytes:
			outputs = append(outputs, d.symbol(&c))
		case nodeName<<3 | wire.Bytes:
			n.name = d.string(&c)
		case nodeOp<<3 | wire.Bytes:
			n.op = d.symbol(&c).name
		case nodeDomain<<3 | wire.Bytes:
			domain := d.symbol(&c).name
			n.domain, n.longDomain = canonicalDomain(domain), domain == longDefaultDomain
		case nodeAttribute<<3 | wire.Bytes:
			attrs = append(attrs, d.attribute(c.Message()))
		default:
			c.Keep(&n.kept)
			continue
		}
		n.present.add(c.Number())
	}
	n.setAttrs(d.attrLists.Copy(attrs))
	n.inputs, n.useSlots, n.outputs = d.edges.Take(len(inputs)), d.slots.Take(len(inputs)), d.edges.Take(len(outputs))
	d.firstName[n.id] = len(d.nodeNames)
	d.nodeNames = append(append(d.nodeNames, inputs...), outputs...)
}
