package ort

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/onnxpb"
)

// Check returns [ErrUnavailable] unless a provider starts and takes a model
// that any provider would. That tells a missing device, which may show as a
// load failure or as a silent fallback to the CPU, from the fault of a model.
func (r *Runtime) Check(ctx context.Context, p Provider) error {
	model, err := proto.Marshal(reluModel())
	if err != nil {
		return err
	}
	name := ShortName(p.Name)
	loaded, err := r.Place(ctx, Model{Bytes: model}, Options{Providers: []Provider{p}, Threads: 1, SkipCompile: true})
	if _, refused := errors.AsType[*Error](err); refused || errors.Is(err, ErrCrashed) {
		return fmt.Errorf("%w: %s does not start: %s", ErrUnavailable, name, err.Error())
	}
	// XNNPACK takes a Relu only as part of another node.
	takes := name == "xnnpack" || slices.ContainsFunc(loaded.Assignment, func(g Group) bool { return g.Provider == name })
	if err == nil && !takes {
		return fmt.Errorf("%w: %s takes not even a Relu, so its device probably did not open", ErrUnavailable, name)
	}
	return err
}

func reluModel() *onnxpb.ModelProto {
	image := func(name string) []*onnxpb.ValueInfoProto {
		shape := &onnxpb.TensorShapeProto{}
		for _, size := range []int64{1, 3, 8, 8} {
			shape.Dim = append(shape.Dim, &onnxpb.TensorShapeProto_Dimension{
				Value: &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: size},
			})
		}
		tensor := &onnxpb.TypeProto_Tensor{ElemType: new(int32(onnxpb.TensorProto_FLOAT)), Shape: shape}
		return []*onnxpb.ValueInfoProto{{
			Name: &name,
			Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: tensor}},
		}}
	}
	return &onnxpb.ModelProto{
		IrVersion:   new(int64(8)),
		OpsetImport: []*onnxpb.OperatorSetIdProto{{Version: new(int64(17))}},
		Graph: &onnxpb.GraphProto{
			Name:   new("check"),
			Input:  image("x"),
			Output: image("y"),
			Node:   []*onnxpb.NodeProto{{OpType: new("Relu"), Input: []string{"x"}, Output: []string{"y"}}},
		},
	}
}
