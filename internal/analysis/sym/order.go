package sym

import (
	"slices"
	"unique"
)

// proofSteps bounds the search for a proof that an expression is not negative.
const proofSteps = 48

// NonNegative reports whether e is provably zero or more.
func (e Expr) NonNegative() bool {
	if !e.Known() || e.IsInt() {
		return e.Known() && e.constant >= 0
	}
	return e.plainlyNonNegative() || e.unpack().nonNegative()
}

// plainlyNonNegative is true of a sum of products in which nothing can be negative, as most sizes are. It needs no unpacking.
func (e Expr) plainlyNonNegative() bool {
	for h := e.terms; h != noTerms; h = h.Value().next {
		for f := h.Value().factors; f != (unique.Handle[factorList]{}); f = f.Value().next {
			if h.Value().coef < 0 || !f.Value().atom.Value().nonNegative {
				return false
			}
		}
	}
	return e.constant >= 0
}

// LessEqual reports whether a <= b is provable.
func LessEqual(a, b Expr) bool {
	if !a.Known() || !b.Known() {
		return false
	}
	if a.terms == b.terms {
		return a.constant <= b.constant
	}
	return b.unpack().minus(a.unpack()).nonNegative()
}

// Less reports whether a < b is provable.
func Less(a, b Expr) bool {
	if a.Known() && b.Known() && a.terms == b.terms {
		return a.constant < b.constant
	}
	return LessEqual(Add(a, Int(1)), b)
}

// Differ reports whether a and b provably have different values.
func Differ(a, b Expr) bool { return Less(a, b) || Less(b, a) }

// Min returns the smaller of a and b.
func Min(a, b Expr) Expr { return extreme(kindMin, a, b) }

// Max returns the larger of a and b.
func Max(a, b Expr) Expr { return extreme(kindMax, a, b) }

// Broadcast returns the length to which two lengths broadcast, if they do. That
// is their maximum, except that 0 with 1 gives 0.
func Broadcast(a, b Expr) Expr {
	one := Int(1)
	switch {
	case !a.Known() || !b.Known():
		return Expr{}
	case b.Is(1) || a.absorbs(b) || a.IsInt() && !a.Is(1):
		return a
	case a.Is(1) || b.absorbs(a) || b.IsInt():
		return b
	case LessEqual(Min(a, one), b) && LessEqual(Min(b, one), a): // neither is 0 without the other
		return Max(a, b)
	case b.String() < a.String():
		a, b = b, a
	}
	return compound(kindBroadcast, a, b)
}

// absorbs reports whether e is other, or has been broadcast with it already.
func (e Expr) absorbs(other Expr) bool {
	if e == other {
		return true
	} else if p := e.unpack(); len(p) == 1 && p[0].coef == 1 {
		a, ok := p[0].lone()
		return ok && a.kind == kindBroadcast && (a.a.absorbs(other) || a.b.absorbs(other))
	}
	return false
}

func extreme(k kind, a, b Expr) Expr {
	if !a.Known() || !b.Known() {
		return Expr{}
	}
	if LessEqual(b, a) {
		a, b = b, a
	} else if !LessEqual(a, b) {
		return undecidedExtreme(k, a, b)
	}
	if k == kindMin {
		return a
	}
	return b
}

// undecidedExtreme moves what a and b share out of the atom, so that
// max(x+1, y+1) and max(x, y)+1 are one expression.
func undecidedExtreme(k kind, a, b Expr) Expr {
	difference := a.unpack().minus(b.unpack())
	if !difference.usable() {
		return Expr{}
	}
	var onlyA, onlyB poly
	for _, t := range difference {
		if t.coef > 0 {
			onlyA = append(onlyA, t)
		} else {
			onlyB = append(onlyB, term{-t.coef, t.atoms})
		}
	}
	shared := a.unpack().minus(onlyA)
	if difference[0].coef < 0 {
		onlyA, onlyB = onlyB, onlyA
	}
	return Add(shared.pack(), compound(k, onlyA.pack(), onlyB.pack()))
}

// shortenExtremes uses min(a, b) + max(a, b) = a + b where that shortens p.
func (p poly) shortenExtremes() poly {
	for i, t := range p {
		a, ok := t.lone()
		if !ok || (a.kind != kindMin && a.kind != kindMax) {
			continue
		}
		rest := p.without(i).plus(a.a.unpack().plus(a.b.unpack()).scaled(t.coef))
		cancels := slices.ContainsFunc(rest, func(u term) bool {
			b, ok := u.lone()
			return ok && u.coef == t.coef && b.kind == kindMin+kindMax-a.kind && b.a == a.a && b.b == a.b
		})
		if len(rest)+1 >= len(p) && !cancels {
			continue
		}
		if opposite := compound(kindMin+kindMax-a.kind, a.a, a.b); opposite.Known() {
			return rest.minus(opposite.unpack().scaled(t.coef))
		}
	}
	return p
}

func (p poly) nonNegative() bool {
	steps := proofSteps
	return p.prove(&steps)
}

// prove shows p >= 0 by replacing its largest atom with bounds, again and
// again, until every term is plainly non-negative.
func (p poly) prove(steps *int) bool {
	if *steps--; *steps < 0 || !p.usable() {
		return false
	}
	if !slices.ContainsFunc(p, func(t term) bool { return !allNonNegative(t.atoms) }) && p.covered(isPositive) {
		return true
	}
	i, j := p.largestOpenAtom()
	if i < 0 {
		return false
	}
	a, rest := p[i].atoms[j].Value(), p.without(i)
	cofactor := poly{{p[i].coef, slices.Concat(p[i].atoms[:j], p[i].atoms[j+1:])}}
	with := func(bound poly) poly { return rest.plus(cofactor.times(bound)) }
	if a.kind == kindDiv {
		// d*(x//d) lies between x-(d-1) and x, and an integer above -1 is at least 0.
		d, bound := a.b.constant, a.a.unpack()
		if p[i].coef > 0 {
			bound = bound.plus(constant(1 - d))
		}
		return rest.scaled(d).plus(cofactor.times(bound)).plus(constant(d - 1)).prove(steps)
	}
	if (a.kind == kindMax) == (p[i].coef > 0) {
		return with(a.a.unpack()).prove(steps) || with(a.b.unpack()).prove(steps)
	}
	return with(a.a.unpack()).prove(steps) && with(a.b.unpack()).prove(steps)
}

func allNonNegative(atoms []atom) bool {
	return !slices.ContainsFunc(atoms, func(a atom) bool { return !a.Value().nonNegative })
}

// largestOpenAtom returns the term and factor that prove should replace next,
// or -1. Case splits go first: a choice made after a split can differ by case.
func (p poly) largestOpenAtom() (termIndex, atomIndex int) {
	termIndex, best := -1, 0
	for i, t := range p {
		for j, h := range t.atoms {
			a := h.Value()
			if a.kind == kindName || a.kind == kindBroadcast || (a.kind == kindDiv && !a.b.IsInt()) {
				continue
			}
			rank := a.size
			if a.kind != kindDiv && (a.kind == kindMin) == (t.coef > 0) {
				rank += maxSize
			}
			if rank > best && allNonNegative(t.atoms[:j]) && allNonNegative(t.atoms[j+1:]) {
				termIndex, atomIndex, best = i, j, rank
			}
		}
	}
	return termIndex, atomIndex
}

func isPositive(a atom) bool { return a.Value().positive }

// covered reports whether each negative term of p, whose atoms are not negative,
// is outweighed by multiples of it, as x*y outweighs x if y is at least 1.
func (p poly) covered(atLeastOne func(atom) bool) bool {
	if !slices.ContainsFunc(p, func(t term) bool { return t.coef < 0 }) {
		return true
	}
	p = slices.Clone(p)
	for i := range p {
		for j := i - 1; j >= 0 && p[i].coef < 0; j-- {
			if p[j].coef <= 0 {
				continue
			}
			factor, divides := removeAtoms(p[j].atoms, p[i].atoms)
			if divides && !slices.ContainsFunc(factor, func(a atom) bool { return !atLeastOne(a) }) {
				paid := min(p[j].coef, -p[i].coef)
				p[i].coef, p[j].coef = p[i].coef+paid, p[j].coef-paid
			}
		}
		if p[i].coef < 0 {
			return false
		}
	}
	return true
}
