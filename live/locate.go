package live

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live/internal/culprit"
)

// firstDivergence walks back from an output that differs to where the difference begins.
func firstDivergence(output Difference, findings []culprit.Finding, measured map[*graph.Value]Difference) *Difference {
	agreed := map[*graph.Value]bool{}
	for _, f := range findings {
		agreed[f.A] = measured[f.A].Equal && f.A != output.A
	}
	// A difference that reaches the output only through values that agree is not its cause.
	suspects, _ := query.Ancestry([]*graph.Value{output.A}, func(v *graph.Value) bool { return agreed[v] })
	at := slices.IndexFunc(findings, func(f culprit.Finding) bool {
		d, ok := measured[f.A]
		return ok && suspects[f.A] && !d.Equal && !f.Rescaled
	})
	if at < 0 || findings[at].A == output.A {
		return &output
	}
	return new(measured[findings[at].A])
}
