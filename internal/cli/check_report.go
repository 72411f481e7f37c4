package cli

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/internal/console"
)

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

// print lists the findings by code, and ends with the verdict.
func (f *checkFlags) print(a *app, path string, findings []check.Finding) {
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
		if !f.all && group[0].Severity != check.Error && len(group) > shownWarnings+1 {
			shown = group[:shownWarnings]
		}
		for i, finding := range shown {
			a.out.Printf("%s[%s] %s\n", severityLabel(finding.Severity), code, console.Bold(finding.Where))
			a.out.Paragraph("  ", finding.Message)
			if i+1 == len(shown) || shown[i+1].Remedy != finding.Remedy {
				a.out.Paragraph("  remedy: ", finding.Remedy)
			}
		}
		if hidden := len(group) - len(shown); hidden > 0 {
			a.out.Printf("  %s\n", console.Faint(fmt.Sprintf("and %s more like these; --all prints them", console.Number(hidden))))
		}
		a.out.Printf("\n")
	}
	verdict := console.Good("valid")
	if counts[check.Error] > 0 {
		verdict = console.Bad("invalid")
	}
	a.out.Printf("%s: %s%s\n", path, verdict, tally(counts))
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

func (a *app) printCheckRules(rules []check.Rule, inFull bool) error {
	if a.format != formatText {
		return a.writeJSON(struct {
			header
			Rules []check.Rule `json:"rules"`
		}{newHeader(""), rules})
	}
	var table console.Table
	for _, rule := range rules {
		table.Row(console.Bold(rule.Code), severityLabel(rule.Severity), rule.Summary)
	}
	a.out.Table(&table)
	if inFull {
		a.out.Paragraph("  why:    ", rules[0].Why)
		a.out.Paragraph("  remedy: ", rules[0].Remedy)
	}
	return nil
}
