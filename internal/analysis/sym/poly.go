package sym

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unique"
)

// maxSize bounds the terms and atoms of an expression, nested ones included,
// so that a long chain of operations stays linear in time.
const maxSize = 256

// A poly is the working form of an expression. In normal form its terms have
// distinct products and non-zero coefficients, and the leading term is first.
type poly []term

// A term is a coefficient times a sorted product. With no atoms it is the
// constant. A coefficient of overflow spoils the whole polynomial.
type term struct {
	coef  int64
	atoms []atom
}

// overflow doubles as the one coefficient that cannot be negated.
const overflow = math.MinInt64

func addCoef(a, b int64) int64 {
	sum := a + b
	if a == overflow || b == overflow || (sum > a) != (b > 0) {
		return overflow
	}
	return sum
}

func mulCoef(a, b int64) int64 {
	if a == overflow || b == overflow {
		return overflow
	}
	hi, lo := bits.Mul64(uint64(abs(a)), uint64(abs(b)))
	if hi != 0 || lo > math.MaxInt64 {
		return overflow
	}
	return a * b
}

func abs(n int64) int64 { return max(n, -n) }

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return abs(a)
}

func compareAtoms(a, b atom) int {
	if a == b {
		return 0
	}
	x, y := a.Value(), b.Value()
	return cmp.Or(cmp.Compare(x.kind, y.kind), strings.Compare(x.text, y.text))
}

// compareTerms is the graded lexicographic order, which multiplication keeps.
// Long division relies on that.
func compareTerms(a, b term) int {
	if len(a.atoms) != len(b.atoms) {
		return len(b.atoms) - len(a.atoms)
	}
	return slices.CompareFunc(a.atoms, b.atoms, compareAtoms)
}

func (e Expr) unpack() poly {
	if !e.Known() || e.Is(0) {
		return poly{}
	}
	count, factors := 1, 0
	for h := e.terms; h != noTerms; h = h.Value().next {
		for f := h.Value().factors; f != (unique.Handle[factorList]{}); f = f.Value().next {
			factors++
		}
		count++
	}
	p, atoms := make(poly, 0, count), make([]atom, 0, factors) // the terms share the atoms
	for h := e.terms; h != noTerms; {
		link := h.Value()
		start := len(atoms)
		for f := link.factors; f != (unique.Handle[factorList]{}); {
			factor := f.Value()
			atoms = append(atoms, factor.atom)
			f = factor.next
		}
		p = append(p, term{link.coef, slices.Clip(atoms[start:])})
		h = link.next
	}
	if e.constant != 0 {
		p = append(p, term{coef: e.constant})
	}
	return p
}

// pack interns p, which must be in normal form.
func (p poly) pack() Expr {
	if !p.usable() {
		return Expr{}
	}
	e := Int(0)
	for _, t := range slices.Backward(p) {
		if len(t.atoms) == 0 {
			e.constant = t.coef
			continue
		}
		var factors unique.Handle[factorList]
		for _, a := range slices.Backward(t.atoms) {
			factors = unique.Make(factorList{a, factors})
		}
		e.terms = unique.Make(termList{t.coef, factors, e.terms})
	}
	return e
}

func (p poly) usable() bool {
	return p.size() <= maxSize && !slices.ContainsFunc(p, func(t term) bool { return t.coef == overflow })
}

func (p poly) size() int {
	size := len(p)
	for _, t := range p {
		for _, a := range t.atoms {
			size += a.Value().size
		}
	}
	return size
}

// normal sorts and merges the terms of p in place.
func (p poly) normal() poly {
	slices.SortFunc(p, compareTerms)
	out := p[:0]
	for _, t := range p {
		if last := len(out) - 1; last >= 0 && slices.Equal(out[last].atoms, t.atoms) {
			out[last].coef = addCoef(out[last].coef, t.coef)
		} else {
			out = append(out, t)
		}
	}
	return slices.DeleteFunc(out, func(t term) bool { return t.coef == 0 })
}

func constant(n int64) poly { return Int(n).unpack() }

func (p poly) plus(q poly) poly { return slices.Concat(p, q).normal() }

// minus merges in one pass, as both are sorted.
func (p poly) minus(q poly) poly {
	out := make(poly, 0, len(p)+len(q)+1)
	for _, u := range q {
		for len(p) > 0 && compareTerms(p[0], u) < 0 {
			out, p = append(out, p[0]), p[1:]
		}
		if u.coef = mulCoef(u.coef, -1); len(p) > 0 && slices.Equal(p[0].atoms, u.atoms) {
			u.coef, p = addCoef(u.coef, p[0].coef), p[1:]
		}
		if u.coef != 0 {
			out = append(out, u)
		}
	}
	return append(out, p...)
}

// scaled returns p times k, which must not be zero.
func (p poly) scaled(k int64) poly {
	out := make(poly, len(p))
	for i, t := range p {
		out[i] = term{mulCoef(t.coef, k), t.atoms}
	}
	return out
}

func (p poly) times(q poly) poly {
	out := make(poly, 0, len(p)*len(q))
	for _, s := range p {
		for _, t := range q {
			atoms := slices.Concat(s.atoms, t.atoms)
			slices.SortFunc(atoms, compareAtoms)
			out = append(out, term{mulCoef(s.coef, t.coef), atoms})
		}
	}
	return out.normal()
}

// without returns p less its term i.
func (p poly) without(i int) poly { return slices.Concat(p[:i], p[i+1:]) }

// lone returns the atom of a term that has exactly one.
func (t term) lone() (atomData, bool) {
	if len(t.atoms) != 1 {
		return atomData{}, false
	}
	return t.atoms[0].Value(), true
}

// removeAtoms returns the product atoms divided by the product divisor.
func removeAtoms(atoms, divisor []atom) ([]atom, bool) {
	rest := slices.Clone(atoms)
	for _, a := range divisor {
		i := slices.Index(rest, a)
		if i < 0 {
			return nil, false
		}
		rest = slices.Delete(rest, i, i+1)
	}
	return rest, true
}
