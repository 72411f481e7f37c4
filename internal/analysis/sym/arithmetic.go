package sym

import "unique"

// Add returns a + b.
func Add(a, b Expr) Expr {
	switch {
	case !a.Known() || !b.Known():
		return Expr{}
	case b.IsInt():
		return a.shifted(b.constant)
	case a.IsInt():
		return b.shifted(a.constant)
	}
	return a.unpack().plus(b.unpack()).shortenExtremes().shortenHalves().pack()
}

func (e Expr) shifted(n int64) Expr {
	if e.constant = addCoef(e.constant, n); e.constant == overflow {
		return Expr{}
	}
	return e
}

// Sub returns a - b.
func Sub(a, b Expr) Expr { return Add(a, Neg(b)) }

// Neg returns -a.
func Neg(a Expr) Expr { return Mul(a, Int(-1)) }

// Mul returns a * b.
func Mul(a, b Expr) Expr {
	switch {
	case !a.Known() || !b.Known():
		return Expr{}
	case a.Is(1):
		return b
	case b.Is(1):
		return a
	case a.IsInt() && b.IsInt():
		if n := mulCoef(a.constant, b.constant); n != overflow {
			return Int(n)
		}
		return Expr{}
	case a.IsInt():
		return b.scaled(a.constant)
	case b.IsInt():
		return a.scaled(b.constant)
	}
	return a.unpack().times(b.unpack()).pack()
}

// scaled returns e times k. The products stay as they are, so they need no unpacking.
func (e Expr) scaled(k int64) Expr {
	if k == 0 || e.IsInt() {
		return Mul(Int(e.constant), Int(k))
	}
	first := e.terms.Value()
	e.terms = first.next
	first.coef = mulCoef(first.coef, k)
	if e = e.scaled(k); !e.Known() || first.coef == overflow {
		return Expr{}
	}
	first.next = e.terms
	e.terms = unique.Make(first)
	return e
}

// Sum returns the sum of es, which is 0 for none.
func Sum(es ...Expr) Expr {
	sum := Int(0)
	for _, e := range es {
		sum = Add(sum, e)
	}
	return sum
}

// Product returns the product of es, which is 1 for none.
func Product(es ...Expr) Expr {
	integers, first := Int(1), Int(1)
	var all poly // of the factors that are not integers, once there are two
	for _, e := range es {
		switch {
		case !e.Known() || e.IsInt():
			integers = Mul(integers, e)
		case first.IsInt():
			first = e
		default:
			if all == nil {
				all = first.unpack()
			}
			if all = all.times(e.unpack()); !all.usable() {
				return Expr{}
			}
		}
	}
	if all == nil || !integers.Known() || integers.Is(0) {
		return Mul(first, integers)
	}
	return all.scaled(integers.constant).pack()
}
