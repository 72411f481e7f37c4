package sym

import "slices"

// A Tally is a running sum. It is quicker than repeated Add, which interns every
// partial result. The zero Tally is 0. A Tally must not be copied; see Set.
type Tally struct {
	terms    poly // none is the constant
	constant int64
	unknown  bool
}

// Add adds e to the sum.
func (t *Tally) Add(e Expr) { t.addScaled(e, 1) }

// Sub takes e from the sum.
func (t *Tally) Sub(e Expr) { t.addScaled(e, -1) }

func (t *Tally) addScaled(e Expr, sign int64) {
	t.constant = addCoef(t.constant, mulCoef(e.constant, sign))
	if t.unknown = t.unknown || !e.Known() || len(t.terms) > maxSize; t.unknown || e.IsInt() {
		return
	}
	e.constant = 0
	for _, u := range e.unpack() {
		u.coef = mulCoef(u.coef, sign)
		if i, found := slices.BinarySearchFunc(t.terms, u, compareTerms); !found {
			t.terms = slices.Insert(t.terms, i, u)
		} else if t.terms[i].coef = addCoef(t.terms[i].coef, u.coef); t.terms[i].coef == 0 {
			t.terms = slices.Delete(t.terms, i, i+1)
		}
	}
}

// Set makes the sum equal to another.
func (t *Tally) Set(other *Tally) {
	t.terms, t.constant, t.unknown = append(t.terms[:0], other.terms...), other.constant, other.unknown
}

// Expr returns the sum.
func (t *Tally) Expr() Expr {
	if t.unknown {
		return Expr{}
	}
	return t.terms.pack().shifted(t.constant)
}

// Raise makes the sum a plain upper bound of itself and another, given that no
// name or other atom is below 1. That is the larger of the two if it is clear
// which, and otherwise each term at the larger of its coefficients.
func (t *Tally) Raise(other *Tally) {
	t.unknown = t.unknown || other.unknown || other.constant == overflow
	if t.unknown || t.constant == overflow {
		return
	}
	if len(t.terms)+len(other.terms) == 0 {
		t.constant = max(t.constant, other.constant)
		return
	}
	always := func(atom) bool { return true }
	surplus := t.terms.minus(other.terms)
	surplus = append(surplus, term{coef: addCoef(t.constant, -other.constant)})
	switch {
	case surplus.covered(always):
	case surplus.scaled(-1).covered(always):
		t.Set(other)
	default:
		lacking := slices.DeleteFunc(surplus[:len(surplus)-1], func(u term) bool { return u.coef > 0 })
		t.terms, t.constant = t.terms.minus(lacking), max(t.constant, other.constant)
	}
}
