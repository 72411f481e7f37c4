// Package suggest helps with misspelt names.
package suggest

import (
	"fmt"
	"strings"
)

// maxListed is the greatest number of names that is still worth listing.
const maxListed = 40

// Nearest returns the valid name that name most likely means, or "". Case is ignored.
func Nearest(name string, valid []string) string {
	name = strings.ToLower(name)
	limit := min(len(name)/3+1, 3)
	best, least := "", 2*limit+1
	for _, candidate := range valid {
		if max(len(name)-len(candidate), len(candidate)-len(name)) > limit {
			continue
		}
		lower := strings.ToLower(candidate)
		cost := 2 * distance(name, lower)
		if strings.HasPrefix(lower, name) {
			cost-- // of two names equally far, the unfinished one
		}
		if cost < least {
			best, least = candidate, cost
		}
	}
	return best
}

// Unknown says that name is no valid kind of thing, with the nearest name and the valid ones.
func Unknown(kind, name string, valid []string) string {
	message := fmt.Sprintf("unknown %s %q", kind, name)
	if nearest := Nearest(name, valid); nearest != "" {
		message += fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	if len(valid) > 0 {
		message += "; use one of: " + strings.Join(valid[:min(len(valid), maxListed)], ", ")
	}
	if len(valid) > maxListed {
		message += fmt.Sprintf(" and %d more", len(valid)-maxListed)
	}
	return message
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
