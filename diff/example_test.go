package diff_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
)

func ExampleModels() {
	parse := func(body string) *graph.Model {
		m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) `+body), onnxpb.Syntax)
		if err != nil {
			log.Fatal(err)
		}
		return m
	}
	before := parse(`<float[2] w = {1, 2}> { scaled = Mul(x, w)  y = Relu(scaled) }`)
	after := parse(`<float[2] w = {1, 3}> { product = Mul(x, w)  y = Tanh(product) }`)
	result, err := diff.Models(before, after, diff.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range result.Changes {
		fmt.Println(change)
	}
	// Output:
	// weight "w": float32[2] {1, 2} becomes float32[2] {1, 3}
	// Relu #1: Relu becomes Tanh
}
