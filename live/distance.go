package live

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A tally adds up the errors in the tensors of one value, in one trial.
type tally struct {
	Difference
	sums tensors.Sums
	// gross counts the elements that are off by more than any rounding explains.
	gross int64
	// meter, if not nil, is told of the scores, and unmasked is what it is to be given for the sample.
	meter    *Meter
	unmasked tensors.Sums
}

func (t tolerance) difference(want, got ort.Value) Difference {
	return t.tally(want, got, nil).Difference
}

func (t tolerance) tally(want, got ort.Value, meter *Meter) tally {
	sum := tally{Difference: Difference{Blank: true}, meter: meter}
	if mismatch := t.add(&sum, want, got); mismatch != "" {
		return tally{Difference: Difference{Mismatch: mismatch}}
	}
	sum.Equal, sum.Blank = sum.Differing == 0, sum.Blank && sum.Elements > 0
	sum.MaxError, sum.RelativeError, sum.Cosine = sum.sums.MaxError, sum.sums.RelativeError(), sum.sums.Cosine()
	return sum
}

// add returns a mismatch if the two values are not of one form.
func (t tolerance) add(sum *tally, want, got ort.Value) (mismatch string) {
	if want.Kind != got.Kind || len(want.Items) != len(got.Items) || want.Kind == ort.Tensor && !comparableTensors(want.Tensor, got.Tensor) {
		return form(want) + " became " + form(got)
	}
	if want.Kind == ort.Tensor {
		t.addTensor(sum, want.Tensor, got.Tensor)
	}
	for i := 0; i < len(want.Items) && mismatch == ""; i++ {
		mismatch = t.add(sum, want.Items[i], got.Items[i])
	}
	return mismatch
}

// comparableTensors lets the width of a type change, which is what converting does.
func comparableTensors(a, b *tensorvalue.Value) bool {
	s, t := a.Type(), b.Type()
	return slices.Equal(a.Shape(), b.Shape()) && (s == t || s.IsFloat() && t.IsFloat() || s.IsInteger() && t.IsInteger())
}

func form(v ort.Value) string {
	switch v.Kind {
	case ort.Tensor:
		return tensors.TypeOf(v.Tensor).String()
	case ort.Sequence:
		return fmt.Sprintf("a sequence of %d", len(v.Items))
	case ort.Map:
		return "a map"
	}
	return "none"
}

func (t tolerance) addTensor(sum *tally, want, got *tensorvalue.Value) {
	sum.Elements += int64(want.Len())
	// Strings and complex numbers give no floats, and must be identical.
	wants, _ := want.Float64s()
	gots, _ := got.Float64s()
	if sum.meter != nil {
		sum.meter.addTensor(&sum.unmasked, want, got, wants, gots)
	}
	relative, absolute := 0.0, 0.0
	switch elem := want.Type(); {
	case elem.IsFloat() && t.absolute != nil:
		relative, absolute = t.relative, *t.absolute
	case elem.IsFloat():
		relative, absolute = t.relative, t.relative*typicalMagnitude(wants)
	case elem.IsInteger() && elem.Bits() <= 16:
		absolute = t.steps
	default:
		// A float64 cannot tell large integers apart.
		for i := range want.Len() {
			if (wants == nil || wants[i] == gots[i]) && want.Text(i) != got.Text(i) {
				sum.Differing++
			}
		}
		sum.Blank = sum.Blank && wants != nil
	}
	for i, x := range wants {
		sum.addElement(x, gots[i], absolute+relative*math.Abs(x))
	}
}

func (sum *tally) addElement(want, got, allowed float64) {
	sum.Blank = sum.Blank && (want == 0 || math.IsNaN(want))
	// Small probabilities are far off in proportion even in a healthy model.
	const grossFactor, negligible = 10, 1e-2
	if distance := sum.sums.Add(want, got); distance > allowed || math.IsInf(distance, 0) {
		sum.Differing++
		if distance > max(grossFactor*allowed, negligible) && !isMasked(want, got) {
			sum.gross++
		}
	}
}

// typicalMagnitude gives the scale of rounding errors in a tensor: an element
// near zero is mostly the difference of larger ones. It goes by the median,
// which a mask's huge numbers do not move, of a sample without the zeros.
func typicalMagnitude(numbers []float64) float64 {
	const sampled, masked = 4096, 1e9
	var sizes []float64
	for i := 0; i < len(numbers); i += len(numbers)/sampled | 1 {
		if size := math.Abs(numbers[i]); size > 0 && size < masked {
			sizes = append(sizes, size)
		}
	}
	if len(sizes) == 0 {
		return 1e-3
	}
	slices.Sort(sizes)
	return 3 * sizes[(len(sizes)-1)/2]
}
