package edit_test

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// fuseSoftsign is the rule that docs/architecture.md shows.
var fuseSoftsign = &edit.Rule{
	Name: "fuse-softsign",
	Doc:  "recognise Softsign, x / (|x| + 1)",
	Ops:  []string{"Div"},
	Rewrite: func(s edit.Site) error {
		x, y := edit.Any(), s.Node.Output(0)
		m := s.Editor.Match(edit.Op("Div", x, edit.Op("Add", edit.Op("Abs", x), edit.Scalar(1))), y)
		switch {
		case m == nil || !s.Editor.SameShape(m.Value(x), y):
			return nil // not meant for this node
		case s.Elem() != tensorvalue.Float32:
			return errors.New("Softsign needs float32") // a near miss, which the user is told of
		}
		return s.Replace(s.Op("Softsign", m.Value(x)))
	},
}

func ExampleRule() {
	m, err := graph.Unmarshal([]byte(`<ir_version: 8, opset_import: ["": 17]>
		g (float[n] x, int32[n] i) => (float[n] y, int32[n] j) <float one = {1}, int32 unit = {1}> {
			a = Abs(x)  b = Add(one, a)  y = Div(x, b)
			c = Abs(i)  d = Add(c, unit)  j = Div(i, d)
		}`), onnxpb.Syntax)
	if err != nil {
		panic(err)
	}
	e, err := edit.New(m, facts.Options{})
	if err != nil {
		panic(err)
	}
	result, err := e.Run([]*edit.Rule{fuseSoftsign}, edit.RunOptions{Verify: true})
	fmt.Println(modeltest.Ops(m), err)
	fmt.Println(result.Declined[0].Reason)
	// Output:
	// Softsign Abs Add Div <nil>
	// Softsign needs float32
}
