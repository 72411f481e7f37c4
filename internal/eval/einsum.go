package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A label names a dim in an Einsum equation. The dims under an ellipsis count down to -1.
type label = rune

// A labelled is a tensor with a label for each dim.
type labelled struct {
	*tensor
	labels []label
}

func einsum[T number](c *call) error {
	operands, output, err := parseEquation(c.string("equation"), c.in)
	if err != nil {
		return err
	}
	total := labelled{tensor: tensorvalue.Scalar[T](1)}
	for i, next := range operands {
		keep := slices.Clone(output)
		for _, later := range operands[i+1:] {
			keep = union(keep, later.labels)
		}
		present := union(total.labels, next.labels)
		keep = slices.DeleteFunc(keep, func(l label) bool { return !slices.Contains(present, l) })
		if total, err = contract[T](c, total, next, keep); err != nil {
			return err
		}
	}
	return c.emit(total.tensor, nil)
}

func union(lists ...[]label) (all []label) {
	for _, l := range slices.Concat(lists...) {
		if !slices.Contains(all, l) {
			all = append(all, l)
		}
	}
	return all
}

// contract multiplies two operands and sums over the labels that are not to be kept.
func contract[T number](c *call, a, b labelled, keep []label) (labelled, error) {
	all := union(keep, a.labels, b.labels)
	shape := ones(len(all))
	var strides [2][]int64
	for k, operand := range []labelled{a, b} {
		strides[k] = make([]int64, len(all))
		for i, stride := range broadcastStrides(operand.Shape(), operand.Rank()) {
			at, dim := slices.Index(all, operand.labels[i]), operand.Shape()[i]
			diagonal := operand.Shape()[slices.Index(operand.labels, operand.labels[i])]
			if dim != diagonal || dim != 1 && shape[at] != 1 && dim != shape[at] {
				return a, fmt.Errorf("shape %v disagrees with the equation", operand.Shape())
			}
			if strides[k][at] += stride; dim != 1 {
				shape[at] = dim
			}
		}
	}
	out, y, err := allocate[T](c, shape[:len(keep)])
	if err = errors.Join(err, c.spend(shape...)); err != nil {
		return a, err
	}
	p, q := values[T](a.tensor), values[T](b.tensor)
	into := append(stridesOf(out.Shape()), make([]int64, len(all)-len(keep))...)
	for r := range rows(shape, strides[0], strides[1], into) {
		for i := range r.n {
			y[r.from[2]+i*r.step[2]] += times(p[r.from[0]+i*r.step[0]], q[r.from[1]+i*r.step[1]])
		}
	}
	return labelled{out, keep}, nil
}

func parseEquation(equation string, inputs []*tensor) (operands []labelled, output []label, err error) {
	invalid := fmt.Errorf("equation %q does not suit the inputs", equation)
	left, right, explicit := strings.Cut(strings.NewReplacer(" ", "", "...", ".").Replace(equation), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(inputs) {
		return nil, nil, invalid
	}
	var used []label
	hidden := 0
	for i, term := range terms {
		covered := max(inputs[i].Rank()-len(term)+1, 0)
		labels, ok := parseTerm(term, covered)
		if !ok || len(labels) != inputs[i].Rank() {
			return nil, nil, invalid
		}
		if strings.Contains(term, ".") {
			hidden = max(hidden, covered)
		}
		operands, used = append(operands, labelled{inputs[i], labels}), append(used, labels...)
	}
	if !explicit {
		repeated := func(l label) bool { return l > 0 && strings.Count(left, string(l)) > 1 }
		return operands, slices.DeleteFunc(slices.Sorted(slices.Values(union(used))), repeated), nil
	}
	output, ok := parseTerm(right, hidden)
	if !ok || len(union(output)) != len(output) || len(union(used, output)) != len(union(used)) {
		return nil, nil, invalid
	}
	return operands, output, nil
}

// parseTerm reads letters and at most one ellipsis, written as a dot, that covers the given number of dims.
func parseTerm(term string, covered int) (labels []label, ok bool) {
	for _, r := range term {
		switch {
		case r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z':
			labels = append(labels, r)
		case r == '.':
			for i := -covered; i < 0; i++ {
				labels = append(labels, label(i))
			}
		default:
			return nil, false
		}
	}
	return labels, strings.Count(term, ".") <= 1
}
