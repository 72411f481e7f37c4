package timing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/profile"
)

const (
	anyScope    = "any" // the scope that applies to every step
	allQuantity = "all" // a factor on every quantity of a scope
)

// scopes lists the entries of a table that apply to a class.
func (c class) scopes() []string {
	scopes := []string{anyScope}
	subjects := []string{c.Kind}
	if c.op != "" {
		subjects = append(subjects, c.op)
	}
	if c.numbers != "" {
		scopes = append(scopes, anyScope+" "+c.numbers)
		for _, subject := range subjects {
			subjects = append(subjects, subject+" "+c.numbers)
		}
	}
	scopes = append(scopes, subjects...)
	for trait := range strings.FieldsSeq(c.traits) {
		for _, subject := range subjects[:min(len(subjects), 3)] { // an operator with both numbers and a trait is too rare to learn
			scopes = append(scopes, subject+" "+trait)
		}
	}
	return scopes
}

// rates are the cycles that one of each quantity takes.
type rates [quantities]float64

// ratesOf multiplies all that the tables say about a class. They are zero unless a table knows its kind.
func ratesOf(c class, tables []*profile.Times) (r rates) {
	if len(tables) == 0 || !tables[len(tables)-1].Has(c.Kind) {
		return r
	}
	for q := range r {
		r[q] = 1
	}
	for _, scope := range c.scopes() {
		for _, table := range tables {
			all, each := 1.0, rates{} // multiplied in a fixed order, since rounding depends on it
			for name, factor := range table.Factors(scope) {
				if name == allQuantity {
					all = factor
				} else if q := slices.Index(quantityNames[:], name); q >= 0 {
					each[q] = factor
				}
			}
			for q := range r {
				r[q] *= all * cmp.Or(each[q], 1)
			}
		}
	}
	return r
}

// Microseconds returns the time of each step, and whether it has a price. The tables are those of Target.Times.
func Microseconds(steps []Step, tables []*profile.Times) (times []float64, priced []bool) {
	clock := NewClock(tables)
	times, priced = make([]float64, len(steps)), make([]bool, len(steps))
	for i := range steps {
		times[i], priced[i] = clock.Microseconds(&steps[i])
	}
	return times, priced
}

// A Clock prices one step after another.
type Clock struct {
	tables []*profile.Times
	known  map[class]*rates
}

// NewClock takes the tables of Target.Times.
func NewClock(tables []*profile.Times) *Clock { return &Clock{tables, map[class]*rates{}} }

// Microseconds returns the time of a step, and whether it has a price.
func (c *Clock) Microseconds(s *Step) (time float64, priced bool) {
	r := c.known[s.class]
	if r == nil {
		r = new(ratesOf(s.class, c.tables))
		c.known[s.class] = r
	}
	for q, rate := range r {
		if s.amounts[q] != 0 {
			time += s.amounts[q] * rate / c.tables[0].Megahertz
		}
		priced = priced || rate > 0
	}
	return time, priced
}
