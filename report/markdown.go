package report

import (
	"io"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// CompatMarkdown is Compat in Markdown, as for a comment on a pull request. It lists every cause.
func CompatMarkdown(w io.Writer, o Options, reports ...*epcompat.Report) error {
	return write(w, func(p printer) { p.printCompatMarkdown(o.model(), reports) })
}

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

func (p printer) markdownRow(cells ...string) {
	for _, cell := range cells {
		p.Printf("| %s ", markdown(cell))
	}
	p.Printf("|\n")
}

func (p printer) markdownHeader(titles ...string) {
	p.markdownRow(titles...)
	p.Printf("%s|\n", strings.Repeat("|---", len(titles)))
}

func (p printer) printCompatMarkdown(path string, reports []*epcompat.Report) {
	p.versions = differInVersion(reports)
	p.Printf("### %s\n\n", markdown(path))
	p.markdownHeader("Target", "Verdict", "Nodes", "MACs", "Partitions", "Evidence")
	for _, r := range reports {
		coverage := r.Coverage()
		p.markdownRow(p.label(r), verdictWords(r), console.Percent(coverage.Nodes), macsWords(coverage), partitionWords(r), string(r.Evidence))
	}
	if words := releaseWords(reports...); words != "" {
		p.Printf("\n%s\n", markdown(words))
	}
	for _, r := range reports {
		if r.Time != nil {
			words := timeWords(r) + ". It is " + chipWords(r)
			if leftOut := leftOutWords(r); leftOut != "" {
				words += ", and leaves out " + leftOut
			}
			p.Printf("\n**Time** on %s: %s.\n", markdown(p.label(r)), markdown(words))
		}
		for _, a := range r.WholeOn {
			p.Printf("\n**Not whole** on %s. %s\n", markdown(p.label(r)), markdown(alternativeWords(r, a)))
		}
		for _, missed := range r.GatesMissed {
			p.Printf("\n**Gate missed** on %s: %s\n", markdown(p.label(r)), markdown(missed))
		}
		p.printMarkdownCauses(r, "Cause", r.Causes)
		p.printMarkdownCauses(r, "Hazard", r.Hazards)
		p.printMarkdownDisagreements(r)
	}
}

func (p printer) printMarkdownCauses(r *epcompat.Report, title string, causes []epcompat.Cause) {
	if len(causes) == 0 {
		return
	}
	p.Printf("\n")
	p.markdownHeader(title+" on "+p.label(r), "Cost", "Where", "Remedy")
	for _, c := range causes {
		if c.Fatal {
			c.Message = "FATAL: " + c.Message
		}
		p.markdownRow(c.Message, costWords(r, c), whereWords(c), c.Remedy)
	}
}

func (p printer) printMarkdownDisagreements(r *epcompat.Report) {
	if r.Live {
		p.Printf("\n%s\n", markdown(agreementWords(r)))
	}
	for i, d := range r.Disagreements {
		if i == 0 {
			p.Printf("\n")
			p.markdownHeader("Where", "Predicted", "Really")
		}
		p.markdownRow(disagreementSubject(d), d.Predicted, d.Actual)
	}
}
