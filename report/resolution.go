package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Resolution writes the choice, and why each candidate won or lost.
func Resolution(w io.Writer, r *device.Resolution) error {
	return write(w, func(p printer) { p.printResolution(r) })
}

func (p printer) printResolution(r *device.Resolution) {
	if r.LoadsNowhere() {
		p.Printf("%s\n", console.Bad("The model will not load"))
	} else {
		p.Printf("%s on the %s\n", console.Bold(cmp.Or(r.Target.EP, "no provider")), console.Bold(r.Target.Device))
	}
	p.Printf("Available devices: %s\n", cmp.Or(strings.Join(r.AvailableDevices, ", "), "none"))
	if len(r.Candidates) > 0 {
		p.Printf("\n%s\n", console.Bold("Candidates"))
	}
	width := 0
	for _, c := range r.Candidates {
		width = max(width, len(c.Target.String()))
	}
	var reports []*epcompat.Report
	for _, c := range r.Candidates {
		name := c.Target.String()
		p.Paragraph("  "+name+strings.Repeat(" ", width-len(name)+2), c.Reason)
		if c.Hint != "" {
			p.Paragraph(strings.Repeat(" ", width+4)+"To change that: ", c.Hint)
		}
		if c.Report != nil {
			reports = append(reports, c.Report)
		}
	}
	p.printReleases(reports...)
}
