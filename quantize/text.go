package quantize

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
)

// WriteText writes the widths and the accuracy, as `onnxtool quantize` does. Package report writes the placement.
func (r *Result) WriteText(w io.Writer) error {
	return console.Write(w, func(p *console.Printer) {
		r.printWidths(p)
		if r.HeldOut > 0 {
			p.Printf("\nAgainst the original, on %s\n", console.Count(r.HeldOut, "held-out sample"))
		} else {
			p.Printf("\nAgainst the original, on the sample that calibrated it\n")
		}
		printOutputs(p, r.Outputs)
		r.printCulprits(p)
		if v := r.Verified; v != nil && len(v.Outputs) > 0 {
			place := v.Execution.Target.Label()
			if v.Execution.Emulated {
				place += "'s emulator"
			}
			p.Printf("\nOn %s, with %s\n", place, console.Count(v.Outputs[0].Samples+v.Outputs[0].Resized, "sample"))
			printOutputs(p, v.Outputs)
		}
	})
}

func (r *Result) printWidths(p *console.Printer) {
	table := &console.Table{Indent: 2}
	table.Row("Calibrated on", console.Count(r.Calibrated, "sample"))
	if len(r.Weights) > 0 {
		table.Row("Weights", shareWords(r.Weights))
	}
	if len(r.Activations) > 0 {
		table.Row("Products read", shareWords(r.Activations))
	}
	var floats []string
	for _, op := range slices.Sorted(maps.Keys(r.FloatNodes)) {
		floats = append(floats, fmt.Sprintf("%d %s", r.FloatNodes[op], op))
	}
	if len(floats) > 0 {
		table.Row("Left in floats", console.Some(floats))
	}
	if r.Mask != 0 {
		table.Row("Masks", fmt.Sprintf("softened to %g", r.Mask))
	}
	if r.Speedup != nil && r.Placement.Time != nil {
		t := r.Placement.Time
		table.Row("Time", fmt.Sprintf("about %s, a prediction of Qualcomm's estimate for %s", console.Duration(t.Duration()), t.Chip))
	}
	if s := r.Speedup; s != nil && len(s.Rules) > 0 {
		table.Row("Made faster", "by "+strings.Join(s.Rules, ", ")+", at the same accuracy")
	}
	p.Table(table)
}

func shareWords(byBits map[int]int64) string {
	var total int64
	for _, count := range byBits {
		total += count
	}
	var words []string
	for _, bits := range slices.Sorted(maps.Keys(byBits)) {
		width := fmt.Sprintf("%d bits", bits)
		if bits == qdq.Float {
			width = "floats"
		}
		if len(byBits) > 1 {
			width += " for " + console.Percent(float64(byBits[bits])/float64(max(total, 1)))
		}
		words = append(words, width)
	}
	return strings.Join(words, ", ")
}

func printOutputs(p *console.Printer, outputs []Output) {
	table := &console.Table{Indent: 2, Align: "lrrrl"}
	table.Header("Output", "SQNR", "Cosine", "Top-1", "Worst sample")
	for _, o := range outputs {
		top1, worst := "-", fmt.Sprintf("%s, %s", console.Decibels(o.Worst.SQNR), o.Worst.Name)
		if o.Rows > 0 {
			top1 = console.Percent(o.Top1)
		}
		if o.Resized > 0 {
			worst = "another shape in " + console.Count(o.Resized, "sample")
		}
		if o.Samples == 0 {
			table.Row(o.Name, "-", "-", "-", worst)
		} else {
			table.Row(o.Name, console.Decibels(o.SQNR), fmt.Sprintf("%.5f", o.Cosine), top1, worst)
		}
	}
	p.Table(table)
}

func (r *Result) printCulprits(p *console.Printer) {
	const most = 5
	if len(r.Culprits) == 0 {
		return
	}
	p.Printf("\nThe worst layers, for --pin\n")
	table := &console.Table{Indent: 2, Align: "llr"}
	table.Header("Value", "Operator", "Share of the error")
	for _, c := range r.Culprits[:min(len(r.Culprits), most)] {
		op, share := "input", console.Percent(c.Share)
		if n := c.A.Producer(); n != nil {
			op = n.Op()
		}
		if !c.Confirmed {
			share = "~" + share
		}
		table.Row(c.Name(), op, share)
	}
	p.Table(table)
}
