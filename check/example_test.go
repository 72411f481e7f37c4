package check_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
)

func ExampleModel() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]>
		net (float[2] x, int64[2] ids) => (float[4] y) {
			[shift] sum = Add(x, ids)
			[join]  y = Concat(sum, x)
		}`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	findings, err := check.Model(m, check.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		fmt.Println(f)
	}
	fmt.Println(check.HasErrors(findings))
	// Output:
	// #0 Add "shift": error: input "x" (A) is float32, but input "ids" (B) is int64 [type-mismatch]
	// #1 Concat "join": error: it lacks the attribute "axis" (INT) [missing-attribute]
	// true
}

func ExampleExplain() {
	rule, err := check.Explain("cycle")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rule.Severity, "-", rule.Summary)
	// Output: error - A node depends on its own result
}
