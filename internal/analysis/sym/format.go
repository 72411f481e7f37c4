package sym

import (
	"strconv"
	"strings"
	"unicode"
)

// String returns e in Python's syntax, with + - * // min, max and broadcast, or "?" if e
// is unknown. A name that is not an identifier is put in parentheses unless it
// is the whole expression.
func (e Expr) String() string {
	if !e.Known() {
		return "?"
	}
	if e.IsInt() {
		return strconv.FormatInt(e.constant, 10)
	}
	if name, ok := e.Name(); ok {
		return name
	}
	return e.unpack().format()
}

func (p poly) format() string {
	if len(p) == 0 {
		return "0"
	}
	var b strings.Builder
	for _, positive := range []bool{true, false} {
		for _, t := range p {
			if (t.coef > 0) == positive {
				t.format(&b)
			}
		}
	}
	return b.String()
}

func (t term) format(b *strings.Builder) {
	leadingMinus := b.Len() == 0 && t.coef < 0
	switch {
	case leadingMinus:
		b.WriteByte('-')
	case t.coef < 0:
		b.WriteString(" - ")
	case b.Len() > 0:
		b.WriteString(" + ")
	}
	var factors []string
	if abs(t.coef) != 1 || len(t.atoms) == 0 {
		factors = append(factors, strconv.FormatInt(abs(t.coef), 10))
	}
	tight := leadingMinus || len(factors)+len(t.atoms) > 1
	for _, h := range t.atoms {
		a := h.Value()
		if (a.kind == kindDiv && tight) || (a.kind == kindName && !isIdentifier(a.text)) {
			factors = append(factors, "("+a.text+")")
		} else {
			factors = append(factors, a.text)
		}
	}
	b.WriteString(strings.Join(factors, " * "))
}

func (a atomData) format() string {
	x, y := a.a.unpack().format(), a.b.unpack().format()
	switch a.kind {
	case kindMin:
		return "min(" + x + ", " + y + ")"
	case kindMax:
		return "max(" + x + ", " + y + ")"
	case kindBroadcast:
		return "broadcast(" + x + ", " + y + ")"
	default:
		return operand(a.a, x) + " // " + operand(a.b, y)
	}
}

func operand(e Expr, text string) string {
	if _, isName := e.Name(); isName || e.IsInt() {
		return text
	}
	if p := e.unpack(); len(p) == 1 && p[0].coef == 1 {
		if a, ok := p[0].lone(); ok && a.kind != kindDiv {
			return text
		}
	}
	return "(" + text + ")"
}

func isIdentifier(s string) bool {
	for i, r := range s {
		if !isNameRune(r) || (i == 0 && unicode.IsDigit(r)) {
			return false
		}
	}
	return s != ""
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
