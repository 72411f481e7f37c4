package transform_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/transform"
)

func smallClassifier() *graph.Model {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]>
		g (float[1,2,3] x) => (float[1,6] y) <int64[2] flat = {1, 6}> {
			features = Relu(x)
			logits = Reshape(features, flat)
			y = Softmax(logits)
		}`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	return m
}

func ExampleExtract() {
	part, err := transform.Extract(smallClassifier(), transform.ExtractOptions{Inputs: []string{"features"}, Outputs: []string{"logits"}})
	if err != nil {
		log.Fatal(err)
	}
	g := part.Graph()
	fmt.Println(g.Inputs()[0].Type(), g.NumNodes(), g.Outputs()[0].Type())
	// Output: float32[1,2,3] 1 float32[1,6]
}

func ExampleMerge() {
	body, head, err := transform.Split(smallClassifier(), transform.SplitOptions{At: []string{"features"}})
	if err != nil {
		log.Fatal(err)
	}
	whole, report, err := transform.Merge(body, head, transform.MergeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Joins, whole.Graph().NumNodes())
	// Output: [{features features}] 3
}

func ExampleMakeDynamic() {
	m := smallClassifier()
	report, err := transform.MakeDynamic(m, []transform.DynamicAxis{{Name: "batch"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Graph().Outputs()[0].Type(), report.Repaired[0].Op, len(report.Stuck))
	// Output: float32[batch,6] Reshape 0
}
