package calls

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// Widened returns a prefill graph that gives only logits, and if it can, those of every token.
// Otherwise the last layers would be calibrated on one token of each call.
func Widened(prefill *graph.Model, tokens int64) (*graph.Model, error) {
	m, err := transform.Extract(prefill, transform.ExtractOptions{Outputs: []string{fixedcache.LogitsName}})
	if err != nil {
		return nil, err
	}
	e, err := edit.New(m.Clone(), facts.Options{Proven: true})
	if err != nil {
		return nil, err
	}
	g := e.Model.Graph()
	length, later := g.Value(fixedcache.LengthName), map[*graph.Value]bool{}
	for n := range g.Nodes() {
		follows := slices.ContainsFunc(n.Inputs(), func(x *graph.Value) bool { return later[x] })
		if n.Is("Gather") && !follows && e.Elem(n.Output(0)).IsFloat() && isMadeOf(n.Input(1), length) {
			n.SetInput(1, e.At(n).Table(tensorvalue.Int32, []int64{tokens}, func(i int64) float64 { return float64(i) }))
			follows = true
		} else if shape, _ := e.Facts.Of(n.Output(0)).Static(); follows && n.Is("Reshape") && len(shape) > 1 && shape[0] == 1 {
			axis := 0
			for axis < len(shape)-2 && shape[axis+1] == 1 {
				axis++
			}
			shape[axis] = tokens
			n.SetInput(1, e.At(n).Ints(shape...))
		}
		for _, y := range n.Outputs() {
			later[y] = follows && y != nil
		}
	}
	logits := g.Outputs()[0]
	logits.SetType(graph.TensorType(logits.Type().Elem, graph.Fixed(1), graph.Fixed(tokens), logits.Type().Shape[2]))
	g.ClearValueInfo()
	e.PruneAll()
	if transform.StaysValid(e.Model, m) != nil {
		return m, nil
	}
	return e.Model, nil
}

func isMadeOf(v, input *graph.Value) bool {
	sources, _ := query.Ancestry([]*graph.Value{v}, nil)
	return input != nil && sources[input]
}
