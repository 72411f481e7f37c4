package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Check lists the findings by code, and ends with the verdict.
func Check(w io.Writer, o Options, findings []check.Finding) error {
	return write(w, func(p printer) { p.printFindings(o.model(), findings, o.All) })
}

// CheckRules lists kinds of finding. A single one is explained in full.
func CheckRules(w io.Writer, rules ...check.Rule) error {
	return write(w, func(p printer) {
		var table console.Table
		for _, rule := range rules {
			table.Row(console.Bold(rule.Code), severityLabel(rule.Severity), rule.Summary)
		}
		p.Table(&table)
		if len(rules) == 1 {
			p.Paragraph("  why:    ", rules[0].Why)
			p.Paragraph("  remedy: ", rules[0].Remedy)
		}
	})
}

func severityLabel(s check.Severity) console.Styled {
	switch s {
	case check.Error:
		return console.Bad(string(s))
	case check.Warning:
		return console.Caution(string(s))
	default:
		return console.Faint(string(s))
	}
}

func (p printer) printFindings(path string, findings []check.Finding, all bool) {
	const shownWarnings = 3
	var codes []string
	byCode, counts := map[string][]check.Finding{}, map[check.Severity]int{}
	for _, finding := range findings {
		if byCode[finding.Code] == nil {
			codes = append(codes, finding.Code)
		}
		byCode[finding.Code] = append(byCode[finding.Code], finding)
		counts[finding.Severity]++
	}
	for _, code := range codes {
		group := byCode[code]
		shown := group
		if !all && group[0].Severity != check.Error && len(group) > shownWarnings+1 {
			shown = group[:shownWarnings]
		}
		for i, finding := range shown {
			p.Printf("%s[%s] %s\n", severityLabel(finding.Severity), code, console.Bold(finding.Where))
			p.Paragraph("  ", finding.Message)
			if i+1 == len(shown) || shown[i+1].Remedy != finding.Remedy {
				p.Paragraph("  remedy: ", finding.Remedy)
			}
		}
		if hidden := len(group) - len(shown); hidden > 0 {
			p.Printf("  %s\n", console.Faint(fmt.Sprintf("and %s more like these; --all prints them", console.Number(hidden))))
		}
		p.Printf("\n")
	}
	verdict := console.Good("valid")
	if counts[check.Error] > 0 {
		verdict = console.Bad("invalid")
	}
	p.Printf("%s: %s%s\n", path, verdict, tally(counts))
}

func tally(counts map[check.Severity]int) string {
	nouns := map[check.Severity]string{check.Error: "error", check.Warning: "warning", check.Info: "note"}
	var parts []string
	for _, severity := range []check.Severity{check.Error, check.Warning, check.Info} {
		if counts[severity] > 0 {
			parts = append(parts, console.Count(counts[severity], nouns[severity]))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
