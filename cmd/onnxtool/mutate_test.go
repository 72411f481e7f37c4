package main

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// A mutator changes a model's fields rather than its bytes, so that the result
// still opens and reaches the code behind the decoder.
type mutator struct {
	*rand.Rand
	messages []protoreflect.Message
	names    []string
}

// mutate makes one to three changes, which the seed decides.
func mutate(model *onnxpb.ModelProto, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range 1 + random.IntN(3) {
		m := &mutator{Rand: random, names: []string{""}}
		m.collect(model.ProtoReflect())
		if m.IntN(3) == 0 {
			m.restructure(model)
		} else {
			m.change(pick(m, m.messages...))
		}
	}
}

func pick[T any](m *mutator, choices ...T) T { return choices[m.IntN(len(choices))] }

// fieldsOf returns the fields that are set, in a fixed order, which Range lacks.
func fieldsOf(message protoreflect.Message) (set []protoreflect.FieldDescriptor) {
	all := message.Descriptor().Fields()
	for i := range all.Len() {
		if message.Has(all.Get(i)) {
			set = append(set, all.Get(i))
		}
	}
	return set
}

func (m *mutator) collect(message protoreflect.Message) {
	m.messages = append(m.messages, message)
	switch v := message.Interface().(type) {
	case *onnxpb.NodeProto:
		m.messages = append(m.messages, message, message) // most code is about nodes
		m.names = slices.Concat(m.names, v.Input, v.Output)
	case *onnxpb.TensorProto, *onnxpb.AttributeProto:
		m.messages = append(m.messages, message)
	}
	for _, field := range fieldsOf(message) {
		switch value := message.Get(field); {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				m.collect(value.List().Get(i).Message())
			}
		default:
			m.collect(value.Message())
		}
	}
}

func (m *mutator) change(message protoreflect.Message) {
	switch v := message.Interface().(type) {
	case *onnxpb.NodeProto:
		if m.IntN(3) == 0 && m.addAttribute(v) {
			return
		}
	case *onnxpb.TensorProto:
		if m.IntN(2) == 0 {
			m.resize(v)
			return
		}
	}
	fields := fieldsOf(message)
	if all := message.Descriptor().Fields(); len(fields) == 0 || m.IntN(12) == 0 {
		fields = []protoreflect.FieldDescriptor{all.Get(m.IntN(all.Len()))}
	}
	switch field := pick(m, fields...); {
	case m.IntN(8) == 0:
		message.Clear(field)
	case field.IsList():
		m.changeList(message.Mutable(field).List(), field)
	case field.Message() != nil:
		message.Set(field, m.message(message.NewField(field)))
	default:
		message.Set(field, m.scalar(field))
	}
}

func (m *mutator) changeList(list protoreflect.List, field protoreflect.FieldDescriptor) {
	value := list.NewElement()
	if field.Message() != nil {
		value = m.message(value)
	} else {
		value = m.scalar(field)
	}
	switch action := m.IntN(4); {
	case list.Len() == 0 || action == 0:
		list.Append(value)
	case action == 1:
		list.Truncate(list.Len() - 1)
	default:
		list.Set(m.IntN(list.Len()), value)
	}
}

// message fills an empty message from another of its kind in the model, if there is one.
func (m *mutator) message(empty protoreflect.Value) protoreflect.Value {
	alike := slices.DeleteFunc(slices.Clone(m.messages), func(other protoreflect.Message) bool {
		return other.Descriptor() != empty.Message().Descriptor()
	})
	if len(alike) > 0 {
		proto.Merge(empty.Message().Interface(), pick(m, alike...).Interface())
	}
	return empty
}

func (m *mutator) number() int64 {
	if m.IntN(4) == 0 {
		return pick[int64](m, math.MaxInt64, math.MinInt64, math.MaxInt32, math.MinInt32, 1<<62, 1<<32, 1<<40, -7, 65)
	}
	return pick[int64](m, -2, -1, 0, 0, 1, 1, 2, 3, 4, 5)
}

func (m *mutator) float() float64 {
	return pick(m, 0, -1, 0.5, 2, 1e-40, 1e30, math.Inf(1), math.NaN())
}

func (m *mutator) scalar(field protoreflect.FieldDescriptor) protoreflect.Value {
	switch field.Name() {
	case "op_type":
		return protoreflect.ValueOf(pick(m, slices.Collect(schema.All())...).Name)
	case "version", "ir_version":
		return protoreflect.ValueOf(m.Int64N(30))
	case "data_type", "elem_type":
		return protoreflect.ValueOf(m.Int32N(30))
	}
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOf(pick(m, m.names...))
	case protoreflect.BytesKind:
		return protoreflect.ValueOf(pick(m, nil, []byte("...i,i...->"), binary.LittleEndian.AppendUint64(nil, uint64(m.number()))))
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(m.IntN(16)))
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(float32(m.float()))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(m.float())
	case protoreflect.Int32Kind:
		return protoreflect.ValueOf(int32(m.number()))
	case protoreflect.Uint64Kind:
		return protoreflect.ValueOf(uint64(m.number()))
	}
	return protoreflect.ValueOf(m.number())
}

func (m *mutator) numbers(count int) []int64 {
	list := make([]int64, count)
	for i := range list {
		list[i] = m.number()
	}
	return list
}

// resize gives a tensor another shape, and elements to match.
func (m *mutator) resize(t *onnxpb.TensorProto) {
	t.Dims = pick(m, t.Dims, nil, []int64{0}, []int64{1}, []int64{2}, []int64{4}, []int64{1, 2}, []int64{2, 0, 1})
	m.fill(t)
}

// fill gives a tensor new elements, as many as its shape has unless that is large.
func (m *mutator) fill(t *onnxpb.TensorProto) {
	const most = 1 << 10
	count := 1
	for _, dim := range t.Dims {
		count = min(count*int(min(max(dim, 0), most)), most)
	}
	t.RawData, t.Int32Data, t.Int64Data, t.FloatData, t.DoubleData = nil, nil, nil, nil, nil
	for _, number := range m.numbers(count) {
		switch onnxpb.TensorProto_DataType(t.GetDataType()) {
		case onnxpb.TensorProto_INT64:
			t.Int64Data = append(t.Int64Data, number)
		case onnxpb.TensorProto_FLOAT:
			t.FloatData = append(t.FloatData, float32(m.float()))
		case onnxpb.TensorProto_DOUBLE:
			t.DoubleData = append(t.DoubleData, m.float())
		default:
			t.Int32Data = append(t.Int32Data, int32(number))
		}
	}
}

// addAttribute sets a numeric attribute that the operator has, and reports whether it could.
func (m *mutator) addAttribute(n *onnxpb.NodeProto) bool {
	versions := schema.Versions(n.GetDomain(), n.GetOpType())
	if len(versions) == 0 {
		return false
	}
	op := pick(m, versions...)
	if len(op.Attributes) == 0 {
		return false
	}
	chosen := pick(m, op.Attributes...)
	a := &onnxpb.AttributeProto{Name: &chosen.Name, Type: onnxpb.AttributeProto_AttributeType(chosen.Kind).Enum()}
	switch a.GetType() {
	case onnxpb.AttributeProto_INT:
		a.I = proto.Int64(m.number())
	case onnxpb.AttributeProto_INTS:
		a.Ints = m.numbers(m.IntN(5))
	case onnxpb.AttributeProto_FLOAT:
		a.F = proto.Float32(float32(m.float()))
	default:
		return false
	}
	n.Attribute = append(slices.DeleteFunc(n.Attribute, func(old *onnxpb.AttributeProto) bool { return old.GetName() == chosen.Name }), a)
	return true
}
