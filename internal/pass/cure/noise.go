package cure

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

var noiseAsInput = &Cure{
	Rule: edit.Rule{
		Name:  "noise-as-input",
		Doc:   "take random values as an input, which the caller draws",
		Ops:   randomSources,
		Cures: []string{"random-values", reason.NoBuilder, reason.NoKernel, reason.Rank, reason.Type},
	},
	Kind: Interface,
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		var o Outcome
		g := e.Model.Graph()
		for _, n := range c.Nodes {
			v := n.Output(0)
			if !n.Is(randomSources...) || n.Graph() != g || !e.Facts.Of(v).IsStatic() {
				continue
			}
			input := g.AddInput(e.Model.FreshName("noise"), e.Facts.TypeOf(v))
			o.Count++
			o.Changes = append(o.Changes, Change{Name: input.Name(), Replaces: v.Name()})
			o.Notes = append(o.Notes, fmt.Sprintf("feed the new input %s, %s, with %s", input.Name(), input.Type(), distributionOf(n)))
			e.Replace(v, e.At(n).Op("Identity", input))
		}
		return o, nil
	},
}

var randomSources = []string{"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}

func distributionOf(n *graph.Node) string {
	if n.Is("RandomNormal", "RandomNormalLike") {
		return fmt.Sprintf("normal values of mean %g and deviation %g", ops.Float(n, "mean"), ops.Float(n, "scale"))
	}
	return fmt.Sprintf("uniform values from %g to %g", ops.Float(n, "low"), ops.Float(n, "high"))
}
