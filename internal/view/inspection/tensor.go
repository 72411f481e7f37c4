package inspection

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Tensor writes the elements of a small tensor, or else their statistics.
func Tensor(out *console.Printer, t *summary.Tensor) {
	p := printer{out}
	const whole, edge = 64, 6
	count := t.Values.Len()
	p.Printf("%s  %s%s\n", console.Bold(t.Name), t.Type, strings.ReplaceAll(fmt.Sprint(t.Shape), " ", ","))
	p.summaryLine("Stored in", t.Location)
	if count <= whole {
		p.printElements(t)
		return
	}
	p.summaryLine("Elements", console.Number(count))
	if s, ok := t.Values.Statistics(); ok {
		p.printStatistics(s, count)
	}
	p.Printf("  %-11s%s\n", "First", t.Values.Join(0, edge))
	p.Printf("  %-11s%s\n", "Last", t.Values.Join(count-edge, count))
	p.Printf("%s\n", console.Faint("--format json gives every value."))
}

// printElements writes a line for each run along the last axis.
func (p printer) printElements(t *summary.Tensor) {
	count := t.Values.Len()
	row := count
	if rank := len(t.Shape); rank > 0 && t.Shape[rank-1] > 1 {
		row = int(t.Shape[rank-1])
	}
	for from := 0; from < count; from += row {
		p.Printf("  %s\n", t.Values.Join(from, from+row))
	}
}

func (p printer) printStatistics(s summary.Statistics, count int) {
	if s.Finite > 0 {
		p.summaryLine("Range", s.Min+" to "+s.Max)
		p.summaryLine("Mean", fmt.Sprintf("%.6g, standard deviation %.6g", s.Mean, s.Deviation))
	}
	p.summaryLine("Zeros", fmt.Sprintf("%s (%s)", console.Number(s.Zeros), console.Percent(float64(s.Zeros)/float64(count))))
	if s.Finite < count {
		p.summaryLine("Not finite", fmt.Sprintf("%s NaN, %s infinite", console.Number(s.NaNs), console.Number(s.Infinites)))
	}
}
