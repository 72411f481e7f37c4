package query

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/onnxtool/onnxtool/graph"
)

// vagueWords say that a size is open, and not which size it is.
var vagueWords = strings.Fields(`none null nil nan na undef undefined unk unknown unspecified unset unbounded
	dyn dynamic any free open var variable varies flexible auto sym symbolic dim dims dimension axis axes`)

// IsPlaceholder reports whether the name of a dim says only that its size is not
// fixed, as "None", "-1", "?" and "" do. Exporters write one such name for all
// open dims, so two dims that share it need not be equal. Any other name
// promises equality, as ONNX specifies, and so does a numbered one like "unk__7".
func IsPlaceholder(name string) bool {
	if size, err := strconv.Atoi(name); err == nil {
		return size <= 0
	}
	if strings.Contains(name, "?") || !strings.ContainsFunc(name, unicode.IsLetter) || strings.EqualFold(name, "n/a") {
		return true
	}
	for operand := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("+-*/%,()<>[]", r) }) {
		if isVague(operand) { // so is "None + 1"
			return true
		}
	}
	return false
}

func isVague(name string) bool {
	vague := false
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' || r == '.' || r == ' ' }) {
		if isAmong(word, vagueWords) || strings.EqualFold(word, "DynamicDimension") {
			vague = true
		} else if !isAmong(word, []string{"size", "shape", "len", "length"}) {
			return false
		}
	}
	return vague
}

func isAmong(word string, list []string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return len(word) == len(other) && strings.EqualFold(word, other) })
}

// DimName returns the name of d if that promises a size which other dims of the name share, or else "".
func DimName(d graph.Dim) string {
	if d.Name() == "" || IsPlaceholder(d.Name()) {
		return ""
	}
	return d.Name()
}

// IsNameless reports whether d is neither a number nor a name that promises a size.
func IsNameless(d graph.Dim) bool {
	_, fixed := d.Size()
	return !fixed && DimName(d) == ""
}
