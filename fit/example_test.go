package fit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
)

func ExampleRun() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["" : 21]>
		windows (float[batch,16,4] x) => (float[?,4,4] y) <int64[6] grid = {-1,2,2,2,2,4}, int64[3] tiles = {-1,4,4}> {
			split = Reshape(x, grid)
			moved = Transpose<perm = [0,1,3,2,4,5]>(split)
			y = Reshape(moved, tiles)
		}`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	result, err := fit.Run(context.Background(), m, epcompat.Target{EP: "qnn"}, fit.Options{Dims: map[string]int64{"batch": 2}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Before.Verdict(), "to", result.After.Verdict())
	for _, r := range result.Rewrites {
		fmt.Println(r.Name, r.Kind)
	}
	// Output:
	// all-on-cpu to whole
	// pin-dims exact
	// store-shapes exact
	// merge-axes exact
}
