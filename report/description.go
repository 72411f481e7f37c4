package report

import (
	"io"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Description writes what a target takes. If d has been narrowed to some operators, name them in asked.
func Description(w io.Writer, d *epcompat.Description, asked ...string) error {
	return write(w, func(p printer) { p.printDescription(*d, asked) })
}

func (p printer) printDescription(d epcompat.Description, asked []string) {
	p.Printf("%s (%s; %s)\n", console.Bold(d.Target.Label()), d.Target.Versions(), d.Evidence)
	if len(asked) > 0 && len(d.Ops) == 0 {
		p.Printf("  lists no operator named %s\n", strings.Join(asked, " or "))
		return
	}
	if len(asked) == 0 {
		p.Paragraph("", d.Source)
	}
	if len(d.Every.Conditions)+len(d.Every.ToLoad) > 0 {
		d.Every.Op = "Every operator"
		p.printSupport(d.Every)
	}
	for _, s := range d.Ops {
		p.printSupport(s)
	}
	for _, s := range d.Fusions {
		s.Op = "Pattern: " + s.Op
		p.printSupport(s)
	}
}

func (p printer) printSupport(s epcompat.Support) {
	p.Printf("\n%s\n", console.Bold(s.Op))
	for _, condition := range s.Conditions {
		p.Paragraph("  - ", condition)
	}
	for _, condition := range s.ToLoad {
		p.Paragraph("  - or the load fails: ", condition)
	}
	for _, hazard := range s.Hazards {
		p.Paragraph("  - hazard: ", hazard)
	}
}
