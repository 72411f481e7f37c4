package ops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
)

// An Einsum has a label for each axis of the operands and of the result. A
// label is a letter of the equation, or for the axes under an ellipsis a
// negative number, with -1 for the last.
type Einsum struct {
	Operands [][]rune
	Result   []rune
}

// ErrEinsumRank marks a well-formed equation that is for operands of other ranks.
var ErrEinsumRank = errors.New("does not fit")

// EinsumOf reads n's equation, given the rank of each input. A rank of -1 fits no equation.
func EinsumOf(n *graph.Node, rankOf func(input int) int) (Einsum, error) {
	equation := strings.ReplaceAll(String(n, "equation"), " ", "")
	left, right, explicit := strings.Cut(equation, "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(n.Inputs()) {
		return Einsum{}, fmt.Errorf("equation %q has %d operands, but the node has %d inputs", equation, len(terms), len(n.Inputs()))
	}
	for _, term := range append(terms, right) {
		if strings.ContainsFunc(strings.Replace(term, "...", "", 1), func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' }) {
			return Einsum{}, fmt.Errorf("%q in the equation may hold only letters and one ellipsis", term)
		}
	}
	var e Einsum
	uses, widest := map[rune]int{}, 0
	for i, term := range terms {
		hidden := max(rankOf(i)-len(term)+len("..."), 0)
		labels := einsumLabels(term, hidden)
		if len(labels) != rankOf(i) {
			return Einsum{}, fmt.Errorf("%q in the equation %w an input of rank %d", term, ErrEinsumRank, rankOf(i))
		}
		for _, label := range labels {
			uses[label]++
			widest = max(widest, int(-label))
		}
		e.Operands = append(e.Operands, labels)
	}
	if !explicit {
		right = "..."
		for letter := 'A'; letter <= 'z'; letter++ {
			if uses[letter] == 1 {
				right += string(letter)
			}
		}
	}
	e.Result = einsumLabels(right, widest)
	for i, label := range e.Result {
		if uses[label] == 0 || slices.Contains(e.Result[:i], label) {
			return Einsum{}, fmt.Errorf("equation %q has a label in its result that is repeated, or that no operand has", equation)
		}
	}
	return e, nil
}

func einsumLabels(term string, hidden int) []rune {
	before, after, open := strings.Cut(term, "...")
	labels := []rune(before)
	for axis := -hidden; open && axis < 0; axis++ {
		labels = append(labels, rune(axis))
	}
	return append(labels, []rune(after)...)
}
