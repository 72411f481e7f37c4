package report

import (
	"fmt"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// maxDisagreementsShown keeps a report on one screen, unless all nodes are asked for.
const maxDisagreementsShown = 10

func disagreementSubject(d epcompat.Disagreement) string {
	if d.Node == nil {
		return "the model"
	}
	return nodeWords(d.Node)
}

// agreementWords sums up how a prediction fared.
func agreementWords(r *epcompat.Report) string {
	if len(r.Disagreements) == 0 {
		return "Asked live on " + r.Target.Label() + ": as predicted."
	}
	return fmt.Sprintf("Asked live on %s: %s with the prediction.", r.Target.Label(), console.Count(len(r.Disagreements), "disagreement"))
}

func (p printer) printDisagreements(r *epcompat.Report, all bool) {
	if !r.Live {
		return
	}
	p.Printf("\n%s\n", agreementWords(r))
	if len(r.Disagreements) == 0 {
		return
	}
	shown := r.Disagreements
	if !all {
		shown = shown[:min(len(shown), maxDisagreementsShown)]
	}
	table := &console.Table{Indent: 2}
	table.Header("", "predicted", "really")
	for _, d := range shown {
		table.Row(disagreementSubject(d), d.Predicted, d.Actual)
	}
	p.Table(table)
	if more := len(r.Disagreements) - len(shown); more > 0 {
		p.Printf("  and %s more; --nodes lists all\n", console.Number(more))
	}
}
