package live

import (
	"fmt"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

// printCulprits lists the worst few. It reports whether there were any.
func (c *Comparison) printCulprits(p *console.Printer) bool {
	const most, least = 5, 0.01
	if c.Unranked != "" {
		p.Paragraph("", "No culprit can be named, as a model that shows its inner values "+c.Unranked)
	}
	if len(c.Culprits) == 0 {
		return false
	}
	p.Printf("\n")
	p.Paragraph("", "The values that cause the error:")
	table := &console.Table{Indent: 2, Align: "rllrr"}
	table.Header("share", "value", "operator", "SQNR", "largest on CPU")
	listed, rest, estimated := 0, 0.0, false
	for i, v := range c.Culprits {
		if i >= most || i > 0 && v.Share < least {
			rest += v.Share
			continue
		}
		share, op := console.Percent(v.Share), "input"
		if listed++; !v.Confirmed {
			share, estimated = "~"+share, true
		}
		if n := v.A.Producer(); n != nil {
			op = n.Op()
		}
		table.Row(share, v.Name(), op, console.Decibels(v.SQNR()), console.Size(v.Largest))
	}
	p.Table(table)
	note := ""
	if estimated {
		note = "~ marks an estimate. "
	}
	if rest >= least {
		note += fmt.Sprintf("Another %s comes from %s; --format json lists them.", console.Percent(rest), console.Count(len(c.Culprits)-listed, "more value"))
	}
	if note != "" {
		p.Paragraph("  ", note)
	}
	return true
}
