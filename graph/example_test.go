package graph_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func ExampleOpen() {
	m, err := graph.Open("../testdata/models/classifier.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	for _, v := range m.Graph().Inputs() {
		fmt.Println(v.Name(), v.Type())
	}
	// Output: image float32[1,3,32,32]
}

func ExampleGraph_Nodes() {
	m, err := graph.Open("../testdata/models/classifier.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	for n := range m.Graph().Nodes() {
		if n.Is("Conv") {
			weights := n.Input(1).Constant() // still on disk
			reader := n.Output(0).Uses()[0].Node
			fmt.Println(n.Path(), weights.Shape(), "feeds", reader.Op())
		}
	}
	// Output:
	// #0 [8 3 3 3] feeds Relu
	// #3 [16 8 3 3] feeds Relu
}

// A converter builds a model, then saves it.
func ExampleNew() {
	m := graph.New("scale", 17)
	g := m.Graph()
	rows := graph.TensorType(tensorvalue.Float32, graph.Named("batch"), graph.Fixed(2))
	x := g.AddInput("x", rows)
	gain := g.AddInitializer("gain", graph.NewTensor(tensorvalue.Vector[float32](2, 0.5)))
	scaled := g.AddNode(graph.NodeSpec{Op: "Mul", Inputs: []*graph.Value{x, gain}}).Output(0)
	y := g.AddNode(graph.NodeSpec{
		Op:      "LeakyRelu",
		Inputs:  []*graph.Value{scaled},
		Outputs: []string{"y"},
		Attrs:   []*graph.Attribute{graph.FloatAttr("alpha", 0.1)},
	}).Output(0)
	y.SetType(rows)
	g.AddOutput(y)

	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if _, err := m.Save(filepath.Join(dir, "scale.onnx"), graph.SaveOptions{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.NumNodes(), "nodes, IR", m.IRVersion())
	// Output: 2 nodes, IR 8
}
