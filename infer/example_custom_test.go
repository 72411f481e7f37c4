package infer_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A TypeFunc carries shapes through an operator of your own.
func Example_customOperator() {
	m := graph.New("net", 17)
	m.SetOpset("acme", 1)
	m.SetTypeFunc("acme::Repeat", func(n *graph.Node, in []graph.Type) ([]graph.Type, error) {
		if len(in) != 1 || in[0].Ranked && len(in[0].Shape) == 0 {
			return nil, errors.New("it takes one tensor of rank 1 or more")
		}
		if in[0].Ranked {
			in[0].Shape[0] = graph.Named(fmt.Sprintf("%d*(%s)", n.Attr("times").Int(), in[0].Shape[0]))
		}
		return in, nil
	})
	g := m.Graph()
	repeated := g.AddOp("acme::Repeat", g.AddInput("x", graph.TensorType(tensorvalue.Float32, graph.Named("rows"), graph.Fixed(8))))
	repeated.Producer().SetAttr(graph.IntAttr("times", 3))
	y := g.AddOp("Transpose", repeated)

	for _, dims := range []map[string]int64{nil, {"rows": 5}} {
		facts, err := infer.Run(m, infer.Options{Dims: dims})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(facts.Type(y))
	}
	// Output:
	// float32[8,3 * rows]
	// float32[8,15]
}
