package ruletest

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Extremes says what SameOnExtremes starts from.
type Extremes struct {
	// Given holds ordinary values for some inputs. The others are made up.
	Given map[string]*tensorvalue.Value
	// Kept names inputs that keep their ordinary values, as the runtime trusts them without a check.
	Kept []string
	// Dims gives free dims their ordinary sizes, which are otherwise 3.
	Dims map[string]int64
	// Largest, unless it is 0, limits the floats that are fed to finite ones of at most that magnitude.
	Largest float64
	// Slack is an error that any element may have.
	Slack float64
	// SizesOnly leaves the values ordinary.
	SizesOnly bool
	// MayNotRun lets the test pass although the runtime refuses the original in every trial.
	MayNotRun bool
}

// ExtremesOf reads these directives of a case:
//
//	# kept: a b        inputs that take no extreme values
//	# bound: 1e-6      an error that any element may have
//	# finite: 1e9, …   the largest extreme to feed, and how the runtime's kernel departs from ONNX's definition beyond it
func ExtremesOf(says map[string]string) Extremes {
	number := func(key string) float64 {
		word, _, _ := strings.Cut(says[key], ",")
		number, _ := strconv.ParseFloat(word, 64)
		return number
	}
	return Extremes{Kept: strings.Fields(says["kept"]), Largest: number("finite"), Slack: number("bound")}
}

// SameOnExtremes runs both models in the real runtime on large, tiny, zero and non-finite inputs, and with each free
// dim at 0 and 1. Wherever before runs, after must give its results, element by element.
// It returns the number of such trials, and the test fails if there is none.
func SameOnExtremes(t testing.TB, before, after *graph.Model, o Extremes) (trials int) {
	t.Helper()
	trials, refusal := compareOnExtremes(t, before, after, o)
	if trials == 0 && !o.MayNotRun {
		comparedNothing(t, before, refusal)
	}
	return trials
}

func compareOnExtremes(t testing.TB, before, after *graph.Model, o Extremes) (trials int, refusal error) {
	t.Helper()
	original, err := load(t, before)
	if err != nil {
		return 0, err
	}
	rewritten, err := load(t, after)
	if err != nil {
		t.Fatalf("the result does not load: %v\n%s", err, modeltest.Text(t, after))
	}
	x := extremist{o, kindsOf(before)}
	for label, inputs := range x.trials(t, before) {
		want, err := original.Run(t.Context(), inputs)
		if err != nil {
			refusal = err
			continue
		}
		trials++
		got, err := rewritten.Run(t.Context(), inputs)
		for i := 0; err == nil && i < len(want); i++ {
			difference := x.difference(got[i].Tensor, want[i].Tensor)
			if difference != "" && (!x.sums || !x.isUnstable(t, original, inputs, want, i)) {
				err = fmt.Errorf("output %d: %s", i, difference)
			}
		}
		if err != nil {
			t.Errorf("with %s: %v\n%s", label, err, modeltest.Text(t, after))
			break
		}
	}
	return trials, refusal
}

// isUnstable reports whether the original's own result changes once finite inputs move by a rounding, as where large terms cancel.
func (x extremist) isUnstable(t testing.TB, original *ort.Session, inputs map[string]ort.Value, want []ort.Value, output int) bool {
	t.Helper()
	nudged := maps.Clone(inputs)
	for name, v := range inputs {
		if v.Tensor == nil || !v.Tensor.Type().IsFloat() {
			continue
		}
		step := 0x1p-22
		if v.Tensor.Type().Bits() <= 16 {
			step = 0x1p-9
		}
		numbers, _ := v.Tensor.Float64s()
		for i := range numbers {
			numbers[i] *= 1 + step*float64(i*i%5-2)
		}
		nudged[name] = tensorLike(t, v.Tensor, numbers)
	}
	again, err := original.Run(t.Context(), nudged)
	return err == nil && x.difference(again[output].Tensor, want[output].Tensor) != ""
}

func tensorLike(t testing.TB, like *tensorvalue.Value, numbers []float64) ort.Value {
	t.Helper()
	value, err := tensors.New(like.Type(), like.Shape(), numbers)
	if err != nil {
		t.Fatal(err)
	}
	return ort.Value{Kind: ort.Tensor, Tensor: value}
}

func load(t testing.TB, m *graph.Model) (*ort.Session, error) {
	t.Helper()
	model := ort.Model{Bytes: modeltest.Marshal(t, m, onnxpb.Binary)}
	s, err := orttest.Runtime(t).Load(t.Context(), model, ort.Options{Level: ort.LevelNone, Threads: 1})
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

// kinds tells what the operators of a model leave open.
type kinds struct {
	sums      bool // in an order of the runtime's choice, so that small results have the rounding of large ones
	selects   bool // the greatest of elements, among which a NaN has no place that kernels agree on
	recurs    bool // through gates, which the kernels never quite close, and in which they turn NaN into a number
	truncates bool // floats to integers, which ONNX defines only within the integers' range
}

func kindsOf(m *graph.Model) (k kinds) {
	for n := range m.Graph().AllNodes() {
		k.sums = k.sums || !ops.IsElementwise(n) && !ops.IsQuantizer(n)
		k.selects = k.selects || n.Is("MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "Hardmax", "TopK", "DynamicQuantizeLinear") ||
			slices.Contains([]string{"max", "min"}, n.Attr("reduction").Text())
		k.recurs = k.recurs || ops.IsRecurrent(n)
		k.truncates = k.truncates || n.Is("Cast") && ops.Elem(n, "to").IsInteger()
	}
	return k
}

type extremist struct {
	Extremes
	kinds
}

// numbers lists the extremes of a type. A function of one element is also tried where its formula may change.
func (x extremist) numbers(elem tensorvalue.Type) []float64 {
	if !elem.IsFloat() {
		least, most := ops.IntegerRange(elem)
		list := []float64{0, -1, 1<<24 + 1, math.MinInt32, 1<<32 + 1, least, min(most, 1<<62)}
		return slices.DeleteFunc(list, func(n float64) bool { return n < least || n > most })
	}
	list := []float64{0, math.Copysign(0, -1), 1e-30, -200, 3e4, -1.7e9, 1e20, -1e30, math.Inf(1), math.Inf(-1)}
	for _, size := range []float64{1e-7, 1e-3, 0.5, 0.9999999, 1, 1.0000001, 20, 89, 3e38} {
		if !x.sums {
			list = append(list, size, -size)
		}
	}
	largest := cmp.Or(x.Largest, math.Inf(1))
	if x.truncates {
		largest = min(largest, math.MaxInt32)
	}
	if x.recurs {
		largest = min(largest, 1e3)
	}
	if !x.selects && math.IsInf(largest, 1) {
		list = append(list, math.NaN())
	}
	return slices.DeleteFunc(list, func(n float64) bool { return math.Abs(n) > largest })
}

func (x extremist) trials(t testing.TB, m *graph.Model) iter.Seq2[string, map[string]ort.Value] {
	t.Helper()
	return func(yield func(string, map[string]ort.Value) bool) {
		sizes := freeDims(m, 3)
		maps.Copy(sizes, x.Dims)
		for _, ordinary := range drawn(t, m, x.Given, sizes) {
			if !yield("ordinary inputs", ordinary) {
				return
			}
			for _, name := range slices.Sorted(maps.Keys(ordinary)) {
				varied := x.variations(t, name, ordinary[name].Tensor)
				for _, label := range slices.Sorted(maps.Keys(varied)) {
					inputs := maps.Clone(ordinary)
					inputs[name] = varied[label]
					if !yield(name+" "+label, inputs) {
						return
					}
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(sizes)) {
			for size := range int64(2) {
				small := maps.Clone(sizes)
				small[name] = size
				if !yield(fmt.Sprint("the sizes ", small), drawn(t, m, nil, small)[0]) {
					return
				}
			}
		}
	}
}

// variations puts each extreme into a tensor: at the front, in the middle, and as the scale of all.
func (x extremist) variations(t testing.TB, name string, ordinary *tensorvalue.Value) map[string]ort.Value {
	t.Helper()
	if x.SizesOnly || ordinary == nil || !ordinary.Type().IsFloat() && !ordinary.Type().IsInteger() || slices.Contains(x.Kept, name) {
		return nil
	}
	numbers, _ := ordinary.Float64s()
	varied := map[string]ort.Value{}
	for _, extreme := range x.numbers(ordinary.Type()) {
		all := slices.Repeat([]float64{extreme}, len(numbers))
		for i, n := range numbers {
			if i == 0 && !x.sums || i == len(numbers)/2 || i == 0 && math.IsInf(extreme, 0) {
				varied[fmt.Sprint(extreme, " at ", i)] = tensorLike(t, ordinary, slices.Replace(slices.Clone(numbers), i, i+1, extreme))
			}
			if ordinary.Type().IsFloat() && x.sums && !math.IsInf(extreme, 0) {
				all[i] *= max(-1, min(n, 1))
			}
		}
		varied[fmt.Sprint(extreme, " throughout")] = tensorLike(t, ordinary, all)
	}
	return varied
}

// difference describes the first element that differs by more than rounding, or is "".
func (x extremist) difference(got, want *tensorvalue.Value) string {
	switch {
	case got.Equal(want):
		return ""
	case got.Type() != want.Type() || !slices.Equal(got.Shape(), want.Shape()) || !want.Type().IsFloat():
		return fmt.Sprintf("got %v, want %v", got, want)
	}
	share, floor := 1e-4, 1e-37
	if want.Type().Bits() <= 16 {
		share, floor = 1e-2, 1e-4
	}
	floor = max(floor, x.Slack)
	a, _ := got.Float64s()
	b, _ := want.Float64s()
	for _, n := range b {
		if x.sums && math.Abs(n) < math.MaxFloat32 {
			floor = max(floor, share*math.Abs(n))
		}
	}
	for i := range b {
		if x.selects { // some kernels start from the lowest finite number
			a[i], b[i] = max(a[i], -math.MaxFloat32), max(b[i], -math.MaxFloat32)
		}
		if near := math.Abs(a[i]-b[i]) <= max(floor, share*math.Abs(b[i])) && !math.IsInf(b[i], 0); !near && a[i] != b[i] && !(math.IsNaN(a[i]) && math.IsNaN(b[i])) {
			return fmt.Sprintf("element %d is %v, want %v", i, a[i], b[i])
		}
	}
	return ""
}
