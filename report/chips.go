package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// This file compares the chips and the versions of one provider.

// anyPair reports whether two reports about the same providers and devices differ.
func anyPair(reports []*epcompat.Report, differ func(a, b *epcompat.Report) bool) bool {
	first := map[string]*epcompat.Report{}
	return slices.ContainsFunc(reports, func(r *epcompat.Report) bool {
		earlier := first[r.Target.String()]
		if earlier == nil {
			first[r.Target.String()] = r
		}
		return earlier != nil && differ(earlier, r)
	})
}

func repeatsProvider(reports []*epcompat.Report) bool {
	return anyPair(reports, func(_, _ *epcompat.Report) bool { return true })
}

func differInVersion(reports []*epcompat.Report) bool {
	return anyPair(reports, func(a, b *epcompat.Report) bool { return a.Target.EPVersion != b.Target.EPVersion })
}

func (p printer) label(r *epcompat.Report) string {
	if p.versions {
		return r.Target.Label() + ", version " + r.Target.EPVersion
	}
	return r.Target.Label()
}

// chipName gives "SM8635 (v73, no float16)".
func chipName(c epcompat.Chip) string {
	if c.Name == "" {
		return c.Generation
	}
	return c.Name + " (" + strings.Join(append([]string{c.Generation}, c.Lacks...), ", no ") + ")"
}

// printSideBySide leaves out the columns that would say the same in each row, and says that below.
func (p printer) printSideBySide(reports []*epcompat.Report) {
	columns := []struct {
		title, align string
		always       bool
		cell         func(*epcompat.Report) any
	}{
		{"target", "l", false, func(r *epcompat.Report) any { return r.Target.String() }},
		{"version", "l", false, func(r *epcompat.Report) any { return r.Target.EPVersion }},
		{"chip", "l", false, func(r *epcompat.Report) any { return cmp.Or(chipName(r.Chip), "-") }},
		{"verdict", "l", true, func(r *epcompat.Report) any { return styledVerdict(r) }},
		{"nodes", "r", true, func(r *epcompat.Report) any { return matrixCells(r)[1] }},
		{"MACs", "r", true, func(r *epcompat.Report) any { return matrixCells(r)[2] }},
		{"parts", "r", true, func(r *epcompat.Report) any { return matrixCells(r)[3] }},
		{"evidence", "l", false, func(r *epcompat.Report) any { return string(r.Evidence) }},
		{"top cause", "l", true, func(r *epcompat.Report) any { return causeLabel(r) }},
	}
	table := &console.Table{}
	var titles, shared []string
	rows := make([][]any, len(reports))
	for _, c := range columns {
		first := c.cell(reports[0])
		if !c.always && !slices.ContainsFunc(reports, func(r *epcompat.Report) bool { return c.cell(r) != first }) {
			if first != "-" {
				shared = append(shared, fmt.Sprint(c.title, " ", first))
			}
			continue
		}
		titles, table.Align = append(titles, c.title), table.Align+c.align
		for i, r := range reports {
			rows[i] = append(rows[i], c.cell(r))
		}
	}
	table.Header(titles...)
	for _, row := range rows {
		table.Row(row...)
	}
	p.Table(table)
	p.Printf("\n")
	if shared != nil {
		p.Paragraph("", "In every row: "+strings.Join(shared, ", ")+".")
	}
	p.Printf("Name one chip and one version for the causes, the remedies and the time.\n")
}

// alternativeWords gives "It would be whole with qnn 2.7.0, the oldest version that takes it (--ep-version 2.7.0)."
func alternativeWords(r *epcompat.Report, a epcompat.Alternative) string {
	var what, kinds, flags []string
	if t := a.Target; t.EPVersion != r.Target.EPVersion {
		name, flag := t.EP, "--ep-version "
		if shipsWithRuntime(t) {
			name, flag = "ONNX Runtime", "--ort-version "
		}
		what, kinds, flags = append(what, "with "+name+" "+t.EPVersion), append(kinds, "version"), append(flags, flag+t.EPVersion)
	}
	if a.Chip.Name != r.Chip.Name || a.Chip.Generation != r.Chip.Generation {
		what, kinds, flags = append(what, "on "+chipName(a.Chip)), append(kinds, "kind of chip"), append(flags, "--soc "+a.Target.SoC)
	}
	words := "It would be whole " + strings.Join(what, " ") + ", the oldest " + strings.Join(kinds, " and ") + " to take it"
	if a.HazardNodes > 0 {
		words += ", with hazards at " + console.Count(a.HazardNodes, "node")
	}
	return words + ": `" + strings.Join(flags, " ") + "`."
}

func (p printer) printAlternatives(r *epcompat.Report) {
	for i, a := range r.WholeOn {
		if i == 0 {
			p.Printf("\n")
		}
		p.Paragraph("", alternativeWords(r, a))
	}
}

// printUnlistedAlternatives speaks for the last row of each provider of which no row is whole.
func (p printer) printUnlistedAlternatives(reports []*epcompat.Report) {
	for i, r := range reports {
		same := func(other *epcompat.Report) bool { return other.Target.EP == r.Target.EP }
		whole := func(other *epcompat.Report) bool { return same(other) && other.Verdict() == epcompat.Whole }
		later := func(other *epcompat.Report) bool { return same(other) && len(other.WholeOn) > 0 }
		if slices.ContainsFunc(reports, whole) || slices.ContainsFunc(reports[i+1:], later) {
			continue
		}
		for _, a := range r.WholeOn {
			p.Printf("\n")
			p.Paragraph("", "Not whole on "+p.label(r)+". "+alternativeWords(r, a))
		}
	}
}
