package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/console"
)

func (a *app) listFitRules() error {
	table := &console.Table{}
	for _, r := range fit.Rules() {
		table.Row(r.Name, r.Kind, r.Doc)
	}
	if a.json() {
		return a.writeJSON(struct {
			header
			Rules []fit.Rule `json:"rules"`
		}{newHeader(""), fit.Rules()})
	}
	a.out.Table(table)
	return nil
}

func (a *app) printFitted(path string, o *fitOutcome) {
	tail := ""
	if o.Tail != nil {
		tail = ", " + tailWords(o.Tail.Graph().NumNodes())
	}
	a.out.Printf("%s on %s: %s before, %s now%s\n\n", path, targetWords(o.After.Target), verdictWords(o.Before), styledVerdict(o.Placement()), tail)
	a.printBeforeAndAfter(o.Result, o.Placement())
	a.printRewrites(o.Rewrites)
	a.printUnmasked(o.Unmasked)
	a.printRemaining(o.Result)
	a.printSuggestions(o)
	a.printDisagreements(o.Placement(), false)
	a.printMissedGates(o.Placement())
	a.out.Printf("\n")
	a.printVerified(o.verified)
	for _, w := range o.outputs {
		a.printWritten(w)
	}
}

func (a *app) printBeforeAndAfter(fitted *fit.Result, after *epcompat.Report) {
	before := fitted.Before
	table := &console.Table{Indent: 2, Align: "lrr"}
	if fitted.Tail != nil {
		table.Header("", "before", "first model")
	} else {
		table.Header("", "before", "after")
	}
	row := func(title string, cell func(*epcompat.Report) string) {
		cells := []any{title}
		for _, r := range []*epcompat.Report{before, after} {
			if r.Loads == epcompat.No {
				cells = append(cells, "-")
			} else {
				cells = append(cells, cell(r))
			}
		}
		table.Row(cells...)
	}
	row("Nodes on CPU", func(r *epcompat.Report) string { return console.Number(r.CPUNodes()) })
	if after.Compiles {
		row("Partitions", partitionWords)
	} else if len(before.Boundaries)+len(after.Boundaries) > 0 {
		row("Copies", func(r *epcompat.Report) string { return console.Number(len(r.Boundaries)) })
	}
	row("MACs on "+after.Target.EP, func(r *epcompat.Report) string { return macsWords(r.Coverage()) })
	if before = fitted.Sized; len(before.Hazards)+len(after.Hazards) > 0 {
		row("Hazards", func(r *epcompat.Report) string { return console.Number(r.HazardNodes()) })
	}
	a.out.Table(table)
}

func (a *app) printRewrites(rewrites []fit.Rewrite) {
	if len(rewrites) == 0 {
		a.out.Printf("\nNothing was rewritten.\n")
		return
	}
	a.out.Printf("\n%s\n", console.Bold("Rewrites"))
	table := &console.Table{Indent: 2, Align: "rlll"}
	var notes [][2]string
	for _, r := range rewrites {
		table.Row(console.Number(r.Count)+" ×", r.Name, r.Kind, console.Faint(r.Doc))
		if r.Bound != "" {
			notes = append(notes, [2]string{r.Name, r.Bound})
		}
		for _, note := range r.Notes {
			notes = append(notes, [2]string{r.Name, note})
		}
	}
	a.out.Table(table)
	for i, note := range notes {
		if i == 0 {
			a.out.Printf("\n")
		}
		a.out.Paragraph("  "+note[0]+": ", note[1])
	}
}

func (a *app) printUnmasked(dims []fit.UnmaskedDim) {
	if len(dims) == 0 {
		return
	}
	a.out.Printf("\n%s\n", console.Bold("Do not pad"))
	for _, d := range dims {
		name := cmp.Or(d.Name, fmt.Sprintf("axis %d of %s", d.Axis, d.Input))
		a.out.Paragraph(fmt.Sprintf("  %s=%d: ", console.Safe(name), d.Size), d.Reason+".")
	}
	a.out.Paragraph("  ", "The result is right only for inputs that truly have these sizes. For shorter ones, "+
		"fit a model for each size, or export it with a mask and with positions as inputs.")
}

func (a *app) printRemaining(r *fit.Result) {
	for i, left := range r.Remaining {
		if i == 0 {
			a.out.Printf("\n%s\n", console.Bold("What remains"))
		}
		if i == maxCausesShown {
			a.out.Printf("  and %d more; `onnxtool compat --nodes` on the result lists all\n", len(r.Remaining)-i)
			return
		}
		if left.Hazard {
			left.Message = "hazard: " + left.Message
		}
		a.printCause(r.After, fmt.Sprintf("%3d. ", i+1), left.Cause)
		for _, d := range left.Declined {
			a.out.Paragraph("     Tried "+d.Rule+": ", d.Reason)
		}
	}
}

func (a *app) printSuggestions(o *fitOutcome) {
	if len(o.Suggestions)+len(o.Cappable) > 0 {
		a.out.Printf("\n%s\n", console.Bold("What more would gain"))
	}
	for _, s := range o.Suggestions {
		var rules []string
		for _, r := range s.Rewrites {
			if r.Kind != fit.Exact {
				rules = append(rules, r.Name)
			}
		}
		kinds := namesOf(s.Allow, func(kind fit.Kind) string { return string(kind) })
		a.out.Paragraph("  --allow "+strings.Join(kinds, ",")+": ", fmt.Sprintf("%s (by %s)", gainWords(o.After, s), strings.Join(rules, ", ")))
	}
	allow := "--allow interface "
	if o.mayCap {
		allow = ""
	}
	for _, name := range o.Cappable[:min(len(o.Cappable), maxCausesShown)] {
		a.out.Paragraph("  "+allow+"--cap "+console.Safe(name)+"=N: ", "fixed shapes from there on")
	}
}

func tailWords(nodes int) string {
	return "with a second model of " + console.Count(nodes, "node") + " for the CPU"
}

// gainWords gives "split in 2, 5 nodes on CPU, 0 hazards".
func gainWords(now *epcompat.Report, s fit.Suggestion) string {
	then := s.After
	words := []string{verdictWords(then)}
	if !slices.Contains([]epcompat.Verdict{epcompat.Whole, epcompat.WillNotLoad}, then.Verdict()) {
		words = append(words, console.Count(then.CPUNodes(), "node")+" on CPU")
	}
	if now.HazardNodes() != then.HazardNodes() {
		words = append(words, console.Count(then.HazardNodes(), "hazard"))
	}
	if s.TailNodes > 0 {
		words = append(words, tailWords(s.TailNodes))
	}
	return strings.Join(words, ", ")
}
