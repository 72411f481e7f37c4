package timing

import (
	"math"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/internal/profile"
)

// A Sample is the steps of a model of one partition, with the cycles that the compiler expects of it.
type Sample struct {
	Steps  []Step
	Cycles float64
}

// firstGuess holds the rates that a fit starts from.
var firstGuess = rates{
	calls: 100, pieces: 20, elements: 0.005, rows: 0.2, vectors: 0.5, tiles: 10, serial: 0.5,
	inElements: 0.005, inRows: 0.2, inVectors: 0.5, inTiles: 10, inSerial: 0.5,
	others: 1, windows: 1, taps: 0.0005, repeats: 20, macs: 2e-5, tileMACs: 1e-4, denseMACs: 1e-5, moved: 1.0 / 32,
}

const (
	rounds    = 300
	firstPace = 0.1
	typical   = 0.4  // the error, as a logarithm, beyond which a sample counts as an outlier
	sparsity  = 0.07 // the pull of every factor towards 1, which leaves out those that explain little
	shrinkage = 0.5  // the further pull on large factors
	allPull   = 0.7  // of both, on a factor for all quantities, so that the simpler explanation wins
	anyPull   = 0.1  // of both, on the rates that all steps share
)

// A factor is one number of a table, as a logarithm.
type factor struct {
	scope, name     string
	log             float64
	slope           float64
	mean, magnitude float64 // of its recent slopes
}

// pull says how strongly the factor is drawn to 1. The narrower its scope, the more evidence it needs.
func (x *factor) pull() float64 {
	pull := 1 + 2*float64(strings.Count(x.scope, " "))
	switch {
	case x.scope == anyScope:
		return anyPull
	case x.name == allQuantity:
		return pull * allPull
	}
	return pull
}

// A term is one quantity of one class. Its rate is the product of its factors.
type term struct {
	base, rate, slope float64
	factors           []*factor
}

// An amount is how much of a term a sample has.
type amount struct {
	*term
	size float64
}

type fitting struct {
	base    []*profile.Times
	factors []*factor
	terms   []*term
	byName  map[[2]string]*factor
	byClass map[class]*[quantities]*term
}

// Fit returns the prices that predict the samples best, as factors on those of the base tables if there are any.
func Fit(samples []Sample, base []*profile.Times) map[string]map[string]float64 {
	f := fitting{base: base, byName: map[[2]string]*factor{}, byClass: map[class]*[quantities]*term{}}
	amounts := make([][]amount, len(samples))
	for i, sample := range samples {
		amounts[i] = f.amountsOf(sample.Steps)
	}
	for round := range rounds {
		for _, t := range f.terms {
			sum := 0.0
			for _, factor := range t.factors {
				sum += factor.log
			}
			t.rate, t.slope = t.base*math.Exp(sum), 0
		}
		for i, sample := range samples {
			addSlopes(amounts[i], sample.Cycles)
		}
		f.descend(round)
	}
	return f.prices()
}

// amountsOf adds up the steps of a sample by term.
func (f *fitting) amountsOf(steps []Step) (amounts []amount) {
	index := map[*term]int{}
	for _, s := range steps {
		for q, size := range s.amounts {
			if size == 0 || s.Kind == "" {
				continue
			}
			t := f.term(s.class, quantity(q))
			if _, seen := index[t]; !seen {
				index[t], amounts = len(amounts), append(amounts, amount{term: t})
			}
			amounts[index[t]].size += size
		}
	}
	return amounts
}

func (f *fitting) term(c class, q quantity) *term {
	if f.byClass[c] == nil {
		f.byClass[c] = new([quantities]*term)
	}
	if t := f.byClass[c][q]; t != nil {
		return t
	}
	t := &term{base: firstGuess[q]}
	if len(f.base) > 0 {
		t.base = ratesOf(c, f.base)[q]
	}
	for _, scope := range c.scopes() {
		for _, name := range []string{allQuantity, quantityNames[q]} {
			key := [2]string{scope, name}
			if f.byName[key] == nil {
				f.byName[key] = &factor{scope: scope, name: name}
				f.factors = append(f.factors, f.byName[key])
			}
			t.factors = append(t.factors, f.byName[key])
		}
	}
	f.byClass[c][q], f.terms = t, append(f.terms, t)
	return t
}

// addSlopes adds to each term how the error of one sample grows with the logarithm of its rate.
func addSlopes(amounts []amount, cycles float64) {
	predicted := 0.0
	for _, a := range amounts {
		predicted += a.size * a.rate
	}
	if predicted == 0 {
		return
	}
	miss := math.Log(predicted / cycles)
	pull := miss / math.Hypot(miss, typical) / predicted
	for _, a := range amounts {
		a.slope += pull * a.size * a.rate
	}
}

// descend moves every factor by one step of Adam, and then towards 1.
func (f *fitting) descend(round int) {
	for _, t := range f.terms {
		for _, factor := range t.factors {
			factor.slope += t.slope
		}
	}
	const meanDecay, magnitudeDecay, least = 0.9, 0.98, 0.02
	pace := firstPace * (1 - float64(round)/float64(rounds))
	warmth := 1 - math.Pow(magnitudeDecay, float64(round+1))
	for _, x := range f.factors {
		pull := x.pull()
		slope := x.slope + pull*shrinkage*x.log
		x.slope, x.mean = 0, meanDecay*x.mean+(1-meanDecay)*slope
		x.magnitude = magnitudeDecay*x.magnitude + (1-magnitudeDecay)*slope*slope
		step := pace / (math.Sqrt(x.magnitude/warmth) + least)
		x.log -= step * x.mean
		x.log = math.Copysign(max(math.Abs(x.log)-step*pull*sparsity, 0), x.log)
	}
}

// prices writes the factors that matter, to three digits.
func (f *fitting) prices() map[string]map[string]float64 {
	prices := map[string]map[string]float64{}
	set := func(scope, name string, value float64) {
		if prices[scope] == nil {
			prices[scope] = map[string]float64{}
		}
		prices[scope][name], _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	}
	for _, x := range f.factors {
		const negligible = 0.02
		if math.Abs(x.log) > negligible {
			set(x.scope, x.name, math.Exp(x.log))
		}
	}
	if len(f.base) > 0 {
		return prices
	}
	for q, name := range quantityNames {
		guess := firstGuess[q]
		if x := f.byName[[2]string{anyScope, name}]; x != nil {
			guess *= math.Exp(x.log)
		}
		set(anyScope, name, guess)
	}
	for c := range f.byClass {
		if prices[c.Kind] == nil {
			set(c.Kind, allQuantity, 1) // it has a price
		}
	}
	return prices
}
