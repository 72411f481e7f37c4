package onnxgo_test

import (
	"fmt"
	"log"

	"github.com/owulveryck/onnx-go/backend/x/gorgonnx"
	"gorgonia.org/tensor"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxgo"
	"github.com/onnxtool/onnxtool/onnxpb"
)

func ExampleLoad() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 7, opset_import: ["" : 13]>
		layer (float[batch,2] x) => (float[batch,2] y) <float[2,2] w = {1, -1, 2, -2}> {
			product = MatMul(x, w)
			y = Relu(product)
		}`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	backend := gorgonnx.NewGraph()
	model, err := onnxgo.Load(m, backend)
	if err != nil {
		log.Fatal(err)
	}
	if err := model.SetInput(0, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float32{1, 2, 3, 4}))); err != nil {
		log.Fatal(err)
	}
	if err := backend.Run(); err != nil {
		log.Fatal(err)
	}
	outputs, err := model.GetOutputTensors()
	fmt.Println(outputs[0].Data(), err)
	// Output: [5 -0 11 -0] <nil>
}
