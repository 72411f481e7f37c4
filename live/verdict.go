package live

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// AccuracyGates are the least figures that an output must reach, over all samples together. A nil one is not set.
type AccuracyGates struct {
	// MinSQNR is in decibels. It and MinCosine apply to floats, and to integers of at most 16 bits.
	MinSQNR, MinCosine *float64
	// MinTop1 is a share from 0 to 1, and applies to the outputs that hold scores or their ArgMax.
	MinTop1 *float64
}

// check refuses a gate that would pass having measured nothing.
func (g AccuracyGates) check(scores []*score) error {
	if slices.ContainsFunc(scores, func(s *score) bool { return s.worst.Mismatch != "" }) {
		return nil // the comparison fails anyway
	}
	compared := slices.DeleteFunc(slices.Clone(scores), func(s *score) bool { return s.worst.Random })
	if (g.MinSQNR != nil || g.MinCosine != nil) && !slices.ContainsFunc(compared, func(s *score) bool { return holdsQuantities(s.elem) }) {
		return errors.New("a gate on the SQNR or the cosine needs an output of floats that is not random, and there is none")
	}
	if g.MinTop1 != nil && !slices.ContainsFunc(compared, func(s *score) bool { return s.meter.rows > 0 }) {
		return errors.New("a gate on top-1 agreement needs an output that holds scores to choose from, and there is none; set one on the SQNR or the cosine")
	}
	return nil
}

// holdsQuantities tells numbers that can be near from indices and flags, which are right or wrong.
func holdsQuantities(elem tensorvalue.Type) bool {
	return elem.IsFloat() || elem.IsInteger() && elem.Bits() <= 16
}

// shortfall returns the first gate that is missed, and whether any applies.
func (g AccuracyGates) shortfall(a Accuracy, elem tensorvalue.Type) (missed string, applies bool) {
	quantities := holdsQuantities(elem)
	switch {
	case quantities && g.MinSQNR != nil && !(a.SQNR >= *g.MinSQNR):
		missed = belowWords(a.SQNR, *g.MinSQNR)
	case quantities && g.MinCosine != nil && !(a.Cosine >= *g.MinCosine):
		missed = fmt.Sprintf("cosine is below %g", *g.MinCosine)
	case a.Rows > 0 && g.MinTop1 != nil && a.Top1 < *g.MinTop1-1e-12:
		missed = fmt.Sprintf("top-1 agreement is below %.6g%%", 100**g.MinTop1)
	}
	return missed, quantities && (g.MinSQNR != nil || g.MinCosine != nil) || a.Rows > 0 && g.MinTop1 != nil
}

func belowWords(sqnr, least float64) string {
	return fmt.Sprintf("SQNR %s is below %g", console.Decibels(sqnr), least)
}

// A standard is what the outputs of a healthy model reach, in some arithmetic.
type standard struct {
	sqnr, sampleSQNR float64 // the least, of all samples together and of any one
	gross            float64 // the largest share of floats that are far off, which outliers would hide from the SQNR
	flipped          float64 // the largest share of indices and flags that differ
}

var (
	in16Bits        = standard{sqnr: 30, sampleSQNR: 25, gross: 0.25, flipped: 0.01}
	whenQuantized   = standard{sqnr: 20, sampleSQNR: 10, gross: 1, flipped: 0.05}
	whenRequantized = standard{sqnr: 15, sampleSQNR: 5, gross: 1, flipped: 0.1}
)

func (c *comparer) standard() standard {
	switch {
	case c.tolerance.relative < quantized:
		return in16Bits
	case len(c.providers) > 0 && precisionOf(c.a) == quantized:
		// The roundings fall differently on another device, so that each side has an error of its own.
		return whenRequantized
	}
	return whenQuantized
}

// byWhole reports whether the error of a whole output decides, rather than each element.
func (c *comparer) byWhole() bool {
	return c.options.Overall && !c.tolerated() && c.tolerance.relative > fullPrecision
}

// tolerated reports whether the caller has set a tolerance.
func (c *comparer) tolerated() bool { return c.options.RTol != nil || c.options.ATol != nil }

// judge gives the verdict on an output.
func (c *comparer) judge(s *score) Difference {
	d := s.worst
	if d.Mismatch != "" {
		return d
	}
	if d.Accuracy = new(s.meter.Accuracy()); d.Random {
		return d
	}
	missed, gated := c.options.Gates.shortfall(*d.Accuracy, s.elem)
	switch {
	case gated:
		d.Equal, d.Shortfall = missed == "" && (d.Equal || !c.tolerated()), missed
	case !d.Equal && c.byWhole() && d.Accuracy.MaxError <= 1.01*stepOf(d.A):
		d.Equal = true
	case !d.Equal && c.byWhole():
		d.Shortfall = c.standard().shortfall(s)
		d.Equal = d.Shortfall == ""
	}
	if d.Shortfall != "" && math.IsInf(d.Accuracy.MaxError, 0) && s.elem.IsFloat() {
		d.Shortfall = "NaN or infinite in only one model"
	}
	return d
}

// stepOf returns the distance between the numbers that a dequantized value can be, or 0.
func stepOf(v *graph.Value) float64 {
	if !ops.IsDequantized(v) {
		return 0
	}
	if scale := quant.Of(v.Producer()).Scale.Constant(); scale != nil && scale.Len() == 1 {
		if numbers, err := tensors.Numbers(scale); err == nil {
			return numbers[0]
		}
	}
	return 0
}

func (st standard) shortfall(s *score) string {
	if s.elem.IsFloat() || s.elem == tensorvalue.Undefined {
		return st.shortfallOfQuantities(s)
	}
	const fewest = 20 // elements, among which one may always differ
	if float64(s.differing) <= st.flipped*float64(s.elements) || s.differing == 1 && s.elements >= fewest {
		return ""
	}
	// A zero point counts as signal, so narrow integers get the higher standard.
	if holdsQuantities(s.elem) && s.meter.sums.SQNR() >= in16Bits.sqnr {
		return ""
	}
	return fmt.Sprintf("%s of %s differ", console.Number(s.differing), console.Count(s.elements, "element"))
}

func (st standard) shortfallOfQuantities(s *score) string {
	if sqnr := s.meter.sums.SQNR(); sqnr < st.sqnr {
		return belowWords(sqnr, st.sqnr)
	}
	// A sample whose result happens to be near zero is measured against the usual size.
	signals := make([]float64, len(s.each))
	for i := range s.each {
		signals[i], _ = s.each[i].Power()
	}
	slices.Sort(signals)
	usual := signals[(len(signals)-1)/2]
	for _, one := range s.each {
		signal, noise := one.Power()
		if math.IsInf(one.MaxError, 0) || noise > max(signal, usual)*math.Pow(10, -st.sampleSQNR/10) {
			return fmt.Sprintf("one sample's %s", belowWords(one.SQNR(), st.sampleSQNR))
		}
	}
	if share := float64(s.gross) / float64(s.elements); share > st.gross {
		return console.Percent(share) + " of the elements are far off"
	}
	return ""
}
