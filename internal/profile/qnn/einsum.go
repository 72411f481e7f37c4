package qnn

import (
	"strings"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// spelling renames an equation's letters to a, b, c and so on in the order of their first use.
func spelling(equation string) string {
	letters := map[rune]rune{}
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return -1
		case strings.ContainsRune(",->.", r):
			return r
		case letters[r] == 0:
			letters[r] = 'a' + rune(len(letters))
		}
		return letters[r]
	}, equation)
}

func einsum(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	equation := ops.String(u.Node, "equation")
	switch spelling(equation) {
	case "ab,bc->ac", "abc,acd->abd", "abcd,abde->abce", "abcde,abcef->abcdf", // plain
		"ab,cb->ac", "abc,adc->abd", "abcd,abed->abce", "abcde,abcfe->abcdf", // the second is transposed
		"abcd,aecb->aecd",                  // channels first
		"abcd,bed->abce", "abc,acde->abde": // broadcast
		return nil
	case "abcd,ced->abce": // a product and a sum
		if !u.Quantized() {
			return nil
		}
	}
	return reason.New(reason.Attribute, nil, "equation is %q, which is not a plain matrix product", equation)
}
