package live

import (
	"cmp"
	"fmt"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

// field writes a line of a report under its label.
func field(p *console.Printer, label, text string) { p.Paragraph(fmt.Sprintf("  %-11s", label), text) }

// listed joins the first few items, and counts the rest.
func listed(items []string) string {
	const most = 8
	return cmp.Or(console.JoinUpTo(items, most), "none")
}
