package culprit

import (
	"cmp"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// farOff stands for the distance to an infinity or a NaN, or between values of different lengths.
const farOff = 1e15

// numbers returns the elements of any value, or none for strings. Those of a float32 tensor are its own memory.
func numbers(v ort.Value) []float32 {
	if v.Tensor == nil {
		var all []float32
		for _, item := range v.Items {
			all = append(all, numbers(item)...)
		}
		return all
	}
	t, err := converted(v.Tensor, tensorvalue.Float32)
	if err != nil {
		return nil
	}
	data, _ := tensorvalue.Data[float32](t) // it has that type
	return data
}

func finite(x float64) bool { return x-x == 0 }

// distance returns got - want.
func distance(want, got float32) float64 {
	if d := float64(got) - float64(want); finite(d) {
		return d
	} else if want == got || math.IsNaN(float64(want)) && math.IsNaN(float64(got)) {
		return 0
	}
	return farOff
}

// A masking tells the elements that a mask has switched off. Any number that is negative enough does that.
type masking struct {
	want, got float32
	flat      *saturation // may be nil
}

// A saturation holds the bounds beyond which a value's readers tell no numbers apart. A quantizer may clip there for free.
type saturation struct{ low, high float32 }

// saturationOf returns nil if the readers of v tell all numbers apart.
func saturationOf(v *graph.Value) *saturation {
	if low, high := pattern.Saturation(v); !math.IsInf(low, 0) {
		return &saturation{float32(low), float32(high)}
	}
	return nil
}

// hides reports whether two numbers lie at or beyond the same bound. A grid may end a little short of it.
func (s *saturation) hides(x, y float32) bool {
	const near = 0.95
	return s != nil && (x <= near*s.low && y <= near*s.low || x >= near*s.high && y >= near*s.high)
}

var (
	plainMask   = masking{want: -1e9, got: -1e3}
	softmaxMask = masking{want: -1e3, got: -8}
)

func (p *probe) masking() masking {
	if p.softmax {
		return softmaxMask
	}
	return masking{plainMask.want, plainMask.got, p.flat}
}

func (m masking) hides(want, got float32) bool { return want <= m.want && got <= m.got }

// gap sums the squared distances, and reports whether it left out any that are masked.
func (m masking) gap(want, got []float32) (squares float64, excused bool) {
	if len(want) != len(got) {
		return farOff * farOff, false
	}
	for i, x := range want {
		y := got[i]
		if m.flat.hides(x, y) {
			continue
		}
		if d := float64(y) - float64(x); x > m.want && finite(d) { // the usual case, without a call
			squares += d * d
		} else if m.hides(x, y) {
			excused = excused || x != y
		} else {
			d = distance(x, y)
			squares += d * d
		}
	}
	return squares, excused
}

func (m masking) squares(want, got []float32) float64 {
	squares, _ := m.gap(want, got)
	return squares
}

// size returns the sum of squares of what is not masked, and the largest finite magnitude.
func (m masking) size(values []float32) (norm, largest float64) {
	for _, x := range values {
		if size := math.Abs(float64(x)); finite(size) {
			if size > largest {
				largest = size
			}
			if !(x <= m.want) {
				norm += size * size
			}
		}
	}
	return norm, largest
}

// outputError is the relative squared error, bounded so that one ruined output does not hide all others.
func outputError(want, got ort.Value) float64 {
	const ruined = 100
	wants := numbers(want)
	norm, _ := plainMask.size(wants)
	squares := plainMask.squares(wants, numbers(got))
	return min(squares/cmp.Or(norm, squares, 1), ruined)
}

// withLocalError returns want plus the distance from cut to what B has.
func (p *probe) withLocalError(want, cut ort.Value) (*tensorvalue.Value, error) {
	got := p.got
	wants, cuts, gots := numbers(want), numbers(cut), numbers(got)
	if !want.Tensor.Type().IsFloat() || len(cuts) != len(wants) {
		return got.Tensor, nil
	}
	result, err := want.Tensor.Convert(tensorvalue.Float32)
	if err != nil {
		return nil, err
	}
	sums := numbers(tensor(result))
	for i, y := range gots {
		if d := distance(cuts[i], y); math.Abs(d) >= -float64(plainMask.want) {
			sums[i] = y // the sum would lose it
		} else if !p.flat.hides(cuts[i], y) {
			sums[i] += float32(d)
		}
	}
	return converted(result, want.Tensor.Type())
}

// converted returns t itself if it has the type.
func converted(t *tensorvalue.Value, elem tensorvalue.Type) (*tensorvalue.Value, error) {
	if t.Type() == elem {
		return t, nil
	}
	return t.Convert(elem)
}

func tensor(t *tensorvalue.Value) ort.Value { return ort.Value{Kind: ort.Tensor, Tensor: t} }
