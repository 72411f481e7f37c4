package live

import (
	"fmt"
	"io"
	"math"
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
	case !d.Equal:
		return fmt.Sprintf("%s of %s differ", console.Number(d.Differing), console.Count(d.Elements, "element"))
	case d.Blank:
		return "same, but only zeros or NaN"
	case d.MaxError == 0:
		return "identical"
	}
	return "within tolerance"
}

// String names the value and its producer, and says how it differs.
func (d Difference) String() string {
	text := strconv.Quote(d.Name())
	if n := d.A.Producer(); n != nil {
		text += fmt.Sprintf(" (%s %s)", n.Op(), n.Path())
	}
	text += ": " + d.outcome()
	if d.Mismatch == "" && math.IsInf(d.MaxError, 0) {
		text += ", and some are finite in only one model"
	} else if d.Mismatch == "" && d.MaxError > 0 {
		text += ", by up to " + errorWords(d.MaxError)
	}
	return text
}

// WriteText writes a row for each output, and where the difference begins, as `onnxtool diff --run` does.
func (c *Comparison) WriteText(w io.Writer) error { return console.Write(w, c.printTable) }

// WriteVerified sums up in a line what a successful Verify returned.
func (c *Comparison) WriteVerified(w io.Writer) error { return console.Write(w, c.printVerified) }

func (c *Comparison) printTable(p *console.Printer) {
	p.Paragraph("", fmt.Sprintf("Ran in ONNX Runtime %s, rtol %g, with: %s.", c.ORTVersion, c.RTol, strings.Join(c.Trials, "; ")))
	if c.Execution != nil {
		p.Paragraph("", executionWords(c.Execution))
	}
	if c.Failure != "" {
		p.Paragraph("", "The second model "+c.Failure)
		return
	}
	table := &console.Table{Indent: 2, Align: "lrrrl"}
	table.Header("output", "max error", "relative", "cosine", "")
	for _, v := range c.Outputs {
		verdict := console.Good(v.outcome())
		if !v.Equal {
			verdict = console.Bad(v.outcome())
		}
		if v.Mismatch != "" || v.Random {
			table.Row(v.Name(), "", "", "", verdict)
		} else {
			table.Row(v.Name(), errorWords(v.MaxError), errorWords(v.RelativeError), fmt.Sprintf("%.6f", v.Cosine), verdict)
		}
	}
	p.Table(table)
	if c.First != nil {
		p.Paragraph("", fmt.Sprintf("The first value that diverges is %s, with %s.", c.First, c.First.Trial))
	}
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
	for _, v := range c.Outputs {
		if v.Random {
			random++
		} else {
			worst = max(worst, v.MaxError)
		}
	}
	outcome := "identical results"
	if worst > 0 {
		outcome = fmt.Sprintf("largest error %s (rtol %g)", errorWords(worst), c.RTol)
	}
	if random == len(c.Outputs) {
		outcome = "it runs, but its outputs are random and were not compared"
	} else if random > 0 {
		outcome += fmt.Sprintf("; %s not compared", console.Count(random, "random output"))
	}
	p.Printf("%s in ONNX Runtime %s, in %s: %s.\n", console.Good("Verified"), c.ORTVersion, console.Count(len(c.Trials), "trial"), outcome)
}

// errorWords gives three digits of an error, or "infinite".
func errorWords(d float64) string {
	if math.IsInf(d, 0) {
		return "infinite"
	}
	return strconv.FormatFloat(d, 'g', 3, 64)
}
