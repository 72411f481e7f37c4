package culprit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Relative squared errors.
const (
	slight    = 0.0025 // too small to be another scale
	plausible = 0.1    // too small for values that have nothing to do with each other
)

// An alignment is a candidate, brought to the form of the probe.
type alignment struct {
	candidate
	got, unscaled *tensorvalue.Value
	squares       float64
}

// choose pairs a probe with the nearest of its candidates that is credible.
func (s *survey) choose(p *probe) {
	want := s.first.value(p.a)
	p.norm, p.largest = p.masking().size(numbers(want))
	if p.heavy != nil {
		// A product that is small beside what is added to it is not the one that overflows.
		if _, largest := plainMask.size(numbers(s.first.value(p.heavy))); largest >= p.largest/2 {
			p.largest = max(p.largest, largest)
		} else {
			p.heavy = nil
		}
	}
	if p.output {
		s.takeOutput(p, want)
		return
	}
	// A may spell out an activation that B has as one node.
	p.flat = saturationOf(p.a)
	for _, c := range p.candidates {
		if p.flat == nil && c.shown.Name() == p.a.Name() {
			p.flat = saturationOf(c.shown)
		}
	}
	var best *alignment
	for _, c := range p.candidates {
		if a := s.align(p, want, c); a != nil && (best == nil || a.squares < best.squares) {
			best = a
		}
	}
	if best == nil {
		return
	}
	// Of two values that claim the same one, as a Conv and its Relu may, one is mistaken.
	if rival := s.claims[best.shown]; rival != nil && rival.kept && rival.total > 0 && best.squares != rival.total {
		if rival.relative(rival.total) < p.relative(best.squares) {
			return
		}
		rival.kept = rival.output
	}
	s.claims[best.shown] = p
	p.b, p.kept, p.total = best.shown, true, best.squares
	p.got, p.unscaled, p.rescaled = tensor(best.got), tensor(best.unscaled), best.got != best.unscaled
}

// takeOutput compares an output as it is, whatever its form.
func (s *survey) takeOutput(p *probe, want ort.Value) {
	p.b, p.kept = p.candidates[0].shown, true
	got := s.second.value(p.b)
	p.total = p.masking().squares(numbers(want), numbers(got))
	if rival := s.claims[p.b]; rival != nil && rival.relative(rival.total) > p.relative(p.total) {
		rival.kept = rival.output
	}
	s.claims[p.b], s.reference[p.a.Name()] = p, want
	if want.Tensor != nil && got.Tensor != nil && slices.Equal(want.Tensor.Shape(), got.Tensor.Shape()) {
		if t, err := converted(got.Tensor, want.Tensor.Type()); err == nil {
			p.got, p.unscaled = tensor(t), tensor(t)
		}
	}
}

// align returns nil if a candidate does not stand for the probe.
func (s *survey) align(p *probe, want ort.Value, c candidate) *alignment {
	wants, got := numbers(want), s.second.value(c.shown).Tensor
	if want.Tensor == nil || got == nil || len(wants) == 0 || got.Len() != len(wants) {
		return nil
	}
	credible := c.sure || s.madeAlike(p.a, c)
	if want.Tensor.Type().IsFloat() && got.Type().IsInteger() {
		var known bool
		got, known = dequantized(got, c.shown)
		credible = credible && known
	}
	got, err := converted(got, want.Tensor.Type())
	if err != nil {
		return nil
	}
	credible = credible && slices.Equal(withoutOnes(got.Shape()), withoutOnes(want.Tensor.Shape()))
	var best *alignment
	for _, t := range layouts(got, want.Tensor.Shape()) {
		a := &alignment{c, t, t, p.masking().squares(wants, numbers(tensor(t)))}
		if t.Type().IsFloat() && p.relative(a.squares) > slight {
			a.undoScale(wants, p.masking())
		}
		if best == nil || a.squares < best.squares {
			best = a
		}
	}
	if best == nil || !credible && p.relative(best.squares) > plausible {
		return nil
	}
	return best
}

func dequantized(t *tensorvalue.Value, v *graph.Value) (*tensorvalue.Value, bool) {
	grid, known := gridOf(v)
	if !known {
		return t, false
	}
	reals := slices.Clone(numbers(tensor(t)))
	for i, x := range reals {
		reals[i] = grid.Real(float64(x))
	}
	result, _ := tensorvalue.New(t.Shape(), reals) // as many as t has
	return result, true
}

func withoutOnes(shape []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(shape), func(size int64) bool { return size == 1 })
}

// layouts returns the ways to give t a shape: by keeping the order of its elements, or by reordering its axes.
func layouts(t *tensorvalue.Value, shape []int64) (list []*tensorvalue.Value) {
	const most = 7
	from, to := withoutOnes(t.Shape()), withoutOnes(shape)
	add := func(t *tensorvalue.Value) {
		if reshaped, err := t.Reshape(shape); err == nil {
			list = append(list, reshaped)
		}
	}
	add(t)
	squeezed, err := t.Reshape(from)
	if err != nil || len(from) != len(to) || slices.Equal(from, to) {
		return list
	}
	var extend func(perm []int64)
	extend = func(perm []int64) {
		if len(perm) == len(to) {
			g := graph.New("", 21).Graph()
			n := g.AddNode(graph.NodeSpec{Op: "Transpose", Inputs: []*graph.Value{g.AddInput("x", graph.Type{})}, Attrs: []*graph.Attribute{graph.IntsAttr("perm", perm...)}})
			if results, err := eval.Run(n, []*tensorvalue.Value{squeezed}); err == nil {
				add(results[0])
			}
			return
		}
		for axis, size := range from {
			if size == to[len(perm)] && !slices.Contains(perm, int64(axis)) && len(list) < most {
				extend(append(slices.Clip(perm), int64(axis)))
			}
		}
	}
	extend(nil)
	return list
}
