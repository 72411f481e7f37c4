package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/internal/console"
)

// diffed is the JSON document of diff.
type diffed struct {
	header
	Other         string        `json:"other"`
	Equal         bool          `json:"equal"` // with --run, of the results
	Changes       []diff.Change `json:"changes"`
	UnreadWeights int           `json:"unread_weights"`
	Run           *compared     `json:"run,omitempty"`
	Output        *written      `json:"output,omitempty"`
}

func (a *app) printDiffed(doc diffed, all bool) {
	switch {
	case len(doc.Changes) > 0:
		a.printChanges(doc.Changes, all)
	case doc.UnreadWeights > 0:
		a.out.Printf("%s, as far as they could be read.\n", console.Good("The models are equal"))
	default:
		a.out.Printf("%s.\n", console.Good("The models are equal"))
	}
	if doc.Run != nil {
		a.out.Printf("\n")
		a.printCompared(doc.Run)
	}
	if doc.Output != nil {
		a.printWritten(*doc.Output)
	}
}

func (a *app) printChanges(changes []diff.Change, all bool) {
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
	a.out.Printf("%s: %s.\n\n", console.Bold(console.Count(len(changes), "change")), strings.Join(tally, ", "))
	shown, hidden := map[diff.Kind]int{}, 0
	for _, c := range changes {
		if shown[c.Kind]++; shown[c.Kind] > shownOfEach && !all {
			hidden++
			continue
		}
		a.out.Paragraph(fmt.Sprintf("  %-*s  ", width, c.Kind), c.Where+": "+c.Message)
	}
	if hidden > 0 {
		a.out.Printf("\n%s more; --all lists them.\n", console.Number(hidden))
	}
}
