package main

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/onnxpb"
)

// restructure makes a change that leaves most models valid, and so reaches the rewrites.
func (m *mutator) restructure(model *onnxpb.ModelProto) {
	if g := model.GetGraph(); len(g.GetInput()) > 0 && len(g.GetNode()) > 0 {
		pick(m, m.retype, m.resizeDims, m.fixInput, m.freeConstant, m.exposeValue, m.wrapInIf, m.wrapInFunction)(model)
	}
}

// retype gives all inputs and outputs of one element type another, and small constants too.
func (m *mutator) retype(model *onnxpb.ModelProto) {
	from, to := pick(m, model.Graph.Input...).GetType().GetTensorType().GetElemType(), pick[int32](m, 1, 2, 3, 6, 7, 9, 10, 11, 16)
	for _, message := range m.messages {
		switch v := message.Interface().(type) {
		case *onnxpb.TypeProto_Tensor:
			if v.GetElemType() == from {
				v.ElemType = &to
			}
		case *onnxpb.TensorProto:
			if v.GetDataType() == from {
				v.DataType = &to
				m.fill(v)
			}
		}
	}
}

// resizeDims gives all declared dims that equal one of them another size, or a name.
func (m *mutator) resizeDims(model *onnxpb.ModelProto) {
	dims := pick(m, model.Graph.Input...).GetType().GetTensorType().GetShape().GetDim()
	if len(dims) == 0 {
		return
	}
	from, to := proto.Clone(pick(m, dims...)), &onnxpb.TensorShapeProto_Dimension{}
	if to.Value = (&onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: "n"}); m.IntN(3) > 0 {
		to.Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: pick[int64](m, 0, 0, 1, 1, 7, 1<<20, 1<<31, 1<<62)}
	}
	for _, message := range m.messages {
		if dim, ok := message.Interface().(*onnxpb.TensorShapeProto_Dimension); ok && proto.Equal(dim, from) {
			dim.Value = to.Value
		}
	}
	for _, output := range model.Graph.Output {
		if t := output.GetType().GetTensorType(); t != nil {
			t.Shape = nil
		}
	}
}

// fixInput makes a constant of an input.
func (m *mutator) fixInput(model *onnxpb.ModelProto) {
	g := model.Graph
	i := m.IntN(len(g.Input))
	declared := g.Input[i].GetType().GetTensorType()
	t := &onnxpb.TensorProto{Name: g.Input[i].Name, DataType: proto.Int32(declared.GetElemType())}
	for _, dim := range declared.GetShape().GetDim() {
		t.Dims = append(t.Dims, max(dim.GetDimValue(), 1))
	}
	m.fill(t)
	g.Input, g.Initializer = slices.Delete(g.Input, i, i+1), append(g.Initializer, t)
}

// freeConstant makes a constant the default of an input of unknown shape, or just that input.
func (m *mutator) freeConstant(model *onnxpb.ModelProto) {
	g := model.Graph
	if len(g.Initializer) == 0 {
		return
	}
	i := m.IntN(len(g.Initializer))
	declared := &onnxpb.TypeProto_TensorType{TensorType: &onnxpb.TypeProto_Tensor{ElemType: g.Initializer[i].DataType}}
	g.Input = append(g.Input, &onnxpb.ValueInfoProto{Name: g.Initializer[i].Name, Type: &onnxpb.TypeProto{Value: declared}})
	if m.IntN(2) == 0 {
		g.Initializer = slices.Delete(g.Initializer, i, i+1)
	}
}

func (m *mutator) exposeValue(model *onnxpb.ModelProto) {
	model.Graph.Output = append(model.Graph.Output, &onnxpb.ValueInfoProto{Name: proto.String(pick(m, m.names...))})
}

// wrapInIf moves the nodes into both branches of an If.
func (m *mutator) wrapInIf(model *onnxpb.ModelProto) {
	g, condition := model.Graph, fmt.Sprint("if", len(m.names))
	branch := proto.CloneOf(&onnxpb.GraphProto{Name: &condition, Node: g.Node, Output: g.Output})
	n := &onnxpb.NodeProto{OpType: proto.String("If"), Input: []string{condition}}
	for _, name := range []string{"then_branch", "else_branch"} {
		n.Attribute = append(n.Attribute, &onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_GRAPH.Enum(), G: proto.CloneOf(branch)})
	}
	for _, output := range g.Output {
		output.Name = proto.String(output.GetName() + condition)
		n.Output = append(n.Output, output.GetName())
	}
	g.Node, g.ValueInfo = []*onnxpb.NodeProto{n}, nil
	g.Initializer = append(g.Initializer, &onnxpb.TensorProto{Name: &condition, DataType: proto.Int32(int32(onnxpb.TensorProto_BOOL)), Int32Data: []int32{1}})
	if m.IntN(3) > 0 {
		declared := &onnxpb.TypeProto_Tensor{ElemType: proto.Int32(int32(onnxpb.TensorProto_BOOL)), Shape: &onnxpb.TensorShapeProto{}}
		g.Initializer = g.Initializer[:len(g.Initializer)-1]
		g.Input = append(g.Input, &onnxpb.ValueInfoProto{Name: &condition, Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: declared}}})
	}
}

// wrapInFunction moves one node into a function.
func (m *mutator) wrapInFunction(model *onnxpb.ModelProto) {
	g, name, domain := model.Graph, fmt.Sprint("F", len(model.Functions)), "wrapped"
	i := m.IntN(len(g.Node))
	given := func(names []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	}
	model.IrVersion = proto.Int64(max(model.GetIrVersion(), 8))
	model.OpsetImport = append(model.OpsetImport, &onnxpb.OperatorSetIdProto{Domain: &domain, Version: proto.Int64(1)})
	f := &onnxpb.FunctionProto{Name: &name, Domain: &domain, Input: given(g.Node[i].Input), Output: given(g.Node[i].Output), Node: g.Node[i : i+1], OpsetImport: model.OpsetImport}
	model.Functions = append(model.Functions, proto.CloneOf(f))
	g.Node[i] = &onnxpb.NodeProto{OpType: &name, Domain: &domain, Input: f.Input, Output: f.Output}
}
