package graph

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxLoadedChunk is the size of the largest data field that opening a model reads.
const maxLoadedChunk = 1024

func (d *decoder) attribute(c wire.Cursor) *Attribute {
	a, ints := d.attributes.One(), make([]int64, 0, 8)
	for c.Next() {
		switch c.Tag {
		case attrName<<3 | wire.Bytes:
			a.name = d.symbol(&c).name
		case attrKind<<3 | wire.Varint:
			a.kind = AttrKind(c.Value)
		case attrInt<<3 | wire.Varint:
			a.integer = int64(c.Value)
		case attrFloat<<3 | wire.Fixed32:
			a.float = math.Float32frombits(uint32(c.Value))
		case attrInts<<3 | wire.Varint, attrInts<<3 | wire.Bytes:
			ints = c.AppendInts(ints)
		case attrTensor<<3 | wire.Bytes:
			a.tensor = d.tensor(c.Message(), a.tensor)
		case attrGraph<<3 | wire.Bytes:
			a.graph = d.graph(c.Message(), a.graph)
		default:
			if a.rare == nil {
				a.rare = &rareAttribute{}
			}
			if !d.rareField(&c, a.rare) {
				c.Keep(&a.rare.kept)
				continue
			}
		}
		a.present.add(c.Number())
	}
	a.ints = d.ints.Copy(ints)
	return a
}

func (d *decoder) rareField(c *wire.Cursor, a *rareAttribute) (known bool) {
	switch c.Tag {
	case attrString<<3 | wire.Bytes:
		a.text, a.source = d.string(c), d.m.source
	case attrRef<<3 | wire.Bytes:
		a.ref = d.string(c)
	case attrStrings<<3 | wire.Bytes:
		a.texts = append(a.texts, d.string(c))
	case attrFloats<<3 | wire.Fixed32, attrFloats<<3 | wire.Bytes:
		if c.Len()%4 != 0 {
			d.reader.Fail(errors.New("a list of floats ends in the middle of one"))
		}
		for data := c.Bytes(); len(data) >= 4; data = data[4:] {
			a.floats = append(a.floats, math.Float32frombits(binary.LittleEndian.Uint32(data)))
		}
	case attrTensors<<3 | wire.Bytes:
		a.tensors = append(a.tensors, d.tensor(c.Message(), nil))
	case attrGraphs<<3 | wire.Bytes:
		a.graphs = append(a.graphs, d.graph(c.Message(), nil))
	case attrSparse<<3 | wire.Bytes:
		a.sparse = d.sparseTensor(c.Message(), a.sparse)
	case attrSparses<<3 | wire.Bytes:
		a.sparses = append(a.sparses, d.sparseTensor(c.Message(), nil))
	default:
		return false
	}
	return true
}

// tensor merges into t, if an earlier field began it.
func (d *decoder) tensor(c wire.Cursor, t *Tensor) *Tensor {
	if t == nil {
		t = d.tensors.One()
		t.source, t.payload = d.m.source, d.chunks.Take(1)[:0]
	}
	shape := append(make([]int64, 0, 8), t.shape...)
	for c.Next() {
		switch c.Tag {
		case tensorDims<<3 | wire.Varint, tensorDims<<3 | wire.Bytes:
			shape = c.AppendInts(shape)
		case tensorType<<3 | wire.Varint:
			t.elem = tensorvalue.Type(c.Value)
			t.present.add(tensorType)
		case tensorName<<3 | wire.Bytes:
			t.name = d.symbol(&c).name
			t.present.add(tensorName)
		case tensorRaw<<3 | wire.Bytes:
			t.payload = slices.DeleteFunc(t.payload, func(old chunk) bool { return old.field == tensorRaw })
			t.payload = append(t.payload, d.chunk(&c))
		case tensorFloats<<3 | wire.Bytes, tensorInt32s<<3 | wire.Bytes, tensorStrings<<3 | wire.Bytes,
			tensorInt64s<<3 | wire.Bytes, tensorDoubles<<3 | wire.Bytes, tensorUint64s<<3 | wire.Bytes:
			t.payload = append(t.payload, d.chunk(&c))
		case tensorFloats<<3 | wire.Fixed32, tensorInt32s<<3 | wire.Varint, tensorInt64s<<3 | wire.Varint,
			tensorDoubles<<3 | wire.Fixed64, tensorUint64s<<3 | wire.Varint:
			t.pack(&c)
		case tensorLocation<<3 | wire.Varint:
			t.external = c.Value == locationExternal
			c.Keep(&t.kept)
		default:
			c.Keep(&t.kept)
		}
	}
	if t.external {
		t.source.external = append(t.source.external, t)
	}
	t.shape = d.ints.Copy(shape)
	slices.SortStableFunc(t.payload, func(a, b chunk) int { return a.field - b.field })
	return t
}

func (d *decoder) chunk(c *wire.Cursor) chunk {
	loaded := chunk{field: c.Number(), offset: c.Body, size: c.Len()}
	if loaded.size <= maxLoadedChunk {
		loaded.data = append(d.data.Take(int(loaded.size) + 1)[:0], c.Bytes()...) // not nil, even if empty
	}
	return loaded
}

// pack adds one number of an unpacked field, whose bytes are those of the packed form.
func (t *Tensor) pack(c *wire.Cursor) {
	if size := len(t.payload); size == 0 || t.payload[size-1].field != c.Number() || t.payload[size-1].data == nil {
		t.payload = append(t.payload, chunk{field: c.Number()})
	}
	last := &t.payload[len(t.payload)-1]
	last.data = append(last.data, c.Bytes()...)
	last.size = int64(len(last.data))
}

func (d *decoder) sparseTensor(c wire.Cursor, s *SparseTensor) *SparseTensor {
	if s == nil {
		s = &SparseTensor{}
	}
	for c.Next() {
		switch c.Tag {
		case sparseValues<<3 | wire.Bytes:
			s.values = d.tensor(c.Message(), s.values)
		case sparseIndices<<3 | wire.Bytes:
			s.indices = d.tensor(c.Message(), s.indices)
		case sparseDims<<3 | wire.Varint, sparseDims<<3 | wire.Bytes:
			s.shape = c.AppendInts(s.shape)
		default:
			c.Keep(&s.kept)
		}
	}
	return s
}
