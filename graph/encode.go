package graph

import (
	"bytes"
	"fmt"
	"io"
	"math"

	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An encoder writes a model's fields in the order of their numbers, as ONNX's own writer does.
type encoder struct {
	*wire.Writer
	// place may store a tensor differently from how it is held, and then returns true.
	place func(t *Tensor) (storage, bool)
	// parts gives the attributes that name a compiled part their new files.
	parts map[*Attribute]*companion
}

// A storage says where a saved tensor's elements go.
type storage struct {
	external []Property // nil for raw_data
}

// Proto returns the model as a message, with its weights read into memory,
// external ones too. Those keep their locations only if they cannot be read or
// the message would reach 2 GiB, and so do compiled parts; see FromProto.
func (m *Model) Proto() (*onnxpb.ModelProto, error) {
	encoded := m.encode(func(t *Tensor) (storage, bool) { return storage{}, t.external && t.Check() == nil }, nil)
	if encoded.Size() > maxMessageSize {
		encoded = m.encode(nil, nil)
	}
	data, err := marshal(encoded, onnxpb.Binary)
	if err != nil {
		return nil, err
	}
	return onnxpb.Unmarshal(data, onnxpb.Binary)
}

// Marshal returns the model in one serialisation. External tensors keep their
// locations; WriteTo gives bytes that need no other file.
func (m *Model) Marshal(format onnxpb.Format) ([]byte, error) {
	return marshal(m.encode(nil, nil), format)
}

func marshal(w *wire.Writer, format onnxpb.Format) ([]byte, error) {
	if w.Size() > maxMessageSize {
		return nil, fmt.Errorf("the model has %d bytes, and one protobuf message holds under 2 GiB; save it with external data", w.Size())
	}
	data := bytes.NewBuffer(make([]byte, 0, w.Size()))
	if _, err := w.WriteTo(data); err != nil || format == onnxpb.Binary {
		return data.Bytes(), err
	}
	message, err := onnxpb.Unmarshal(data.Bytes(), onnxpb.Binary)
	if err != nil {
		return nil, err
	}
	return onnxpb.Marshal(message, format)
}

func (m *Model) encode(place func(*Tensor) (storage, bool), parts map[*Attribute]*companion) *wire.Writer {
	e := encoder{wire.NewWriter(m.kept), place, parts}
	e.graph(modelGraph, m.graph)
	e.opsets(modelOpset, m.opsets)
	for _, info := range m.training {
		mark := e.Begin(modelTraining, info.kept)
		for i, g := range info.graphs {
			e.graph(trainingInitialization+i, g)
		}
		e.End(mark)
	}
	for _, f := range m.functions {
		e.function(f)
	}
	return e.Writer
}

func (e encoder) opsets(number int, imports []opsetImport) {
	for _, entry := range imports {
		e.Bytes(number, entry.encoded)
	}
}

func (e encoder) graph(number int, g *Graph) {
	if g == nil {
		return
	}
	mark := e.Begin(number, g.kept)
	for n := range g.Nodes() {
		e.node(graphNode, n)
	}
	for v := range g.Initializers() {
		e.tensor(graphInitializer, v.tensor, v.name)
	}
	e.declarations(graphInput, g.inputInfo)
	e.declarations(graphOutput, g.outputInfo)
	e.declarations(graphValueInfo, g.valueInfo)
	for v := range g.Initializers() {
		e.sparseTensor(graphSparse, v.rest().sparse, v.name)
	}
	e.End(mark)
}

func (e encoder) function(f *Function) {
	g := f.body
	mark := e.Begin(modelFunction, g.kept)
	e.names(functionInput, g.inputs)
	e.names(functionOutput, g.outputs)
	// A function has no initializers, so any that an edit added become Constant nodes.
	for v := range g.Initializers() {
		constant := e.Begin(functionNode, nil)
		e.String(nodeOutput, v.name)
		e.String(nodeOp, "Constant")
		e.attribute(nodeAttribute, TensorAttr("value", v.tensor))
		e.End(constant)
	}
	for n := range g.Nodes() {
		e.node(functionNode, n)
	}
	e.opsets(functionOpset, f.opsets)
	for _, a := range f.defaults {
		e.attribute(functionDefault, a)
	}
	e.declarations(functionValueInfo, g.valueInfo)
	e.End(mark)
}

func (e encoder) names(number int, values []*Value) {
	for _, v := range values {
		e.String(number, v.Name())
	}
}

func (e encoder) optionalString(number int, text string, present fieldSet) {
	if text != "" || present.has(number) {
		e.String(number, text)
	}
}

func (e encoder) declarations(number int, list []*declaration) {
	for _, d := range list {
		if d.live() {
			mark := e.Begin(number, d.kept)
			e.String(infoName, d.value.name)
			e.End(mark)
		}
	}
}

func (e encoder) node(number int, n *Node) {
	mark := e.Begin(number, n.kept)
	e.names(nodeInput, n.Inputs())
	e.names(nodeOutput, n.Outputs())
	if n.name != "" || n.hasName {
		e.String(nodeName, n.name)
	}
	e.optionalString(nodeOp, n.op, n.present)
	for _, a := range n.attrs {
		e.attribute(nodeAttribute, a)
	}
	if n.domain == "" && n.longDomain {
		e.String(nodeDomain, longDefaultDomain)
	} else {
		e.optionalString(nodeDomain, n.domain, n.present)
	}
	e.End(mark)
}

func (e encoder) attribute(number int, a *Attribute) {
	rare := a.rest()
	mark := e.Begin(number, rare.kept)
	e.optionalString(attrName, a.name, a.present)
	if a.present.has(attrFloat) {
		e.Fixed32(attrFloat, math.Float32bits(a.float))
	}
	if a.present.has(attrInt) {
		e.Int(attrInt, a.integer)
	}
	if part := e.parts[a]; part != nil {
		e.String(attrString, part.name)
	} else {
		e.optionalString(attrString, rare.text, a.present)
	}
	e.tensor(attrTensor, a.tensor, "")
	e.graph(attrGraph, a.graph)
	for _, value := range rare.floats {
		e.Fixed32(attrFloats, math.Float32bits(value))
	}
	e.Ints(attrInts, a.ints)
	for _, text := range rare.texts {
		e.String(attrStrings, text)
	}
	for _, t := range rare.tensors {
		e.tensor(attrTensors, t, "")
	}
	for _, g := range rare.graphs {
		e.graph(attrGraphs, g)
	}
	if a.present.has(attrKind) {
		e.Int(attrKind, int64(a.kind))
	}
	e.optionalString(attrRef, rare.ref, a.present)
	e.sparseTensor(attrSparse, rare.sparse, "")
	for _, s := range rare.sparses {
		e.sparseTensor(attrSparses, s, "")
	}
	e.End(mark)
}

func (e encoder) sparseTensor(number int, s *SparseTensor, name string) {
	if s == nil {
		return
	}
	mark := e.Begin(number, s.kept)
	e.tensor(sparseValues, s.values, name)
	e.tensor(sparseIndices, s.indices, "")
	e.Ints(sparseDims, s.shape)
	e.End(mark)
}

// tensor writes t under name, or under its own if that is empty.
func (e encoder) tensor(number int, t *Tensor, name string) {
	if t == nil {
		return
	}
	if name == "" {
		name = t.name
	}
	var target storage
	moved := false
	if e.place != nil {
		target, moved = e.place(t)
	}
	kept := t.kept
	switch {
	case target.external != nil:
		kept = withProperties(kept, tensorExternal, target.external).WithInt(tensorLocation, locationExternal)
	case moved:
		kept = kept.Without(tensorExternal).Without(tensorLocation)
	}
	mark := e.Begin(number, kept)
	if moved {
		t.writeHeader(e.Writer)
		e.optionalString(tensorName, name, t.present)
		if target.external == nil {
			t.streamRaw(e.Writer)
		}
	} else {
		t.writeInline(e.Writer, name)
	}
	e.End(mark)
}

func (t *Tensor) writeHeader(w *wire.Writer) {
	w.Ints(tensorDims, t.shape)
	if t.elem != tensorvalue.Undefined || t.present.has(tensorType) {
		w.Int(tensorType, int64(t.elem))
	}
}

// writeInline writes the fields of a tensor whose elements stay as they are held.
func (t *Tensor) writeInline(w *wire.Writer, name string) {
	t.writeHeader(w)
	payload, built := t.payload, t.source == nil
	if built && t.elem == tensorvalue.String {
		t.writeStrings(w)
	}
	for ; len(payload) > 0 && payload[0].field < tensorName; payload = payload[1:] {
		t.writeChunk(w, payload[0])
	}
	encoder{Writer: w}.optionalString(tensorName, name, t.present)
	for _, c := range payload {
		t.writeChunk(w, c)
	}
	if built && t.elem != tensorvalue.String {
		t.streamRaw(w)
	}
}

func (t *Tensor) writeStrings(w *wire.Writer) {
	value, err := t.Value()
	if err != nil {
		w.Stream(tensorStrings, 0, func(io.Writer) error { return err })
		return
	}
	for i := range value.Len() {
		text, _ := value.At(i).(string)
		w.String(tensorStrings, text)
	}
}

func (t *Tensor) writeChunk(w *wire.Writer, c chunk) {
	if c.data != nil {
		w.Bytes(c.field, c.data)
		return
	}
	w.Stream(c.field, c.size, func(out io.Writer) error { return copyAll(out, t.chunkReader(c)) })
}

func (t *Tensor) streamRaw(w *wire.Writer) {
	if t.value != nil && t.ByteSize() <= maxLoadedChunk {
		w.Bytes(tensorRaw, t.value.Bytes())
		return
	}
	w.Stream(tensorRaw, t.ByteSize(), func(out io.Writer) error {
		_, err := t.WriteTo(out)
		return err
	})
}
