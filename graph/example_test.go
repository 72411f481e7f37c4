package graph_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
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
	scaled := g.AddOp("Mul", x, g.AddConstant("gain", tensorvalue.Vector[float32](2, 0.5)))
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

// A function is an operator of the model's own. Its nodes can take attributes from each call.
func ExampleModel_AddFunction() {
	m := graph.New("activations", 17)
	m.SetOpset("acme", 1)
	body := m.AddFunction(graph.FunctionSpec{Domain: "acme", Name: "Leaky", Attrs: []string{"slope"}}).Body()
	result := body.AddOp("LeakyRelu", body.AddInput("a", graph.Type{}))
	result.Producer().SetAttr(graph.RefAttr("alpha", graph.AttrFloat, "slope"))
	body.AddOutput(result)

	g := m.Graph()
	call := g.AddOp("acme::Leaky", g.AddInput("x", graph.TensorType(tensorvalue.Float32))).Producer()
	call.SetAttr(graph.FloatAttr("slope", 0.2))
	fmt.Println(call)
	fmt.Println(call.Callee().Body().Outputs()[0].Producer())
	// Output:
	// Leaky = acme::Leaky<slope=0.2>(x)
	// LeakyRelu = LeakyRelu<alpha=@slope>(a)
}

// A subgraph reads outer values as it does its own.
func ExampleModel_NewGraph() {
	m := graph.New("choice", 17)
	g := m.Graph()
	x := g.AddInput("x", graph.TensorType(tensorvalue.Float32))
	choice := g.AddOp("If", g.AddInput("flip", graph.TensorType(tensorvalue.Bool))).Producer()
	then, otherwise := m.NewGraph("flipped"), m.NewGraph("kept")
	then.AddOutput(then.AddOp("Neg", x))
	otherwise.AddOutput(otherwise.AddOp("Identity", x))
	choice.SetAttr(graph.GraphAttr("then_branch", then))
	choice.SetAttr(graph.GraphAttr("else_branch", otherwise))
	fmt.Println(choice.Inputs(), choice.Captures())
	// Output: [flip] [x]
}

// WriteTo suits an HTTP response, an archive or a hash.
func ExampleModel_WriteTo() {
	m, err := graph.Open("../testdata/models/classifier.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	var message bytes.Buffer
	if _, err := m.WriteTo(&message); err != nil {
		log.Fatal(err)
	}
	received, err := graph.Unmarshal(message.Bytes(), onnxpb.Binary)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(received.Graph().Inputs())
	// Output: [image]
}
