package infer_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/onnxpb"
)

func parse(text string) *graph.Model {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["": 21]>`+text), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	return m
}

const stem = `
stem (float[batch,3,height,width] image, float[16,3,3,3] weights) => (peaks) {
	features = Conv<strides=[2,2], pads=[1,1,1,1]>(image, weights)
	dims = Shape(features)
	peaks = NonZero(features)
}`

func ExampleRun() {
	m := parse(stem)
	facts, err := infer.Run(m, infer.Options{Dims: map[string]int64{"batch": 1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(facts.Type(m.Graph().Value("features")))
	// Output: float32[1,16,(height + 1) // 2,(width + 1) // 2]
}

func ExampleFacts_Constant() {
	m := parse(stem)
	facts, err := infer.Run(m, infer.Options{Shapes: map[string][]int64{"image": {1, 3, 224, 224}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(facts.Constant(m.Graph().Value("dims")).Int64s())
	// Output: [1 16 112 112] <nil>
}

func ExampleFacts_Origin() {
	m := parse(stem)
	facts, err := infer.Run(m, infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for n := range m.Graph().Nodes() {
		if origin, dynamic := facts.Origin(n.Output(0)); dynamic {
			fmt.Printf("%s: %s\n", n.Op(), origin.Message)
		}
	}
	// Output:
	// Conv: dim "batch" of input "image" is not fixed
	// NonZero: the shape of "peaks", from NonZero, depends on data
}

func ExampleFacts_Conflicts() {
	facts, err := infer.Run(parse(`g (float[n,3] x, float[4,2] w) => (y) { y = MatMul(x, w) }`), infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range facts.Conflicts() {
		fmt.Printf("%s: %s\n", c.Node.Path(), c.Message)
	}
	// Output: #0: shapes [n,3] and [4,2] cannot be multiplied: 3 columns meet 4 rows
}

func ExampleFacts_TotalCost() {
	m := parse(`g (float[batch,2] x) => (y) <float[2,3] w = {1,2,3,4,5,6}> { y = MatMul(x, w) }`)
	facts, err := infer.Run(m, infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	total := facts.TotalCost()
	fmt.Println("parameters:", total.Parameters)
	fmt.Println("MACs:", total.MACs)
	fmt.Println("peak bytes:", facts.PeakMemory())
	if macs, ok := total.MACs.At(map[string]int64{"batch": 8}); ok {
		fmt.Println("MACs at batch 8:", macs)
	}
	// Output:
	// parameters: 6
	// MACs: 6 * batch
	// peak bytes: 20 * batch
	// MACs at batch 8: 48
}

// An exporter needs explicit pads, whichever way the model states them.
func ExampleFacts_Ints() {
	m := parse(`g (float[1,3,224,224] image, float[8,3,3,3] w) => (y) {
		y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(image, w)
	}`)
	facts, err := infer.Run(m, infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	conv := m.Graph().Outputs()[0].Producer()
	fmt.Println(facts.Ints(conv, "kernel_shape"))
	fmt.Println(facts.Ints(conv, "pads"))
	fmt.Println(facts.Cost(conv).MACs)
	// Output:
	// [3 3] <nil>
	// [0 0 1 1] <nil>
	// 2709504
}
