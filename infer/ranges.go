package infer

import "math"

// Ranges holds what was measured of a model's values on some samples, by the names that they have in the main
// graph. It holds only for that model: measure again after a rewrite. Package live measures it.
type Ranges map[string]Range

// A Range sums up the elements that one value had. The zero value has seen none.
type Range struct {
	// Min and Max are the extremes of the finite elements.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Typical is the mean magnitude of the finite elements.
	Typical float64 `json:"typical"`
	// Faintest is the least Typical that a single sample gave, apart from 0.
	Faintest float64 `json:"faintest"`
	// Finite, NaNs, PlusInfs and MinusInfs count the elements of each kind.
	Finite    int64 `json:"finite"`
	NaNs      int64 `json:"nans"`
	PlusInfs  int64 `json:"plus_infs"`
	MinusInfs int64 `json:"minus_infs"`
}

// Peak returns the greatest magnitude of a finite element.
func (r Range) Peak() float64 { return max(math.Abs(r.Min), math.Abs(r.Max)) }

// NonFinite counts the infinities and NaNs.
func (r Range) NonFinite() int64 { return r.NaNs + r.PlusInfs + r.MinusInfs }

// Join returns the range of the elements of both.
func (r Range) Join(other Range) Range {
	if r.Finite == 0 {
		r, other = other, r
	}
	if other.Finite > 0 {
		r.Min, r.Max = min(r.Min, other.Min), max(r.Max, other.Max)
		r.Finite += other.Finite
		r.Typical += (other.Typical - r.Typical) * (float64(other.Finite) / float64(r.Finite))
		if r.Faintest == 0 || other.Faintest > 0 && other.Faintest < r.Faintest {
			r.Faintest = other.Faintest
		}
	}
	r.NaNs, r.PlusInfs, r.MinusInfs = r.NaNs+other.NaNs, r.PlusInfs+other.PlusInfs, r.MinusInfs+other.MinusInfs
	return r
}
