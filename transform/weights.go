package transform

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Weight reads an initializer or the result of a Constant node, in any graph of the model.
func Weight(m *graph.Model, name string) (*tensorvalue.Value, error) {
	v, err := findValue(m, name)
	if err != nil {
		return nil, err
	} else if query.Stored(v) == nil {
		return nil, badName("%q is no weight: it is fed or computed", name)
	}
	return query.Stored(v).Value()
}

// SetWeight replaces the elements of a weight, or gives an input a default. The
// shape must fit. Floats are rounded to the weight's own type, but none may
// overflow it; any other conversion must be exact. The value must not change afterwards.
func SetWeight(m *graph.Model, name string, value *tensorvalue.Value) error {
	v, err := findValue(m, name)
	if err != nil {
		return err
	}
	want := v.Type()
	if t := query.Stored(v); t != nil {
		want = tensors.TypeOf(t)
	} else if !v.IsInput() || v.Graph() != m.Graph() || want.Kind != graph.TensorKind {
		return badName("%q is neither a weight nor a tensor that the model is fed", name)
	}
	if given := graph.TensorType(want.Elem, graph.Dims(value.Shape()...)...); conflicts(want, given) {
		return fmt.Errorf("%q is %s, but the new value has the shape %v", name, want, value.Shape())
	}
	if value, err = convertWeight(value, want.Elem); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	if n := v.Producer(); n != nil {
		n.RemoveAttr(n.Attrs()[0].Name())
		n.SetAttr(graph.TensorAttr("value", graph.NewTensor(value)))
	} else {
		v.SetInitializer(graph.NewTensor(value))
	}
	return nil
}

func convertWeight(value *tensorvalue.Value, elem tensorvalue.Type) (*tensorvalue.Value, error) {
	if value.Type() == elem {
		return value, nil
	}
	converted, err := value.Convert(elem)
	if err != nil {
		return nil, err
	}
	lost, err := firstLost(value, converted)
	if err == nil && lost >= 0 {
		err = fmt.Errorf("%w: %s cannot hold element %d, which is %s; scale or clip the values", tensorvalue.ErrType, elem, lost, value.Text(lost))
	}
	return converted, err
}

// firstLost returns the first element that a conversion has changed by more than rounding a float, or -1.
func firstLost(value, converted *tensorvalue.Value) (int, error) {
	from, to := value.Type(), converted.Type()
	switch {
	case from.IsComplex() && to.IsComplex():
		lost, err := firstLost(complexParts(value), complexParts(converted))
		return lost >> 1, err
	case from.IsFloat() && to.IsComplex():
		reals, err := value.Convert(complexParts(converted).Type())
		if err != nil {
			return 0, err
		}
		return firstLost(value, reals)
	case from == tensorvalue.String || to == tensorvalue.String || to.IsComplex():
		return firstChanged(value, converted)
	}
	before, err := value.Float64s()
	after, afterErr := converted.Float64s()
	if err = cmp.Or(err, afterErr); err != nil {
		return 0, err
	}
	fits := func(x, y float64) bool { return x == y }
	if from.IsFloat() && to.IsFloat() {
		fits = roundsTo(to)
	}
	for i, x := range before {
		isWide := math.Abs(x) >= 1<<53 && (from.IsInteger() || to.IsInteger()) // two such integers may be one float64
		if !fits(x, after[i]) || isWide && digits(value, i, x) != digits(converted, i, after[i]) {
			return i, nil
		}
	}
	return -1, nil
}

func firstChanged(value, converted *tensorvalue.Value) (int, error) {
	back, err := converted.Convert(value.Type())
	for i := 0; err == nil && i < value.Len(); i++ {
		if back.Text(i) != value.Text(i) {
			return i, nil
		}
	}
	return -1, err
}

// digits writes a whole element in full. x is its value as a float64.
func digits(value *tensorvalue.Value, i int, x float64) string {
	if value.Type().IsFloat() {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return value.Text(i)
}

// roundsTo returns a test of whether y, of a float type, is x rounded. Types of
// 8 bits or fewer saturate, so a finite result does not show that.
func roundsTo(elem tensorvalue.Type) func(x, y float64) bool {
	limit := math.Inf(1)
	if elem.Bits() <= 8 {
		limit = overflowLimit(elem)
	}
	return func(x, y float64) bool {
		switch {
		case math.IsNaN(x) || math.IsNaN(y):
			return math.IsNaN(x) && math.IsNaN(y)
		case math.IsInf(x, 0) || math.IsInf(y, 0):
			return x == y
		}
		return math.Abs(x) < limit && x*y >= 0
	}
}

// overflowLimit returns the largest value of a narrow float type plus half its last step.
func overflowLimit(elem tensorvalue.Type) float64 {
	var largest, second float64
	for code := range 1 << elem.Bits() {
		value, _ := tensorvalue.FromBytes(elem, nil, []byte{byte(code)}) // one byte holds one element
		if numbers, _ := value.Float64s(); numbers[0] > largest && !math.IsInf(numbers[0], 0) {
			largest, second = numbers[0], largest // codes ascend with their values
		}
	}
	return largest + (largest-second)/2
}

// complexParts returns the real and imaginary parts in turn.
func complexParts(value *tensorvalue.Value) *tensorvalue.Value {
	elem := tensorvalue.Float32
	if value.Type() == tensorvalue.Complex128 {
		elem = tensorvalue.Float64
	}
	parts, _ := tensorvalue.FromBytes(elem, []int64{2 * int64(value.Len())}, value.Bytes()) // the sizes agree
	return parts
}
