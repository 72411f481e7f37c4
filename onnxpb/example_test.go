package onnxpb_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/onnxpb"
)

func Example() {
	model, err := onnxpb.Unmarshal([]byte(`
		<ir_version: 8, opset_import: ["": 17]>
		g (float[N] x) => (float[N] y) { y = Elu <alpha = 0.5> (x) }`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	model.Graph.Node[0].OpType = new("LeakyRelu")

	text, err := onnxpb.Marshal(model, onnxpb.FormatOf("model.onnxtxt"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", text)
	// Output:
	// <
	//   ir_version: 8,
	//   opset_import: ["": 17]
	// >
	// g (float[N] x) => (float[N] y) {
	//   y = LeakyRelu <alpha: float = 0.5> (x)
	// }
}
