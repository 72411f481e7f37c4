package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// Fit writes what was rewritten, what remains, and what allowing more would gain.
func Fit(w io.Writer, o Options, result *fit.Result) error {
	return write(w, func(p printer) { p.printFitted(o, result) })
}

func (p printer) printFitted(o Options, result *fit.Result) {
	path, tail := o.model(), ""
	if result.Tail != nil {
		tail = ", " + tailWords(len(result.Models()), result.Tail.Graph().NumNodes())
	}
	p.Printf("%s on %s: %s before, %s now%s\n\n", path, result.After.Target.Label(), verdictWords(verdictBefore(result)), styledVerdict(leastWhole(result)), tail)
	p.printBeforeAndAfter(result, result.Placement())
	p.printReleases(result.Placement())
	p.printStages(result)
	p.printRewrites(result.Rewrites)
	p.printSpeedup(result.Speedup, len(result.Stages) > 1)
	p.printDropped(result)
	p.printUnmasked(result.Unmasked)
	p.printPinnedCaches(result.PinnedCaches)
	p.printRemaining(result)
	p.printRemainingInStages(result)
	p.printSuggestions(result)
	p.printPlan(o, result)
	p.printDisagreements(result.Placement(), false)
	p.printMissedGates(result.Placement())
	for i, stage := range result.Stages {
		if placed := stage.Placement(); placed != nil && len(placed.Disagreements)+len(placed.GatesMissed) > 0 {
			p.Printf("\n%s\n", console.Bold(fmt.Sprintf("Model %d", i+2)))
			p.printDisagreements(placed, false)
			p.printMissedGates(placed)
		}
	}
}

// verdictBefore returns the prediction for the model as it was given, with the hazards that sizes and samples show.
func verdictBefore(result *fit.Result) *epcompat.Report {
	before := *result.Before
	before.Hazards = result.Sized.Hazards
	return &before
}

func (p printer) printBeforeAndAfter(fitted *fit.Result, after *epcompat.Report) {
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
	row("MACs on "+after.Target.EP, func(r *epcompat.Report) string {
		if r == after && !r.Coverage().MACsKnown && fitted.Share != nil && *fitted.Share > 0 && fitted.Tail == nil {
			return console.Percent(*fitted.Share)
		}
		return macsWords(r.Coverage())
	})
	if before = fitted.Sized; len(before.Hazards)+len(after.Hazards) > 0 {
		row("Hazards", func(r *epcompat.Report) string { return console.Number(r.HazardNodes()) })
	}
	p.Table(table)
}

func (p printer) printRewrites(rewrites []fit.Rewrite) {
	if len(rewrites) == 0 {
		p.Printf("\nNothing was rewritten.\n")
		return
	}
	p.Printf("\n%s\n", console.Bold("Rewrites"))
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
	p.Table(table)
	for i, note := range notes {
		if i == 0 {
			p.Printf("\n")
		}
		p.Paragraph("  "+note[0]+": ", note[1])
	}
}

func (p printer) printDropped(r *fit.Result) {
	if len(r.DroppedInputs) == 0 {
		return
	}
	p.Printf("\n%s\n", console.Bold("Gone from the interface"))
	p.Paragraph("  Inputs: ", console.Some(r.DroppedInputs))
	if len(r.DroppedOutputs) > 0 {
		p.Paragraph("  Outputs, now empty: ", console.Some(r.DroppedOutputs))
	}
}

func (p printer) printPinnedCaches(caches []string) {
	if len(caches) == 0 {
		return
	}
	p.Printf("\n%s\n", console.Bold("A decoder's cache grows"))
	p.Paragraph("  ", fmt.Sprintf("The sizes give %s one length. `onnxtool decoder --context N` takes the original, and writes "+
		"graphs with fixed shapes that are right at every step.", console.Count(len(caches), "cache")))
}

func (p printer) printUnmasked(dims []fit.UnmaskedDim) {
	if len(dims) == 0 {
		return
	}
	p.Printf("\n%s\n", console.Bold("Do not pad"))
	for _, d := range dims {
		name := cmp.Or(d.Name, fmt.Sprintf("axis %d of %s", d.Axis, d.Input))
		p.Paragraph(fmt.Sprintf("  %s=%d: ", console.Safe(name), d.Size), d.Reason+".")
	}
	p.Paragraph("  ", "The result is right only for inputs that truly have these sizes. For shorter ones, "+
		"fit a model for each size, or export it with a mask and with positions as inputs.")
}

func (p printer) printRemaining(r *fit.Result) {
	title := "What remains"
	if len(r.Stages) > 1 {
		title += " in model 1"
	}
	for i, left := range r.Remaining {
		if i == 0 {
			p.Printf("\n%s\n", console.Bold(title))
		}
		if i == maxCausesShown {
			p.Printf("  and %d more; `onnxtool compat --nodes` on the result lists all\n", len(r.Remaining)-i)
			return
		}
		if left.Hazard {
			left.Message = "hazard: " + left.Message
		}
		p.printCause(r.After, fmt.Sprintf("%3d. ", i+1), left.Cause)
		p.printDeclined(left.Declined)
	}
}

// printDeclined gives each reason once.
func (p printer) printDeclined(declined []fit.Decline) {
	rules := map[string][]string{}
	for _, d := range declined {
		rules[d.Reason] = append(rules[d.Reason], d.Rule)
	}
	for _, d := range declined {
		if alike := rules[d.Reason]; len(alike) == 1 {
			p.Paragraph("     Tried "+d.Rule+": ", d.Reason)
		} else if alike[0] == d.Rule {
			p.Paragraph("     Tried ", strings.Join(alike, ", ")+": "+d.Reason)
		}
	}
}

func (p printer) printSuggestions(result *fit.Result) {
	if len(result.Suggestions)+len(result.Cappable) > 0 {
		p.Printf("\n%s\n", console.Bold("What more would gain"))
	}
	for _, s := range result.Suggestions {
		var rules []string
		for _, r := range s.Rewrites {
			if r.Kind != fit.Exact {
				rules = append(rules, r.Name)
			}
		}
		kinds := lists.Map(s.Allow, func(kind fit.Kind) string { return string(kind) })
		p.Paragraph("  --allow "+strings.Join(kinds, ",")+": ", fmt.Sprintf("%s (by %s)", gainWords(result.After, s), strings.Join(rules, ", ")))
	}
	allow := "--allow interface "
	if slices.Contains(result.Options().Allow, fit.Interface) {
		allow = ""
	}
	for _, name := range result.Cappable[:min(len(result.Cappable), maxCausesShown)] {
		p.Paragraph("  "+allow+"--cap "+console.Safe(name)+"=N: ", "fixed shapes from there on")
	}
}

func tailWords(models, nodes int) string {
	if models > 2 {
		return "as a chain of " + console.Count(models, "model")
	}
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
		words = append(words, tailWords(s.Models, s.TailNodes))
	}
	return strings.Join(words, ", ")
}
