package schema_test

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func ExampleLookup() {
	op := schema.Lookup("Gemm", 17)
	fmt.Println("since", op.Since)
	for _, p := range op.Inputs {
		fmt.Println(p.Name, p.TypeVar, "optional:", p.Optional)
	}
	for _, a := range op.Attrs {
		fmt.Println(a.Kind, a.Default)
	}
	// Output:
	// since 13
	// A T optional: false
	// B T optional: false
	// C T optional: true
	// FLOAT alpha=1
	// FLOAT beta=1
	// INT transA=0
	// INT transB=0
}

// Which opset does a converter need for an integer Relu?
func ExampleVersions() {
	x := graph.TensorType(tensorvalue.Int32, graph.Named("batch"))
	for _, op := range schema.Versions("Relu") {
		fmt.Println(op.Since, op.Inputs[0].Allows(x))
	}
	// Output:
	// 1 false
	// 6 false
	// 13 false
	// 14 true
}
