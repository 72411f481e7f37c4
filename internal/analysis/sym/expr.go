// Package sym does integer arithmetic on named dimensions.
//
// An [Expr] is a polynomial with integer coefficients over atoms: names, floor
// divisions, minima, maxima and broadcasts. It is kept in a normal form and interned, so
// expressions that are written differently mostly compare equal with ==.
// Expressions that compare equal always have the same value.
//
// A name stands for an integer that is zero or more. An operation whose result
// would overflow or grow too large gives the unknown expression.
package sym

import (
	"hash/maphash"
	"slices"
	"unique"

	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// An Expr is an immutable integer expression. The zero value is unknown, and
// every operation on an unknown operand gives unknown. Integers are held
// inline and cost no allocation.
type Expr struct {
	constant int64
	terms    unique.Handle[termList] // noTerms for an integer, and zero if it is unknown
}

// noTerms ends every list of terms.
var noTerms = unique.Make(termList{})

// termList and factorList are linked so that they can be interned.
type termList struct {
	coef    int64
	factors unique.Handle[factorList]
	next    unique.Handle[termList]
}

type factorList struct {
	atom atom
	next unique.Handle[factorList]
}

type kind uint8

const (
	kindName kind = iota
	kindDiv
	kindMin
	kindMax
	kindBroadcast
)

// An atom is a factor that a polynomial cannot see into.
type atom = unique.Handle[atomData]

type atomData struct {
	text        string // the name, or the printed form; it orders atoms
	a, b        Expr
	size        int
	kind        kind
	nonNegative bool
	positive    bool // only a name is ever marked so
}

// Int returns the expression for n.
func Int(n int64) Expr { return Expr{constant: n, terms: noTerms} }

// Ints returns the expressions for ns.
func Ints(ns []int64) []Expr { return lists.Map(ns, Int) }

// Name returns the expression that is the name s. The text is not parsed.
func Name(s string) Expr {
	return fromAtom(atomData{kind: kindName, text: s, size: 1, nonNegative: true})
}

// PositiveName is Name for an integer that is 1 or more. The two are different
// expressions, so one text should not be used for both.
func PositiveName(s string) Expr {
	return fromAtom(atomData{kind: kindName, text: s, size: 1, nonNegative: true, positive: true})
}

func fromAtom(a atomData) Expr {
	return poly{{coef: 1, atoms: []atom{unique.Make(a)}}}.pack()
}

// Known reports whether e is anything but the unknown expression.
func (e Expr) Known() bool { return e.terms != unique.Handle[termList]{} }

// IsInt reports whether e is an integer.
func (e Expr) IsInt() bool { return e.terms == noTerms }

// Is reports whether e is the integer n.
func (e Expr) Is(n int64) bool { return e == Int(n) }

// Int returns the value of e if it is an integer.
func (e Expr) Int() (int64, bool) {
	if !e.IsInt() {
		return 0, false
	}
	return e.constant, true
}

// Name returns the name if e is a name and nothing more.
func (e Expr) Name() (string, bool) {
	if !e.Known() || e.IsInt() || e.constant != 0 {
		return "", false
	}
	t := e.terms.Value()
	f := t.factors.Value()
	if t.coef != 1 || t.next != noTerms || f.next != (unique.Handle[factorList]{}) {
		return "", false
	}
	if a := f.atom.Value(); a.kind == kindName {
		return a.text, true
	}
	return "", false
}

// Hash returns a number that equal expressions share, and few others.
func (e Expr) Hash() uint64 {
	if e.IsInt() || !e.Known() {
		return uint64(e.constant)
	}
	return uint64(e.constant) + maphash.Comparable(seed, e.terms)
}

var seed = maphash.MakeSeed()

// Names returns the names that e depends on, sorted.
func (e Expr) Names() []string {
	names := e.appendNames(nil)
	slices.Sort(names)
	return slices.Compact(names)
}

func (e Expr) appendNames(names []string) []string {
	for h := e.terms; e.Known() && h != noTerms; h = h.Value().next {
		for f := h.Value().factors; f != (unique.Handle[factorList]{}); f = f.Value().next {
			if a := f.Value().atom.Value(); a.kind == kindName {
				names = append(names, a.text)
			} else {
				names = a.b.appendNames(a.a.appendNames(names))
			}
		}
	}
	return names
}

// Eval returns the value of e for the given values of its names. It reports
// false if one is missing or the arithmetic fails.
func (e Expr) Eval(values map[string]int64) (int64, bool) {
	return e.Bind(values).Int()
}

// Bind returns e with the given names replaced by their values.
func (e Expr) Bind(values map[string]int64) Expr {
	if len(values) == 0 {
		return e
	}
	return e.Substitute(func(name string) (Expr, bool) {
		n, ok := values[name]
		return Int(n), ok
	})
}

// Substitute returns e with each name for which replace reports true replaced.
func (e Expr) Substitute(replace func(name string) (Expr, bool)) Expr {
	if !e.Known() || e.IsInt() {
		return e
	}
	sum := Int(0)
	for _, t := range e.unpack() {
		product := Int(t.coef)
		for _, h := range t.atoms {
			product = Mul(product, h.Value().substitute(replace))
		}
		sum = Add(sum, product)
	}
	return sum
}

func (a atomData) substitute(replace func(name string) (Expr, bool)) Expr {
	x, y := a.a.Substitute(replace), a.b.Substitute(replace)
	switch a.kind {
	case kindDiv:
		return FloorDiv(x, y)
	case kindMin:
		return Min(x, y)
	case kindMax:
		return Max(x, y)
	case kindBroadcast:
		return Broadcast(x, y)
	default:
		if e, ok := replace(a.text); ok {
			return e
		}
		return fromAtom(a)
	}
}

// Static returns the values of es if all are integers.
func Static(es []Expr) ([]int64, bool) {
	for _, e := range es {
		if !e.IsInt() {
			return nil, false
		}
	}
	out := make([]int64, len(es))
	for i, e := range es {
		out[i] = e.constant
	}
	return out, true
}
