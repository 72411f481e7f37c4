package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Diff lists the changes from one model to another, after their tally.
func Diff(w io.Writer, o Options, result *diff.Result) error {
	return write(w, func(p printer) {
		switch {
		case !result.Equal():
			p.printChanges(result.Changes, o.All)
		case result.UnreadWeights > 0:
			p.Printf("%s, as far as they could be read.\n", console.Good("The models are equal"))
		default:
			p.Printf("%s.\n", console.Good("The models are equal"))
		}
	})
}

func (p printer) printChanges(changes []diff.Change, all bool) {
	const shownOfEach = 10
	var kinds []diff.Kind
	counts, width := map[diff.Kind]int{}, 0
	for _, c := range changes {
		if counts[c.Kind]++; counts[c.Kind] == 1 {
			kinds, width = append(kinds, c.Kind), max(width, len(c.Kind))
		}
	}
	slices.SortStableFunc(kinds, func(x, y diff.Kind) int { return cmp.Compare(counts[y], counts[x]) })
	var tally []string
	for _, kind := range kinds {
		tally = append(tally, fmt.Sprintf("%s %s", console.Number(counts[kind]), kind))
	}
	p.Printf("%s: %s.\n\n", console.Bold(console.Count(len(changes), "change")), strings.Join(tally, ", "))
	shown, hidden := map[diff.Kind]int{}, 0
	for _, c := range changes {
		if shown[c.Kind]++; shown[c.Kind] > shownOfEach && !all {
			hidden++
			continue
		}
		p.Paragraph(fmt.Sprintf("  %-*s  ", width, c.Kind), c.Where+": "+c.Message)
	}
	if hidden > 0 {
		p.Printf("\n%s more; --all lists them.\n", console.Number(hidden))
	}
}
