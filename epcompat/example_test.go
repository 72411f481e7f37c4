package epcompat_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
)

func ExampleAnalyze() {
	m, err := graph.Open("../testdata/models/classifier.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	report, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn", SoC: "SC8380XP"}, epcompat.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s, %.0f%% of the nodes in %d partitions\n", report.Verdict(), 100*report.Coverage().Nodes, report.Partitions)
	for _, cause := range report.Causes {
		fmt.Println(cause.Code, "at", cause.Nodes[0].Name())
	}
	// Output:
	// split, 78% of the nodes in 3 partitions
	// attribute at /head/Gemm
	// attribute at /stem/MaxPool
}

// An NPU needs fixed shapes. Dims asks what would happen with them, and leaves the model as it is.
func ExampleOptions() {
	m, err := graph.Open("../testdata/models/encoder.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	for _, dims := range []map[string]int64{nil, {"batch": 1, "sequence": 128}} {
		report, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn"}, epcompat.Options{Dims: dims})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(report.Verdict())
	}
	// Output:
	// all-on-cpu
	// whole
}
