package fixedcache

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A stepper computes positional values as the original does for one token.
type stepper struct {
	*Plan
	past               int64
	constants, current map[*graph.Value]*tensorvalue.Value

	// An infinity has no defined value as an integer, and T5 casts one that it then leaves unused. It becomes filler.
	filler float64
	filled bool
}

// compute gives the values with so many tokens cached.
func (s *stepper) compute(past int64, values []*graph.Value) ([]*tensorvalue.Value, error) {
	s.past, s.filled = past, false
	results, err := s.computeWith(0, values)
	if err != nil || !s.filled {
		return results, err
	}
	again, err := s.computeWith(1, values)
	if err == nil && !slices.EqualFunc(results, again, (*tensorvalue.Value).Equal) {
		err = errors.New("an infinity is cast to an integer, which runtimes do in different ways")
	}
	return results, err
}

func (s *stepper) computeWith(filler float64, values []*graph.Value) ([]*tensorvalue.Value, error) {
	s.filler = filler
	clear(s.current)
	return s.values(values)
}

func (s *stepper) values(list []*graph.Value) (results []*tensorvalue.Value, err error) {
	results = make([]*tensorvalue.Value, len(list))
	for i, v := range list {
		if results[i], err = s.value(v); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (s *stepper) value(v *graph.Value) (result *tensorvalue.Value, err error) {
	if v == nil {
		return nil, nil
	}
	t, known := v.Constant(), s.current
	if t != nil || s.class(v) == constant && v.Graph().Owner() == nil {
		known = s.constants
	}
	switch n := v.Producer(); {
	case known[v] != nil:
	case t != nil:
		known[v], err = t.Value()
	case n == nil:
		known[v], err = s.input(v)
	default:
		var results []*tensorvalue.Value
		results, err = s.run(n)
		for i, result := range results {
			known[n.Output(i)] = result
		}
	}
	return known[v], err
}

func (s *stepper) input(v *graph.Value) (*tensorvalue.Value, error) {
	if s.class(v) != positional {
		return nil, fmt.Errorf("%q is not defined", v.Name())
	}
	return s.Feed(v, s.past)
}

// Feed gives one of the original's masks or positions, for one token after so many.
func (f *Interface) Feed(v *graph.Value, past int64) (*tensorvalue.Value, error) {
	t := v.Type()
	if slices.Contains(f.Masks, v.Name()) {
		return tensors.New(t.Elem, []int64{1, past + 1}, slices.Repeat([]int64{1}, int(past+1)))
	}
	shape := make([]int64, len(t.Shape))
	for i, d := range t.Shape {
		size, _ := d.Size()
		shape[i] = max(size, 1)
	}
	return tensors.New(t.Elem, shape, slices.Repeat([]int64{past}, int(ops.Product(shape))))
}

func (s *stepper) run(n *graph.Node) ([]*tensorvalue.Value, error) {
	if n.Is("Shape", "Size") && s.class(n.Input(0)) == content {
		dims := s.layout(n.Input(0)).at(step{s.past, 1})
		if n.Is("Size") {
			return []*tensorvalue.Value{tensorvalue.Scalar(ops.Product(dims))}, nil
		}
		start, end := ops.ShapeRange(n, len(dims))
		return []*tensorvalue.Value{tensorvalue.Vector(dims[start:end]...)}, nil
	}
	inputs, err := s.values(n.Inputs())
	if err != nil {
		return nil, err
	}
	if n.Is("If") && inputs[0].Len() == 1 {
		return s.values(ops.Branch(n, inputs[0].At(0) == true).Outputs())
	}
	if n.Is("Cast") && inputs[0].Type().IsFloat() && ops.Elem(n, "to").IsInteger() {
		if inputs[0], err = s.finite(inputs[0]); err != nil {
			return nil, err
		}
	}
	results, err := eval.Run(n, inputs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", describe(n), err)
	}
	return results, nil
}

func (s *stepper) finite(x *tensorvalue.Value) (*tensorvalue.Value, error) {
	numbers, err := x.Float64s()
	if err != nil {
		return nil, err
	}
	numbers = slices.Clone(numbers)
	for i, number := range numbers {
		if math.IsInf(number, 0) || math.IsNaN(number) {
			numbers[i], s.filled = s.filler, true
		}
	}
	return tensors.New(x.Type(), x.Shape(), numbers)
}
