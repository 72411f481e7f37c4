package live

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

// outcome says in a few words how a value fared.
func (d Difference) outcome() string {
	switch {
	case d.Mismatch != "":
		return d.Mismatch
	case d.Random:
		return "random, not compared"
	case d.Shortfall != "":
		return d.Shortfall
	case !d.Equal:
		return fmt.Sprintf("%s of %s differ", console.Number(d.Differing), console.Count(d.Elements, "element"))
	case d.Blank:
		return "same, but only zeros or NaN"
	case d.MaxError == 0 && d.Differing == 0:
		return "identical"
	case d.Differing > 0:
		return "near enough"
	}
	return "within tolerance"
}

// String names the value and its producer, and says how it differs.
func (d Difference) String() string {
	text := strconv.Quote(d.Name())
	if n := d.A.Producer(); n != nil {
		text += fmt.Sprintf(" (%s %s)", n.Op(), n.Path())
	}
	if text += ": " + d.outcome(); d.Shortfall != "" {
		return text
	}
	if d.Mismatch == "" && math.IsInf(d.MaxError, 0) {
		text += ", and some are finite in only one model"
	} else if d.Mismatch == "" && d.MaxError > 0 {
		text += ", by up to " + errorWords(d.MaxError)
	}
	return text
}

// WriteText writes a row for each output, and the culprits or where the difference begins, as `onnxtool diff --run` does.
func (c *Comparison) WriteText(w io.Writer) error { return console.Write(w, c.printTable) }

// WriteVerified sums up in a line what a successful Verify returned.
func (c *Comparison) WriteVerified(w io.Writer) error { return console.Write(w, c.printVerified) }

func (c *Comparison) printTable(p *console.Printer) {
	p.Paragraph("", fmt.Sprintf("Ran in ONNX Runtime %s, rtol %g, with: %s.", c.ORTVersion, c.RTol, c.trialWords()))
	if c.Execution != nil {
		p.Paragraph("", executionWords(c.Execution))
	}
	if c.Failure != "" {
		p.Paragraph("", "The second model "+c.Failure)
		return
	}
	p.Table(c.table())
	if !c.printCulprits(p) && c.First != nil {
		p.Paragraph("", fmt.Sprintf("The first value that diverges is %s, with %s.", c.First, c.First.Trial))
	}
}

func (c *Comparison) trialWords() string {
	if c.Samples <= 1 || len(c.Trials) == 0 {
		return strings.Join(c.Trials, "; ")
	} else if c.Failure != "" {
		return c.Trials[len(c.Trials)-1]
	}
	return fmt.Sprintf("%s, from %s on", console.Count(c.Samples, "sample"), c.Trials[0])
}

// table has a row for each output. Top-1 and the worst sample get a column only if there is something to show.
func (c *Comparison) table() *console.Table {
	top1 := slices.ContainsFunc(c.Outputs, func(d Difference) bool { return d.Accuracy != nil && d.Accuracy.Rows > 0 })
	worst := c.Samples > 1 && slices.ContainsFunc(c.Outputs, func(d Difference) bool { return d.MaxError > 0 })
	shown := func(name, sqnr, cosine, agreement, largest, sample string) []string {
		cells := []string{name, sqnr, cosine}
		if top1 {
			cells = append(cells, agreement)
		}
		if cells = append(cells, largest); worst {
			cells = append(cells, sample)
		}
		return cells
	}
	table := &console.Table{Indent: 2, Align: strings.Join(shown("l", "r", "r", "r", "r", "l"), "") + "l"}
	table.Header(append(shown("output", "SQNR", "cosine", "top-1", "max error", "worst sample"), "")...)
	for _, d := range c.Outputs {
		cells := shown(d.Name(), "", "", "", "", "")
		if a := d.Accuracy; a != nil && !d.Random {
			var agreement, sample string
			if a.Rows > 0 {
				agreement = console.Percent(a.Top1)
			}
			if a.MaxError > 0 {
				sample = fmt.Sprintf("%s (%s)", c.shortName(a.Worst.Name), console.Decibels(a.Worst.SQNR))
			}
			cells = shown(d.Name(), console.Decibels(a.SQNR), fmt.Sprintf("%.6f", a.Cosine), agreement, errorWords(a.MaxError), sample)
		} else if d.Mismatch == "" && !d.Random {
			cells = shown(d.Name(), "", fmt.Sprintf("%.6f", d.Cosine), "", errorWords(d.MaxError), "")
		}
		row := make([]any, len(cells))
		for i, cell := range cells {
			row[i] = cell
		}
		verdict := console.Good(d.outcome())
		if !d.Equal {
			verdict = console.Bad(d.outcome())
		}
		table.Row(append(row, verdict)...)
	}
	return table
}

// shortName leaves out a sample's folder, if all lie in the same.
func (c *Comparison) shortName(name string) string {
	folder, file := filepath.Split(name)
	if slices.ContainsFunc(c.Trials, func(trial string) bool { return !strings.HasPrefix(trial, folder) }) {
		return name
	}
	return file
}

func executionWords(e *Execution) string {
	where := e.Target.Label()
	if e.Emulated {
		where += ", emulated on this machine's CPU"
	}
	return fmt.Sprintf("The runtime turned the second model into %s, and put %s (%s) on %s.",
		console.Count(e.Nodes, "node"), console.Number(e.Taken), console.Percent(e.share()), where)
}

func (c *Comparison) printVerified(p *console.Printer) {
	worst, random := 0.0, 0
	lowest, forgiven := math.Inf(1), false
	for _, v := range c.Outputs {
		if v.Random {
			random++
			continue
		}
		worst, forgiven = max(worst, v.MaxError), forgiven || v.Differing > 0
		if v.Accuracy != nil {
			lowest = min(lowest, v.Accuracy.SQNR)
		}
	}
	outcome := "identical results"
	if worst > 0 && (forgiven || c.Execution != nil) {
		outcome = fmt.Sprintf("SQNR %s, largest error %s", console.Decibels(lowest), errorWords(worst))
	} else if worst > 0 {
		outcome = fmt.Sprintf("largest error %s (rtol %g)", errorWords(worst), c.RTol)
	}
	if random == len(c.Outputs) {
		outcome = "it runs, but its outputs are random and were not compared"
	} else if random > 0 {
		outcome += fmt.Sprintf("; %s not compared", console.Count(random, "random output"))
	}
	if len(c.Reordered) > 0 {
		outcome += fmt.Sprintf("; behind a ranking or rounding, %s may differ", console.Some(c.Reordered))
	}
	where, trials := "in ONNX Runtime "+c.ORTVersion, "in "+console.Count(len(c.Trials), "trial")
	if e := c.Execution; e != nil && e.Emulated {
		where = "on " + e.Target.Label() + " (emulated)"
	} else if e != nil {
		where = "on " + e.Target.Label()
	}
	if c.Skipped > 0 {
		trials = fmt.Sprintf("with %d of %s", c.Samples, console.Count(c.Samples+c.Skipped, "sample"))
	} else if c.Samples > 1 {
		trials = "with " + console.Count(c.Samples, "sample")
	}
	p.Printf("%s %s, %s: %s.\n", console.Good("Verified"), where, trials, outcome)
}

// errorWords gives three digits of an error, or "infinite".
func errorWords(d float64) string {
	if math.IsInf(d, 0) {
		return "infinite"
	}
	return strconv.FormatFloat(d, 'g', 3, 64)
}
