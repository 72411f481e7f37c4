package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// arithmetic broadcasts the inputs and computes the elements of a small result.
func arithmetic(c *Call) {
	broadcast(c)
	if !c.tracks(0) || c.Node.Opset() < 7 {
		return
	}
	result, ok := c.spread(0)
	for i := 1; ok && i < len(c.In); i++ {
		var next numbers
		if next, ok = c.spread(i); ok {
			result, ok = c.combine(result, next)
		}
	}
	if ok {
		c.setNumbers(0, result)
	}
}

func (c *Call) combine(a, b numbers) (numbers, bool) {
	out := numbers{values: make([]sym.Expr, len(a.values)), denominator: 1}
	op, isReal := c.Node.Op(), isRealType(c.in(0).Elem)
	switch {
	case isReal && op == "Div":
		return divideReals(a, b)
	case op == "Mul":
		out.denominator = a.denominator * b.denominator
	case op == "Pow" && a.denominator*b.denominator != 1:
		return out, false
	default:
		common := commonDenominator(a.denominator, b.denominator)
		a.values, b.values = a.over(common), b.over(common)
		if c.Out[0].Elem != tensorvalue.Bool {
			out.denominator = common
		}
	}
	for i := range out.values {
		x, y := operand{a.values[i], a.nonNegative(i)}, operand{b.values[i], b.nonNegative(i)}
		e := c.apply(op, x, y)
		out.values[i] = e
		out.signed = out.signed || (e.Known() && !e.IsInt() && (op == "Sub" || !x.nonNegative || !y.nonNegative))
	}
	return out, out.denominator <= maxDenominator
}

func commonDenominator(a, b int64) int64 {
	if max(a, b)%min(a, b) == 0 {
		return max(a, b)
	}
	return a * b
}

type operand struct {
	sym.Expr
	nonNegative bool
}

func (c *Call) apply(op string, a, b operand) sym.Expr {
	switch op {
	case "Add", "Sum":
		return sym.Add(a.Expr, b.Expr)
	case "Sub":
		return sym.Sub(a.Expr, b.Expr)
	case "Mul":
		return sym.Mul(a.Expr, b.Expr)
	case "Div":
		return truncatedDiv(a, b)
	case "Mod":
		if ops.Int(c.Node, "fmod") != 0 {
			return sym.Sub(a.Expr, sym.Mul(b.Expr, truncatedDiv(a, b)))
		}
		return sym.Mod(a.Expr, b.Expr)
	case "Pow":
		if n, ok := b.Int(); ok && n >= 0 && n <= 4 && !a.IsInt() {
			return sym.Product(slices.Repeat([]sym.Expr{a.Expr}, int(n))...)
		}
		return sym.Expr{}
	case "Min":
		return choose(less(a, b), a.Expr, b.Expr, sym.Min)
	case "Max":
		return choose(less(a, b), b.Expr, a.Expr, sym.Max)
	}
	return compare(op, a, b)
}

// choose returns yes or no as the condition says, or else undecided(yes, no).
func choose(condition, yes, no sym.Expr, undecided func(a, b sym.Expr) sym.Expr) sym.Expr {
	switch {
	case condition.Is(1) || yes == no:
		return yes
	case condition.Is(0):
		return no
	}
	return undecided(yes, no)
}

// truncatedDiv rounds toward zero, as Div does on integers.
func truncatedDiv(a, b operand) sym.Expr {
	switch {
	case b.nonNegative && a.nonNegative:
		return sym.FloorDiv(a.Expr, b.Expr)
	case b.nonNegative:
		if q := sym.FloorDiv(a.Expr, b.Expr); sym.Mul(q, b.Expr) == a.Expr {
			return q
		}
		return sym.Sub(sym.FloorDiv(sym.Max(a.Expr, zero), b.Expr), sym.FloorDiv(sym.Max(sym.Neg(a.Expr), zero), b.Expr))
	case sym.Neg(b.Expr).NonNegative():
		return sym.Neg(truncatedDiv(a, operand{sym.Neg(b.Expr), true}))
	}
	return sym.Expr{}
}

// divideReals handles divisors that are one positive constant, or that divide exactly.
func divideReals(a, b numbers) (numbers, bool) {
	out := numbers{a.over(a.denominator * b.denominator), a.denominator, a.signed || b.signed}
	if len(b.values) == 0 {
		return out, false
	}
	divisor, ok := b.values[0].Int()
	if ok && divisor > 0 && !slices.ContainsFunc(b.values, func(e sym.Expr) bool { return !e.Is(divisor) }) {
		out.denominator *= min(divisor, maxDenominator+1)
		return out, out.denominator <= maxDenominator
	}
	out.values = slices.Clone(out.values)
	for i, e := range out.values {
		if out.values[i] = sym.FloorDiv(e, b.values[i]); sym.Mul(out.values[i], b.values[i]) != e {
			out.values[i] = sym.Expr{}
		}
		out.signed = out.signed || !b.nonNegative(i)
	}
	return out, true
}

// compare returns 1, 0 or unknown for a comparison or a logical operator.
func compare(op string, a, b operand) sym.Expr {
	switch op {
	case "Less":
		return less(a, b)
	case "Greater":
		return less(b, a)
	case "LessOrEqual":
		return not(less(b, a))
	case "GreaterOrEqual":
		return not(less(a, b))
	case "Equal":
		return equal(a, b)
	case "Xor":
		return not(equal(a, b))
	case "And":
		return and(a.Expr, b.Expr)
	case "Or":
		return not(and(not(a.Expr), not(b.Expr)))
	}
	return sym.Expr{}
}

func less(a, b operand) sym.Expr {
	switch {
	case sym.Less(a.Expr, b.Expr) || (b.nonNegative && sym.Less(a.Expr, zero)):
		return one
	case sym.LessEqual(b.Expr, a.Expr) || (a.nonNegative && sym.LessEqual(b.Expr, zero)):
		return zero
	}
	return sym.Expr{}
}

func equal(a, b operand) sym.Expr { return and(not(less(a, b)), not(less(b, a))) }

func not(e sym.Expr) sym.Expr { return sym.Sub(one, e) }

func and(a, b sym.Expr) sym.Expr {
	if a.Is(0) || b.Is(0) {
		return zero
	}
	return sym.Mul(a, b)
}

func where(c *Call) {
	broadcast(c)
	if !c.tracks(0) {
		return
	}
	condition, conditionOK := c.spread(0)
	yes, yesOK := c.spread(1)
	no, noOK := c.spread(2)
	if !conditionOK || !yesOK || !noOK {
		return
	}
	common := commonDenominator(yes.denominator, no.denominator)
	out := numbers{slices.Clone(yes.over(common)), common, yes.signed || no.signed}
	for i, e := range no.over(common) {
		out.values[i] = choose(condition.values[i], out.values[i], e, func(_, _ sym.Expr) sym.Expr { return sym.Expr{} })
	}
	c.setNumbers(0, out)
}

// unaryArithmetic keeps the shape and computes the elements of a small result.
func unaryArithmetic(c *Call) {
	sameShape(c)
	if !c.tracks(0) {
		return
	}
	n, ok := c.in(0).numbers()
	if !ok {
		return
	}
	denominator := sym.Int(n.denominator)
	out := numbers{slices.Clone(n.values), n.denominator, n.signed}
	for i, e := range n.values {
		switch c.Node.Op() {
		case "Neg":
			out.values[i], out.signed = sym.Neg(e), true
		case "Not":
			out.values[i] = not(e)
		case "Floor":
			out.values[i], out.denominator = sym.FloorDiv(e, denominator), 1
		case "Ceil":
			out.values[i], out.denominator = sym.CeilDiv(e, denominator), 1
		case "Abs":
			if !n.nonNegative(i) {
				out.values[i] = sym.Max(e, sym.Neg(e))
			}
		case "Relu":
			if !n.nonNegative(i) {
				out.values[i] = sym.Max(e, zero)
			}
		}
	}
	c.setNumbers(0, out)
}

func clip(c *Call) {
	sameShape(c)
	if !c.tracks(0) || c.Node.Opset() < 11 {
		return
	}
	out, ok := c.in(0).numbers()
	for i, limit := range []func(a, b sym.Expr) sym.Expr{sym.Max, sym.Min} {
		if !ok || !c.has(i+1) {
			continue
		}
		bound, known := c.in(i + 1).numbers()
		if ok = known && len(bound.values) == 1 && bound.denominator == 1; ok {
			scaled := bound.over(out.denominator)[0]
			out.values, out.signed = lists.Map(out.values, func(e sym.Expr) sym.Expr { return limit(e, scaled) }), true
		}
	}
	if ok {
		c.setNumbers(0, out)
	}
}

func castElements(c *Call) {
	if !c.tracks(0) {
		return
	}
	n, ok := c.in(0).numbers()
	if !ok {
		return
	}
	if to := c.Out[0].Elem; to == tensorvalue.Bool || (isIndexType(to) && n.denominator != 1) {
		values := make([]sym.Expr, len(n.values))
		for i, e := range n.values {
			if x := (operand{e, n.nonNegative(i)}); to == tensorvalue.Bool {
				values[i] = not(equal(x, operand{zero, true}))
			} else {
				values[i] = truncatedDiv(x, operand{sym.Int(n.denominator), true})
			}
		}
		n.values, n.denominator = values, 1
	}
	c.setNumbers(0, n)
}
