package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

const (
	maxCauseWidth = 32 // keeps the matrix within 100 columns
	leastOpWidth  = 9
)

// A matrixRow is a provider on those of its devices for which the answer is the same.
type matrixRow struct {
	target  epcompat.Target
	devices []string
	cells   []any
}

func (p printer) printMatrix(path string, reports []*epcompat.Report) {
	p.Printf("%s\n\n", console.Bold(path))
	if repeatsProvider(reports) {
		p.printSideBySide(reports)
		p.printReleases(reports...)
	} else {
		table := &console.Table{Align: "llrrr"}
		table.Header("target", "verdict", "nodes", "MACs", "parts", "evidence", "top cause")
		for _, row := range matrixRows(reports) {
			table.Row(append([]any{row.name()}, row.cells...)...)
		}
		p.Table(table)
		p.printReleases(reports...)
		p.Printf("Name one target for its causes and remedies, as in --ep %s.\n", reports[0].Target)
	}
	p.printUnlistedAlternatives(reports)
	for _, r := range reports {
		p.printDisagreements(r, false)
		p.printMissedGates(r)
	}
}

func matrixRows(reports []*epcompat.Report) []matrixRow {
	var rows []matrixRow
	for _, r := range reports {
		cells := matrixCells(r)
		same := slices.IndexFunc(rows, func(row matrixRow) bool {
			return row.target.EP == r.Target.EP && len(row.target.Then)+len(r.Target.Then) == 0 && slices.Equal(row.cells, cells)
		})
		if same < 0 {
			same, rows = len(rows), append(rows, matrixRow{target: r.Target, cells: cells})
		}
		rows[same].devices = append(rows[same].devices, r.Target.Device)
	}
	return rows
}

// name leaves the devices out if the row has all of the provider's.
func (row matrixRow) name() string {
	t, catalog := row.target, epcompat.Catalog()
	t.Device = strings.Join(row.devices, "/")
	if slices.ContainsFunc(catalog, func(p epcompat.Provider) bool { return p.Name == t.EP && len(p.Devices) == len(row.devices) }) {
		t.Device = ""
	}
	return t.String()
}

func matrixCells(r *epcompat.Report) []any {
	coverage := r.Coverage()
	nodes, macs, partitions := console.Percent(coverage.Nodes), macsWords(coverage), partitionWords(r)
	switch verdict := r.Verdict(); {
	case verdict == epcompat.WillNotLoad:
		nodes, macs = "-", "-"
	case verdict == epcompat.Undecided && coverage.Nodes == 0:
		nodes, macs, partitions = "?", "?", "?"
	}
	return []any{styledVerdict(r), nodes, macs, partitions, r.Evidence, causeLabel(r)}
}

// causeLabel gives "Erf: no builder (+2)": the costliest cause that is not by design and, if there is room,
// how many more there are; or else the first hazard.
func causeLabel(r *epcompat.Report) string {
	causes := slices.DeleteFunc(slices.Clone(r.Causes), func(c epcompat.Cause) bool { return c.ByDesign && !c.Fatal })
	var words string
	switch {
	case len(causes) > 0 && causes[0].Code == reason.Target && strings.Contains(causes[0].Message, " chip"):
		words = "needs other chip"
	case len(causes) > 0:
		words = codeWords(causes[0].Code)
	case len(r.Hazards) > 0:
		causes, words = r.Hazards, "hazard"
	default:
		return ""
	}
	if op := causes[0].Op; op != "" {
		words = console.Shorten(op, max(leastOpWidth, maxCauseWidth-len(words)-len(": "))) + ": " + words
	}
	if more := fmt.Sprintf(" (+%d)", len(causes)-1); len(causes) > 1 && len(words+more) <= maxCauseWidth {
		words += more
	}
	return words
}

// codeWords spells a cause's code so that it reads without its message.
func codeWords(code string) string {
	switch code {
	case reason.NoBuilder, reason.NoKernel:
		return "unsupported"
	case reason.Target:
		return "needs option"
	case reason.ConstantInput:
		return "not constant"
	case reason.DataDependent:
		return "shape varies"
	case reason.InferenceGap, reason.UnknownShape:
		return "no shape"
	case reason.Unknown:
		return "cannot tell"
	}
	return strings.ReplaceAll(code, "-", " ")
}
