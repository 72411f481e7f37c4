package transform_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/transform"
)

func ExampleSimplify() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]>
		g (float[batch,3,4] x) => (float[batch,12] y) <int64[1] rest = {-1}> {
			batch = Shape<end = 1>(x)
			target = Concat<axis = 0>(batch, rest)
			flat = Reshape(x, target)
			y = Dropout(flat)
		}`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	report, err := transform.Simplify(m, transform.SimplifyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.After, report.Applied)
	// Output: map[Reshape:1] [{fold-reshape-target 1} {drop-dropout 1}]
}
