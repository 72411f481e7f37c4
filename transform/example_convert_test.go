package transform_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

func ExampleConvertOpset() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 9, opset_import: ["" : 20]>
		g (float[batch,8] x) => (float[batch,8] y) { y = Gelu(x) }`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	var blocked *transform.BlockedError
	if _, err := transform.ConvertOpset(m, 8, transform.OpsetOptions{}); errors.As(err, &blocked) {
		fmt.Println(blocked.Blockers)
	}
	report, err := transform.ConvertOpset(m, 13, transform.OpsetOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Expanded, m.Opset(""), m.IRVersion())
	// Output:
	// [{Gelu it needs Erf, and Erf needs opset 9 [#0]}]
	// map[Gelu:1] 13 7
}

func ExampleConvertPrecision() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]>
		g (float[batch,2] x) => (float[batch,2] y) <float[2,2] w = {1, 2, 3, 4}> {
			logits = MatMul(x, w)
			y = Softmax(logits)
		}`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	report, err := transform.ConvertPrecision(m, tensorvalue.Float16, transform.PrecisionOptions{KeepOps: []string{"Softmax"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Graph().Value("w").Type(), report.Casts, report.Kept)
	// Output: float16[2,2] 2 [{Softmax as asked [#1]}]
}
