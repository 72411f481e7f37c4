package probe

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
)

//go:embed forms.txt
var operatorForms string

//go:embed patterns.txt
var patternForms string

const (
	defaultOpset = 21
	defaultAxes  = 2 // how many axes a star stands for, unless ranks are what is being tried
)

// A form is one use of an operator, or a few joined into a pattern, with the element type left open.
type form struct {
	op    string // the operator, or the name of the pattern
	opset int
	text  string // statements, with no alternatives left
}

// readForms expands every line of a forms file.
func readForms(file string) []form {
	var forms []form
	for line := range strings.Lines(file) {
		words := strings.Fields(strings.ReplaceAll(line, ";", " ; "))
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		name, named := strings.CutSuffix(words[0], ":")
		if named {
			words = words[1:]
		}
		opset := defaultOpset
		if n, err := strconv.Atoi(strings.TrimPrefix(words[0], "@")); err == nil {
			opset, words = n, words[1:]
		}
		for _, choice := range choices(words) {
			if !named {
				name = choice[0]
			}
			forms = append(forms, form{name, opset, strings.ReplaceAll(strings.Join(choice, " "), " ;", ";")})
		}
	}
	return forms
}

// choices returns every way of picking one alternative of each word.
func choices(words []string) [][]string {
	all := [][]string{nil}
	for _, word := range words {
		key := word[:strings.IndexByte(word, '=')+1]
		var next [][]string
		for _, chosen := range all {
			for alternative := range strings.SplitSeq(word[len(key):], "|") {
				next = append(next, append(slices.Clone(chosen), key+alternative))
			}
		}
		all = next
	}
	return all
}

// withAxes writes out each starred number: n times, or 2n times for two stars.
func (f form) withAxes(n int) form {
	var b strings.Builder
	for {
		star := strings.IndexByte(f.text, '*')
		if star < 0 {
			break
		}
		start := strings.LastIndexAny(f.text[:star], "[{,") + 1
		rest := strings.TrimLeft(f.text[star:], "*")
		b.WriteString(f.text[:start])
		b.WriteString(strings.Repeat(f.text[start:star]+",", n*(len(f.text)-star-len(rest))))
		f.text = rest
	}
	f.text = strings.NewReplacer(",,", ",", ",]", "]", ",}", "}", "[,", "[", "{,", "{").Replace(b.String() + f.text)
	f.text = strings.NewReplacer(",]", "]", ",}", "}").Replace(f.text)
	return f
}

// uses reports whether an operand has one of the roles.
func (f form) uses(roles string) bool {
	return slices.ContainsFunc(strings.Fields(f.text), func(word string) bool {
		return len(word) > 1 && word[1] == '[' && strings.Contains(roles, word[:1])
	})
}

// variants returns the form once for each word that change replaces.
func (f form) variants(change func(word string, o operand) (string, bool)) []form {
	var variants []form
	words := strings.Fields(f.text)
	for i, word := range words {
		o, err := parseOperand(word)
		if err != nil {
			continue
		}
		if word, ok := change(word, o); ok {
			variants = append(variants, form{f.op, f.opset, strings.Join(slices.Concat(words[:i], []string{word}, words[i+1:]), " ")})
		}
	}
	return variants
}

// runTimeVariants gives each constant operand at run time in turn.
func (f form) runTimeVariants() []form {
	return f.variants(func(word string, o operand) (string, bool) { return "~" + word, o.constant })
}

// dynamicVariants leaves the first dim of each run-time operand open in turn.
func (f form) dynamicVariants() []form {
	return f.variants(func(word string, o operand) (string, bool) {
		role, dims, _ := strings.Cut(word, "[")
		return role + "[N" + strings.TrimLeft(dims, "0123456789"), !o.constant && len(o.shape) > 0
	})
}
