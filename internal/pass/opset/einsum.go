package opset

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A term is a tensor with a letter for each axis.
type term struct {
	value   *graph.Value
	letters []rune
}

// einsum contracts the operands from left to right, with one MatMul for each pair.
func einsum(s *site) error {
	terms, result, err := s.einsumTerms()
	if err != nil {
		return err
	}
	y := terms[0]
	for i, next := range terms[1:] {
		needed := slices.Clone(result)
		for _, later := range terms[i+2:] {
			needed = append(needed, later.letters...)
		}
		y = s.contract(s.sumAllBut(y, slices.Concat(needed, next.letters)), s.sumAllBut(next, slices.Concat(needed, y.letters)), needed)
	}
	return s.replace(s.arrange(s.sumAllBut(y, result), result))
}

func (s *site) einsumTerms() (terms []term, result []rune, err error) {
	e, err := ops.EinsumOf(s.Node, func(i int) int { return s.Editor.Rank(s.In(i)) })
	if errors.Is(err, ops.ErrEinsumRank) {
		return nil, nil, edit.ErrNoRank
	}
	for i, letters := range e.Operands {
		terms = append(terms, s.diagonal(term{s.In(i), letters}))
	}
	return s.withoutBroadcastSums(terms, e.Result), e.Result, err
}

// diagonal leaves one axis for each letter that t repeats.
func (s *site) diagonal(t term) term {
	for second, letter := range t.letters {
		first := slices.Index(t.letters, letter)
		if first == second {
			continue
		}
		others := slices.DeleteFunc(ops.Span(0, len(t.letters)), func(axis int) bool { return axis == first || axis == second })
		square := s.Transpose(t.value, append(slices.Clone(others), first, second)...)
		flat := s.reshape(square, s.DimsAt(t.value, others...), s.Count(t.value, first, second))
		size := s.Dim(t.value, first)
		picks := s.Known(s.Op("Mul", s.count(size), s.Op("Add", size, s.Integer(1))))
		letters := slices.Delete(slices.Delete(slices.Clone(t.letters), second, second+1), first, first+1)
		return s.diagonal(term{s.OnAxis(len(others)).Op("Gather", flat, picks), append(letters, letter)})
	}
	return t
}

// withoutBroadcastSums drops each summed axis of size 1 that another term has at another size, as a MatMul cannot broadcast it.
func (s *site) withoutBroadcastSums(terms []term, result []rune) []term {
	isOne := func(t term, axis int) bool { return s.Fact(t.value).Dim(axis).Is(1) }
	longer := map[rune]bool{}
	for _, t := range terms {
		for axis, letter := range t.letters {
			longer[letter] = longer[letter] || !isOne(t, axis)
		}
	}
	for i, t := range terms {
		terms[i] = s.sumAllBut(t, slices.DeleteFunc(slices.Clone(t.letters), func(letter rune) bool {
			return longer[letter] && isOne(t, slices.Index(t.letters, letter)) && !slices.Contains(result, letter)
		}))
	}
	return terms
}

// among returns the letters that are, or are not, in a set.
func among(letters, set []rune, in bool) []rune {
	return slices.DeleteFunc(slices.Clone(letters), func(letter rune) bool { return slices.Contains(set, letter) != in })
}

func (t term) axes(letters []rune) []int {
	axes := make([]int, len(letters))
	for i, letter := range letters {
		axes[i] = slices.Index(t.letters, letter)
	}
	return axes
}

func (s *site) sumAllBut(t term, kept []rune) term {
	summed := among(t.letters, kept, false)
	if len(summed) == 0 {
		return t
	}
	return term{s.With(graph.IntAttr("keepdims", 0)).Along("ReduceSum", t.value, t.axes(summed)...), among(t.letters, kept, true)}
}

func (s *site) arrange(t term, order []rune) *graph.Value {
	if slices.Equal(t.letters, order) {
		return t.value
	}
	return s.Transpose(t.value, t.axes(order)...)
}

// stretch broadcasts the summed axes of t that may be of size 1 where those of other are not.
func (s *site) stretch(t, other term, summed []rune) term {
	sizes, needed := slices.Repeat([]*graph.Value{s.Ints(1)}, len(t.letters)), false
	theirs := other.axes(summed)
	for i, axis := range t.axes(summed) {
		size, otherSize := s.Fact(t.value).Dim(axis), s.Fact(other.value).Dim(theirs[i])
		if !edit.SameDim(size, otherSize) && !sym.Differ(size, sym.Int(1)) {
			sizes[axis], needed = s.DimsAt(other.value, theirs[i]), true
		}
	}
	if needed {
		t.value = s.Op("Expand", t.value, s.Known(s.Concat(0, sizes...)))
	}
	return t
}

// contract multiplies two terms, and sums over the shared letters that are not needed.
func (s *site) contract(a, b term, needed []rune) term {
	shared := among(a.letters, b.letters, true)
	batch, inner := among(shared, needed, true), among(shared, needed, false)
	rows, columns := among(a.letters, shared, false), among(b.letters, shared, false)
	a, b = s.stretch(a, b, inner), s.stretch(b, a, inner)
	sizes := func(t term, letters []rune) *graph.Value { return s.DimsAt(t.value, t.axes(letters)...) }
	matrix := func(t term, first, second []rune) *graph.Value {
		x := s.arrange(t, slices.Concat(batch, first, second))
		if len(first) == 1 && len(second) == 1 {
			return x
		}
		return s.reshape(x, sizes(t, batch), s.Count(t.value, t.axes(first)...), s.Count(t.value, t.axes(second)...))
	}
	y := s.Op("MatMul", matrix(a, rows, inner), matrix(b, inner, columns))
	if len(rows) != 1 || len(columns) != 1 {
		y = s.reshape(y, s.DimsAt(y, ops.Span(0, len(batch))...), sizes(a, rows), sizes(b, columns))
	}
	return term{y, slices.Concat(batch, rows, columns)}
}
