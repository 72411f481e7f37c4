package sym

// Add returns a + b.
func Add(a, b Expr) Expr {
	switch {
	case !a.known || !b.known:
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
	case !a.known || !b.known:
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
	}
	return a.unpack().times(b.unpack()).pack()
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
	integers := Int(1)
	var rest poly
	for _, e := range es {
		switch {
		case !e.known || e.IsInt():
			integers = Mul(integers, e)
		case rest == nil:
			rest = e.unpack()
		default:
			if rest = rest.times(e.unpack()); !rest.usable() {
				return Expr{}
			}
		}
	}
	if rest == nil || !integers.known || integers.Is(0) {
		return integers
	}
	return rest.scaled(integers.constant).pack()
}
