package sample

import (
	"fmt"
	"math/rand/v2"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxElements keeps an absurd declared shape from exhausting memory.
const maxElements = 1 << 28

// A drawer makes up one input.
type drawer struct {
	rng   *rand.Rand
	trial Trial
	name  string
	need  need
}

func (d drawer) value(t graph.Type) (ort.Value, error) {
	switch {
	case t.Kind == graph.TensorKind:
		return tensorValue(d.tensor(t.Elem, d.trial.Sizes.of(t.Shape)))
	case t.Item == nil:
	case t.Kind == graph.OptionalKind && d.trial.Style == Signed:
		return d.value(*t.Item)
	case t.Kind == graph.OptionalKind:
		return ort.Value{Kind: ort.None}, nil
	case t.Kind == graph.SequenceKind:
		return pair(ort.Sequence, func(int) (ort.Value, error) { return d.value(*t.Item) })
	case t.Kind == graph.MapKind:
		return pair(ort.Map, func(i int) (ort.Value, error) {
			if i == 0 {
				return tensorValue(tensorvalue.Vector[int64](0, 1, 2).Convert(t.Elem))
			}
			return tensorValue(d.tensor(t.Item.Elem, []int64{3}))
		})
	}
	return ort.Value{}, fmt.Errorf("its type is %v", t)
}

func tensorValue(t *tensorvalue.Value, err error) (ort.Value, error) {
	return ort.Value{Kind: ort.Tensor, Tensor: t}, err
}

func pair(kind ort.Kind, item func(int) (ort.Value, error)) (v ort.Value, err error) {
	v = ort.Value{Kind: kind, Items: make([]ort.Value, 2)}
	for i := 0; i < len(v.Items) && err == nil; i++ {
		v.Items[i], err = item(i)
	}
	return v, err
}

func (d drawer) tensor(elem tensorvalue.Type, shape []int64) (*tensorvalue.Value, error) {
	count, err := tensorvalue.Count(shape)
	if err != nil || count > maxElements {
		return nil, fmt.Errorf("its shape would be %v", shape)
	}
	numbers := make([]float64, count)
	on, isSwitch := d.trial.Switches[d.name]
	switch {
	case isSwitch && on:
		numbers[0] = 1
	case isSwitch:
	case elem == tensorvalue.Bool || d.need.mask && elem.IsInteger():
		d.fillMask(numbers, max(sizeAt(shape, -1), 1))
	case elem.IsFloat() && d.need.below == 0:
		for i := range numbers {
			numbers[i] = d.float()
		}
	default:
		low, high := d.integers(elem)
		for i := range numbers {
			numbers[i] = float64(low + d.rng.Int64N(high-low))
		}
	}
	return tensors.New(elem, shape, numbers)
}

// fillMask makes each row ones and then zeros, as padding does. A row of zeros
// would have attention divide nothing by nothing.
func (d drawer) fillMask(numbers []float64, width int64) {
	for row := 0; row < len(numbers); row += int(width) {
		ones := width
		if d.trial.Style == Signed && width > 1 {
			ones = width/2 + d.rng.Int64N(width-width/2)
		}
		for i := range int(ones) {
			numbers[row+i] = 1
		}
	}
}

func (d drawer) float() float64 {
	switch {
	case d.need.positive || d.trial.Style != Signed:
		return 0.1 + 0.9*d.rng.Float64()
	case d.need.unit:
		return 1.8*d.rng.Float64() - 0.9
	}
	return d.rng.NormFloat64()
}

// integers returns the half-open range to draw from.
func (d drawer) integers(elem tensorvalue.Type) (low, high int64) {
	timid := d.trial.Style == Timid
	low, high = 0, 9
	switch {
	case d.need.count && (timid || d.need.below > 0) && d.need.below != 1:
		return 1, 2
	case d.need.below > 0 && timid:
		return 0, 1
	case d.need.below > 0:
		high = d.need.below
	case timid:
		return 1, 2
	case d.need.count:
		return 1, 4
	case elem.Bits() <= 8 && elem.IsSigned():
		low, high = -128, 128
	case elem.Bits() <= 8:
		high = 256
	case d.need.signed && elem.IsSigned() && d.trial.Style == Signed:
		low = -8
	}
	if elem.IsInteger() && elem.Bits() <= 16 && low >= 0 && elem.IsSigned() {
		high = min(high, 1<<(elem.Bits()-1))
	}
	return low, high
}

// perturbed returns a value near an input's default. Floats keep their sign,
// as a variance must.
func perturbed(t *graph.Tensor, rng *rand.Rand) (*tensorvalue.Value, error) {
	numbers, err := tensors.Numbers(t)
	if err != nil {
		return nil, err
	}
	for i, x := range numbers {
		switch {
		case t.Type() == tensorvalue.Bool:
			numbers[i] = 1 - x
		case t.Type().IsInteger():
			numbers[i] = x + 1
		case x == 0:
			numbers[i] = 0.1 * rng.Float64()
		default:
			numbers[i] = x * (0.5 + 0.4*rng.Float64())
		}
	}
	return tensors.New(t.Type(), t.Shape(), numbers)
}
