package live_test

import (
	"context"
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func parse(text string) *graph.Model {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["": 21]>`+text), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	return m
}

// Which nodes does Qualcomm's NPU leave to the CPU?
func ExampleRuntime_Confirm() {
	model := parse(`g (float[1,8] x) => (float[1,8] y) { e = Erf(x) y = Relu(e) }`)
	runtime, err := live.Open(context.Background(), live.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer runtime.Close()

	predicted, err := epcompat.Analyze(model, epcompat.Target{EP: "qnn"}, epcompat.Options{})
	if err != nil {
		log.Fatal(err)
	}
	actual, err := runtime.Confirm(context.Background(), model, predicted, live.ConfirmOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, n := range actual.Report.Nodes {
		fmt.Println(n.Node.Op(), "runs on", n.EP)
	}
}

// Did a rewrite keep the results?
func ExampleRuntime_Compare() {
	before := parse(`g (float[n,8] x) => (float[n,8] y) { a = Relu(x) y = Exp(a) }`)
	after := parse(`g (float[n,8] x) => (float[n,8] y) { a = Abs(x) y = Exp(a) }`)
	runtime, err := live.Open(context.Background(), live.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer runtime.Close()

	comparison, err := runtime.Compare(context.Background(), before, after, live.CompareOptions{Locate: true})
	if err != nil {
		fmt.Println(err)
		return
	}
	if first := comparison.First; first != nil {
		fmt.Println("the models part at", first.Name(), "by up to", first.MaxError)
	}
}

// Does the converted model give what its source gave?
func ExampleRuntime_Run() {
	model := parse(`g (float[n] x) => (float[n] y) { y = Relu(x) }`)
	runtime, err := live.Open(context.Background(), live.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer runtime.Close()

	inputs := map[string]*tensorvalue.Value{"x": tensorvalue.Vector[float32](-1, 2)}
	outputs, err := runtime.Run(context.Background(), model, inputs, live.RunOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(outputs["y"])
}
