package ortgo

import (
	ort "github.com/yalue/onnxruntime_go"

	"github.com/onnxtool/onnxtool/graph"
)

// InputsAndOutputs is like the binding's GetInputOutputInfo, but needs no
// runtime and reads no weights. A dim that is not fixed is -1.
func InputsAndOutputs(path string) (inputs, outputs []ort.InputOutputInfo, err error) {
	m, err := graph.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer m.Close()
	for _, v := range m.Graph().Inputs() {
		if v.Initializer() == nil && v.SparseInitializer() == nil {
			inputs = append(inputs, describe(v))
		}
	}
	for _, v := range m.Graph().Outputs() {
		outputs = append(outputs, describe(v))
	}
	return inputs, outputs, nil
}

func describe(v *graph.Value) ort.InputOutputInfo {
	t := v.Type()
	info := ort.InputOutputInfo{Name: v.Name(), OrtValueType: map[graph.Kind]ort.ONNXType{
		graph.TensorKind: ort.ONNXTypeTensor, graph.SequenceKind: ort.ONNXTypeSequence, graph.MapKind: ort.ONNXTypeMap,
		graph.OptionalKind: ort.ONNXTypeOptional, graph.SparseTensorKind: ort.ONNXTypeSparseTensor, graph.OpaqueKind: ort.ONNXTypeOpaque,
	}[t.Kind]}
	if t.Kind != graph.TensorKind {
		return info
	}
	if t.Elem <= lastSharedType {
		info.DataType = ort.TensorElementDataType(t.Elem)
	}
	for _, d := range t.Shape {
		size, fixed := d.Size()
		if !fixed {
			size = -1
		}
		info.Dimensions = append(info.Dimensions, size)
	}
	return info
}
