package sym

import "slices"

// FloorDiv returns a // b, rounded toward minus infinity. It is unknown if b is
// the integer 0; a symbolic divisor is taken not to be zero.
func FloorDiv(a, b Expr) Expr {
	switch {
	case !a.Known() || !b.Known() || b.Is(0) || a.constant == overflow || b.constant == overflow:
		return Expr{}
	case b.Is(1):
		return a
	case a.IsInt() && b.IsInt():
		return Int(floorDiv(a.constant, b.constant))
	}
	num, den := a.unpack(), b.unpack()
	if den[0].coef < 0 {
		num, den = num.scaled(-1), den.scaled(-1)
	}
	if b.IsInt() {
		return num.floorDiv(den[0].coef)
	}
	return divideBySymbols(num, den)
}

// CeilDiv returns a / b, rounded toward plus infinity.
func CeilDiv(a, b Expr) Expr { return Neg(FloorDiv(Neg(a), b)) }

// Mod returns a % b with the sign of b. It is held as a - b*(a//b), which lets
// a size that is padded to a multiple of b simplify to that multiple.
func Mod(a, b Expr) Expr { return Sub(a, Mul(b, FloorDiv(a, b))) }

func floorDiv(a, b int64) int64 {
	q := a / b
	if a%b != 0 && (a < 0) != (b < 0) {
		q--
	}
	return q
}

// floorDiv divides by d > 0. What remains under the division has coefficients
// smaller than d, a positive first one, and no factor in common with d.
func (p poly) floorDiv(d int64) Expr {
	if !p.usable() || d == overflow {
		return Expr{}
	}
	var whole, rest poly
	for _, t := range p {
		q, r := t.coef/d, t.coef%d
		if len(t.atoms) == 0 && r < 0 {
			q, r = q-1, r+d
		}
		if r != 0 && len(t.atoms) > 0 {
			q, r = 0, t.coef // 3*x//2 reads better than x + x//2
		}
		whole, rest = append(whole, term{q, t.atoms}), append(rest, term{r, t.atoms})
	}
	return Add(whole.normal().pack(), rest.normal().properFloorDiv(d))
}

func (p poly) properFloorDiv(d int64) Expr {
	if len(p) == 0 || len(p[0].atoms) == 0 {
		return Int(0)
	}
	if p[0].coef < 0 {
		return Neg(p.scaled(-1).plus(constant(d - 1)).floorDiv(d))
	}
	common := d
	for _, t := range p {
		if len(t.atoms) > 0 {
			common = gcd(common, t.coef)
		}
	}
	if common > 1 {
		for i := range p {
			p[i].coef /= common
		}
		return p.normal().floorDiv(d / common)
	}
	for i, t := range p {
		// (x//k + y)//d is (x + k*y)//(k*d).
		if a, ok := t.lone(); ok && t.coef == 1 && a.kind == kindDiv && a.b.IsInt() {
			k := a.b.constant
			return a.a.unpack().plus(p.without(i).scaled(k)).floorDiv(mulCoef(k, d))
		}
	}
	return compound(kindDiv, p.pack(), Int(d))
}

// shortenHalves uses x - x//2 = (x+1)//2, where x may be a quotient itself, if that shortens p.
func (p poly) shortenHalves() poly {
	for i, t := range p {
		a, ok := t.lone()
		if !ok || t.coef > 0 || a.kind != kindDiv || !a.b.IsInt() || a.b.constant%2 != 0 {
			continue
		}
		half := Int(a.b.constant / 2)
		whole := FloorDiv(a.a, half)
		rest := p.without(i).plus(whole.unpack().scaled(t.coef))
		if !whole.Known() || len(rest)+1 >= len(p) {
			continue
		}
		if upper := FloorDiv(Add(a.a, half), a.b); upper.Known() {
			return rest.minus(upper.unpack().scaled(t.coef))
		}
	}
	return p
}

func divideBySymbols(num, den poly) Expr {
	content := int64(0)
	for _, t := range den {
		content = gcd(content, t.coef)
	}
	primitive := slices.Clone(den)
	for i := range primitive {
		primitive[i].coef /= content
	}
	if quotient, ok := num.divideExactly(primitive); ok {
		return quotient.floorDiv(content)
	}
	factor := poly{commonFactor(slices.Concat(num, den))}
	num, numOK := num.divideExactly(factor)
	den, denOK := den.divideExactly(factor)
	if !numOK || !denOK {
		return Expr{}
	}
	return compound(kindDiv, num.pack(), den.pack())
}

// divideExactly is long division that must leave no remainder.
func (p poly) divideExactly(den poly) (poly, bool) {
	var quotient poly
	for len(p) > 0 {
		atoms, ok := removeAtoms(p[0].atoms, den[0].atoms)
		if !ok || !p.usable() || p[0].coef%den[0].coef != 0 || len(quotient) > maxSize {
			return nil, false
		}
		step := term{p[0].coef / den[0].coef, atoms}
		quotient = append(quotient, step)
		p = p.minus(den.times(poly{step}))
	}
	return quotient, true
}

// commonFactor returns the largest term that divides all of terms.
func commonFactor(terms []term) term {
	var factor term
	for _, t := range terms {
		factor.coef = gcd(factor.coef, t.coef)
	}
	for _, a := range terms[0].atoms {
		larger := append(slices.Clone(factor.atoms), a)
		if !slices.ContainsFunc(terms, func(t term) bool {
			_, ok := removeAtoms(t.atoms, larger)
			return !ok
		}) {
			factor.atoms = larger
		}
	}
	return factor
}

// compound returns the atom of the given kind over a and b.
func compound(k kind, a, b Expr) Expr {
	if !a.Known() || !b.Known() {
		return Expr{}
	}
	data := atomData{kind: k, a: a, b: b, size: 1 + a.unpack().size() + b.unpack().size()}
	if k == kindMax {
		data.nonNegative = a.NonNegative() || b.NonNegative()
	} else {
		data.nonNegative = k == kindBroadcast || a.NonNegative() && b.NonNegative()
	}
	data.text = data.format()
	return fromAtom(data)
}
