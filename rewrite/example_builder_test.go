package rewrite_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/rewrite"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The same calls suit both opsets, though axes became an input in 18.
func ExampleBuilder() {
	for _, opset := range []int{13, 18} {
		g := graph.New("pooling", opset).Graph()
		b := rewrite.NewBuilder(g)
		x := g.AddInput("x", graph.TensorType(tensorvalue.Float32, graph.Named("batch"), graph.Fixed(8), graph.Fixed(4)))
		mean := b.With(graph.IntsAttr("axes", 1), graph.IntAttr("keepdims", 0)).Op("ReduceMean", x)
		width, _ := b.Type(mean).Shape[1].Size()
		y := b.Output("y", b.Op("Div", mean, b.Scalar(mean, float64(width))))
		if err := b.Err(); err != nil {
			log.Fatal(err)
		}
		fmt.Println(mean.Producer(), "then", y.Type())
	}
	// Output:
	// ReduceMean = ReduceMean<axes=[1], keepdims=0>(x) then float32[batch,4]
	// ReduceMean = ReduceMean<keepdims=0>(x, const) then float32[batch,4]
}

func ExampleBuilder_In() {
	m := graph.New("choice", 17)
	g := m.Graph()
	b := rewrite.NewBuilder(g)
	flip := g.AddInput("flip", graph.TensorType(tensorvalue.Bool))
	x := g.AddInput("x", graph.TensorType(tensorvalue.Float32, graph.Named("n")))
	then, otherwise := m.NewGraph("flipped"), m.NewGraph("kept")
	b.In(then).Output("negated", b.In(then).Op("Neg", x))
	b.In(otherwise).Output("same", x)
	y := b.With(graph.GraphAttr("then_branch", then), graph.GraphAttr("else_branch", otherwise)).Op("If", flip)
	fmt.Println(b.Type(y), b.Err())
	// Output: float32[n] <nil>
}
