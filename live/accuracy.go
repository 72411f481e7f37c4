package live

import (
	"fmt"
	"math"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An Accuracy says how near the results of one value were to the right ones, over all samples.
// Elements that are masked in both, being hugely negative, are left out: they would drown the rest.
type Accuracy struct {
	Samples int
	// SQNR is the ratio of signal to error, in decibels: 20 is an error of 10%, and 40 of 1%. It is +Inf
	// if there is no error, and -Inf if there is no signal, or an element is finite on one side only.
	SQNR float64
	// Cosine is that of the angle between the two, as vectors. It is 0 if an element is finite on one side only.
	Cosine   float64
	MaxError float64
	// Rows counts the lists of scores that were compared, and is 0 if the value holds none.
	// Top1 is the share of them, from 0 to 1, in which the same entry is the largest.
	Rows int64
	Top1 float64
	// Worst is the sample with the lowest SQNR.
	Worst SampleAccuracy
}

// A SampleAccuracy is the accuracy of one sample.
type SampleAccuracy struct {
	Name         string
	Index        int // counts the calls of Meter.Add, from 0
	SQNR, Cosine float64
}

// A Meter adds up the accuracy of one value, sample by sample, and keeps no tensor.
// The zero value measures all but top-1 agreement.
type Meter struct {
	value        *graph.Value // nil for no top-1
	sums         tensors.Sums
	samples      int
	rows, agreed int64
	worst        SampleAccuracy
}

// NewMeter returns a meter for a value of a model, which tells it whether the value holds scores.
func NewMeter(v *graph.Value) *Meter { return &Meter{value: v} }

// Add counts one sample. The tensors must be of one shape, and both floats, both integers or of one type.
// Strings and complex numbers are either identical or infinitely wrong.
func (m *Meter) Add(sample string, want, got *tensorvalue.Value) error {
	if !comparableTensors(want, got) {
		return fmt.Errorf("%s: %v became %v", sample, tensors.TypeOf(want), tensors.TypeOf(got))
	}
	var sums tensors.Sums
	wants, _ := want.Float64s()
	gots, _ := got.Float64s()
	m.addTensor(&sums, want, got, wants, gots)
	m.addSample(sample, sums)
	return nil
}

// addTensor adds to the sums of a sample. The numbers are nil if the tensors hold none.
func (m *Meter) addTensor(sums *tensors.Sums, want, got *tensorvalue.Value, wants, gots []float64) {
	if wants == nil && !want.Equal(got) {
		sums.MaxError = math.Inf(1)
	}
	floats := want.Type().IsFloat()
	for i, x := range wants {
		if !floats || !isMasked(x, gots[i]) {
			sums.Add(x, gots[i])
		}
	}
	if sourceOf(m.value).Is("ArgMax") {
		for i, class := range wants {
			if m.rows++; class == gots[i] {
				m.agreed++
			}
		}
	} else if shape := want.Shape(); floats && len(wants) > 0 {
		if axis, ok := scoreAxis(m.value, shape); ok {
			m.addRows(wants, gots, int(shape[axis]), int(ops.Product(shape[axis+1:])))
		}
	}
}

// isMasked knows masks as -1e9 or less, which become -65504 or -10000 in float16.
func isMasked(want, got float64) bool { return want <= -1e9 && got <= -1e4 }

func (m *Meter) addSample(name string, sums tensors.Sums) {
	if this := (SampleAccuracy{name, m.samples, sums.SQNR(), cosineOf(sums)}); m.samples == 0 || this.SQNR < m.worst.SQNR {
		m.worst = this
	}
	m.sums.Merge(sums)
	m.samples++
}

// Accuracy returns the figures so far.
func (m *Meter) Accuracy() Accuracy {
	return Accuracy{
		Samples: m.samples, SQNR: m.sums.SQNR(), Cosine: cosineOf(m.sums), MaxError: m.sums.MaxError,
		Rows: m.rows, Top1: float64(m.agreed) / float64(max(m.rows, 1)), Worst: m.worst,
	}
}

func cosineOf(sums tensors.Sums) float64 {
	if math.IsInf(sums.MaxError, 0) {
		return 0
	}
	return sums.Cosine()
}

// addRows compares the choices among lists of scores, whose entries lie a stride apart.
// Where the right scores tie, any of the best will do.
func (m *Meter) addRows(wants, gots []float64, classes, stride int) {
	best := func(scores []float64, first int) int {
		at := first
		for i := first; i < first+classes*stride; i += stride {
			if scores[i] > scores[at] || math.IsNaN(scores[i]) && !math.IsNaN(scores[at]) {
				at = i
			}
		}
		return at
	}
	for block := 0; block < len(wants); block += classes * stride {
		for first := block; first < block+stride; first++ {
			right, chosen := best(wants, first), best(gots, first)
			same := right == chosen || wants[right] == wants[chosen]
			if m.rows++; same && math.IsNaN(wants[right]) == math.IsNaN(gots[chosen]) {
				m.agreed++
			}
		}
	}
}

// scoreAxis returns the axis along which a value holds scores to choose from, if it seems to.
// Hidden states, caches and pictures do not.
func scoreAxis(v *graph.Value, shape []int64) (axis int, ok bool) {
	if v == nil || len(shape) == 0 {
		return 0, false
	}
	source := sourceOf(v)
	name := strings.ToLower(v.Name())
	named := strings.Contains(name, "logit") || strings.Contains(name, "prob") || strings.Contains(name, "score")
	switch axis = len(shape) - 1; {
	case source != nil && ops.IsSoftmax(source):
		if first, end, err := ops.SoftmaxAxes(source, len(shape)); err == nil && end == first+1 {
			axis = first
		}
	case len(shape) > 3 && (named || ops.AllAre(shape[2:], 1)):
		axis = 1
	case len(shape) > 3, !named && source != nil && ops.IsNormalization(source), !named && strings.Contains(name, "hidden"):
		return 0, false
	}
	return axis, shape[axis] > 1
}

// sourceOf returns the node that computes v, behind any change of type, or nil.
func sourceOf(v *graph.Value) *graph.Node {
	seen := map[*graph.Node]bool{} // a broken model may have a cycle
	n := v.Producer()
	for n != nil && !seen[n] && (ops.IsQuantizer(n) || ops.IsCast(n) || n.Is("Identity")) {
		seen[n], n = true, n.Input(0).Producer()
	}
	return n
}
