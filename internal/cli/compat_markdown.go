package cli

import (
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/console"
)

// markdown keeps text from a model from becoming markup, a link, or a mention of a user or an issue.
func markdown(text string) string {
	var escaped strings.Builder
	for _, r := range console.Safe(text) {
		if strings.ContainsRune("\\`*_[]<>|~&!$#@", r) {
			escaped.WriteByte('\\')
		}
		if escaped.WriteRune(r); r == '@' || r == '#' {
			escaped.WriteString("&#8203;")
		}
	}
	return strings.NewReplacer("://", ":&#8203;//", "www.", "www&#8203;.").Replace(escaped.String())
}

func (a *app) markdownRow(cells ...string) {
	for _, cell := range cells {
		a.out.Printf("| %s ", markdown(cell))
	}
	a.out.Printf("|\n")
}

func (a *app) markdownHeader(titles ...string) {
	a.markdownRow(titles...)
	a.out.Printf("%s|\n", strings.Repeat("|---", len(titles)))
}

func (a *app) printCompatMarkdown(path string, reports []*epcompat.Report) {
	a.out.Printf("### %s\n\n", markdown(path))
	a.markdownHeader("Target", "Verdict", "Nodes", "MACs", "Partitions", "Evidence")
	for _, r := range reports {
		coverage := r.Coverage()
		a.markdownRow(targetWords(r.Target), verdictWords(r), console.Percent(coverage.Nodes), macsWords(coverage), partitionWords(r), string(r.Evidence))
	}
	for _, r := range reports {
		for _, missed := range r.GatesMissed {
			a.out.Printf("\n**Gate missed** on %s: %s\n", markdown(targetWords(r.Target)), markdown(missed))
		}
		a.printMarkdownCauses(r, "Cause", r.Causes)
		a.printMarkdownCauses(r, "Hazard", r.Hazards)
		a.printMarkdownDisagreements(r)
	}
}

func (a *app) printMarkdownCauses(r *epcompat.Report, title string, causes []epcompat.Cause) {
	if len(causes) == 0 {
		return
	}
	a.out.Printf("\n")
	a.markdownHeader(title+" on "+targetWords(r.Target), "Cost", "Where", "Remedy")
	for _, c := range causes {
		if c.Fatal {
			c.Message = "FATAL: " + c.Message
		}
		a.markdownRow(c.Message, costWords(r, c), whereWords(c), c.Remedy)
	}
}
