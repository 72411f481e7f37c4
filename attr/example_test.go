package attr_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func Example() {
	n := graph.New("net", 21).Graph().AddNode(graph.NodeSpec{
		Op:    "Conv",
		Attrs: []*graph.Attribute{graph.IntsAttr("strides", 2, 2)},
	})
	strides, _ := attr.Ints(n, "strides")
	group, _ := attr.Int(n, "group") // not stored, so the schema's default
	_, err := attr.Ints(n, "pads")   // its default depends on the input
	fmt.Println(strides, group, errors.Is(err, attr.ErrMissing))
	// Output: [2 2] 1 true
}

func ExampleTensor() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]>
		net () => (float[3] y) { y = Constant<value = float[3] {1, 2, 3}>() }`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	n := m.Graph().Outputs()[0].Producer()
	value, err := attr.Tensor(n, "value")
	if err != nil {
		log.Fatal(err)
	}
	data, _ := tensorvalue.Data[float32](value)
	data[0] = 10 // the value is ours, so the model keeps its 1
	stored, _ := attr.Tensor(n, "value")
	fmt.Println(value)
	fmt.Println(stored)
	// Output:
	// float32[3] {10, 2, 3}
	// float32[3] {1, 2, 3}
}
