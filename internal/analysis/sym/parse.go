package sym

import (
	"fmt"
	"strconv"
	"strings"
)

const maxNesting = 64

// Parse reads an expression of integers, names, + - * // %, parentheses, min,
// max and broadcast. It reads back what [Expr.String] prints.
func Parse(text string) (Expr, error) {
	p := parser{rest: text}
	e := p.sum()
	if strings.TrimSpace(p.rest) != "" {
		p.expected("an operator")
	}
	switch {
	case p.err != nil:
		return Expr{}, fmt.Errorf("expression %q: %w", text, p.err)
	case !e.Known():
		return Expr{}, fmt.Errorf("expression %q divides by zero or is too large", text)
	}
	return e, nil
}

type parser struct {
	rest  string
	depth int
	err   error
}

// expected records the first fault and ends the input.
func (p *parser) expected(what string) {
	if p.err == nil {
		p.err = fmt.Errorf("expected %s at %q", what, p.rest)
	}
	p.rest = ""
}

func (p *parser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \t"), token)
	return found
}

func (p *parser) require(token string) {
	if !p.accept(token) {
		p.expected(strconv.Quote(token))
	}
}

func (p *parser) sum() Expr {
	for e := p.product(); ; {
		switch {
		case p.accept("+"):
			e = Add(e, p.product())
		case p.accept("-"):
			e = Sub(e, p.product())
		default:
			return e
		}
	}
}

func (p *parser) product() Expr {
	for e := p.factor(); ; {
		switch {
		case p.accept("*"):
			e = Mul(e, p.factor())
		case p.accept("//"):
			e = FloorDiv(e, p.factor())
		case p.accept("%"):
			e = Mod(e, p.factor())
		default:
			return e
		}
	}
}

func (p *parser) factor() Expr {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		p.expected("less nesting")
		return Expr{}
	case p.accept("-"):
		return Neg(p.factor())
	case p.accept("("):
		e := p.sum()
		p.require(")")
		return e
	case p.accept("min("):
		return p.arguments(Min)
	case p.accept("max("):
		return p.arguments(Max)
	case p.accept("broadcast("):
		return p.arguments(Broadcast)
	}
	return p.word()
}

func (p *parser) arguments(combine func(a, b Expr) Expr) Expr {
	e := p.sum()
	for p.accept(",") {
		e = combine(e, p.sum())
	}
	p.require(")")
	return e
}

func (p *parser) word() Expr {
	rest := strings.TrimLeftFunc(p.rest, isNameRune)
	word := p.rest[:len(p.rest)-len(rest)]
	if isIdentifier(word) {
		p.rest = rest
		return Name(word)
	}
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		p.expected("a number or a name")
		return Expr{}
	}
	p.rest = rest
	return Int(n)
}
