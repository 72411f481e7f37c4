//go:build !noort && (linux || darwin || windows) && (amd64 || arm64)

package native

import (
	"errors"
	"slices"
)

// The runtime's codes for kinds of value.
const (
	onnxTensor   = 1
	onnxSequence = 2
	onnxMap      = 3
)

const onnxString Element = 8

// The runtime numbers element types as ONNX does, but for the order of these: uint2, int2 and float8e8m0.
var reordered = [...]Element{25, 26, 24}

const firstReordered = 24

func (s *server) elementType(tensor handle) Element {
	info := s.out(fnGetTensorTypeAndShape, tensor)
	defer s.get(fnReleaseTensorTypeAndShapeInfo, info)
	code := int(s.out(fnGetTensorElementType, info))
	if i := code - firstReordered; i >= 0 && i < len(reordered) {
		return reordered[i]
	}
	return Element(code)
}

// newValue copies a value into the runtime's memory.
func (s *server) newValue(w Value) handle {
	if w.Kind == Tensor {
		return s.newTensor(w)
	}
	items := make([]handle, len(w.Items))
	defer s.release(items)
	for i, item := range w.Items {
		items[i] = s.newValue(item)
	}
	kind := onnxSequence
	if w.Kind == Map {
		kind = onnxMap
	}
	return s.out(fnCreateValue, items, len(items), kind)
}

func (s *server) newTensor(w Value) handle {
	tensor := s.out(fnCreateTensorAsOrtValue, s.allocator, w.Shape, len(w.Shape), w.Type)
	// Some versions take ONNX's numbers here, although they give back their own.
	if i := slices.Index(reordered[:], w.Type); i >= 0 && s.elementType(tensor) != w.Type {
		s.get(fnReleaseValue, tensor)
		tensor = s.out(fnCreateTensorAsOrtValue, s.allocator, w.Shape, len(w.Shape), firstReordered+i)
	}
	if w.Type == onnxString {
		s.do(fnFillStringTensor, tensor, w.Strings, len(w.Strings))
	} else if data := s.out(fnGetTensorMutableData, tensor); data != 0 {
		copy(view[byte](data, len(w.data)), w.data)
	}
	return tensor
}

// readValue takes over a value, and keeps it until the reply has been sent.
func (s *server) readValue(value handle) Value {
	s.sending = append(s.sending, value)
	if value == 0 || s.out(fnHasValue, value) == 0 {
		return Value{Kind: None}
	}
	var w Value
	switch s.out(fnGetValueType, value) {
	case onnxTensor:
		return s.readTensor(value)
	case onnxSequence:
		w.Kind = Sequence
	case onnxMap:
		w.Kind = Map
	default:
		s.fail(errors.New("an output is sparse or opaque, and cannot be read"))
	}
	for i := range s.out(fnGetValueCount, value) {
		w.Items = append(w.Items, s.readValue(s.out(fnGetValue, value, i, s.allocator)))
	}
	return w
}

func (s *server) readTensor(tensor handle) Value {
	info := s.out(fnGetTensorTypeAndShape, tensor)
	defer s.get(fnReleaseTensorTypeAndShapeInfo, info)
	w := Value{
		Kind:  Tensor,
		Type:  s.elementType(tensor),
		Shape: make([]int64, s.out(fnGetDimensionsCount, info)),
	}
	s.do(fnGetDimensions, info, w.Shape, len(w.Shape))
	if w.Type == onnxString {
		w.Strings = s.readStrings(tensor, s.out(fnGetTensorShapeElementCount, info))
		return w
	}
	size := s.out(fnGetTensorSizeInBytes, tensor)
	if data := s.out(fnGetTensorMutableData, tensor); data != 0 {
		w.SetData(view[byte](data, int(size)))
	}
	return w
}

func (s *server) readStrings(tensor handle, count uintptr) []string {
	texts := make([]string, count)
	for i := range texts {
		text := make([]byte, s.out(fnGetStringTensorElementLength, tensor, i))
		s.do(fnGetStringTensorElement, tensor, len(text), i, text)
		texts[i] = string(text)
	}
	return texts
}
