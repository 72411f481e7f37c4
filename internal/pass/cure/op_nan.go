package cure

import (
	"errors"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func nanCures() []*Cure {
	atSource := operator("nan-at-source", "test the operands that give a NaN, such as 0 / 0, in place of the result", "IsNaN", nanAtSource(true), "isnan-infinity")
	return atSource.orElse(nanAtSource(false), "the same while those operands are finite; a NaN or infinity from further back is no longer found")
}

// nanAtSource serves a target that holds NaNs, infinities and large numbers as one, but compares small ones rightly.
func nanAtSource(proved bool) rewrite {
	return func(s site) error {
		t := nanTracer{site: s, ranges: newRanges(s.Editor)}
		found := t.trace(s.In(0), maxDetour)
		switch {
		case proved && t.assumed:
			return errors.New("the operands are not known to be finite")
		case found == nil:
			return errors.New("no Div, Log or Sqrt just before it gives the NaN; test for it outside the model")
		case !s.Editor.SameShape(found, s.In(0)):
			found = s.Op("Expand", found, s.Shape(s.In(0)))
		}
		return s.Replace(found)
	}
}

type nanTracer struct {
	site
	ranges  *ranges
	assumed bool // that a value is finite
}

// trace returns where v is NaN, in a shape that broadcasts to that of v, or nil for nowhere.
func (t *nanTracer) trace(v *graph.Value, steps int) *graph.Value {
	switch n := v.Producer(); {
	case n.Is("Div"):
		t.assumeFinite(n.Inputs()...)
		return t.Op("And", t.By("Equal", n.Input(0), 0), t.By("Equal", n.Input(1), 0))
	case n.Is("Log", "Sqrt"):
		t.assumeFinite(n.Input(0))
		return t.By("Less", n.Input(0), 0)
	case steps == 0:
	case n.Is("Abs", "Neg", "Exp", "Identity"), n.Is("Cast") && t.Editor.Elem(n.Input(0)).IsFloat() && t.Editor.Elem(v).Bits() >= 16:
		return t.trace(n.Input(0), steps-1)
	case n.Is("Add", "Sub", "Mul"):
		for i, other := range n.Inputs() { // a finite constant makes no NaN, unless it is a factor of 0
			if bounds := t.ranges.of(other); t.Fact(other).IsConstant() && bounds.finite() && (!n.Is("Mul") || bounds.low > 0 || bounds.high < 0) {
				return t.trace(n.Input(1-i), steps-1)
			}
		}
	case ops.IsReshape(n) || n.Is("Transpose"):
		found := t.trace(n.Input(0), steps-1)
		if found == nil {
			return nil
		}
		found = t.Op("Expand", found, t.Shape(n.Input(0)))
		return t.With(n.Attrs()...).Op(n.Op(), append([]*graph.Value{found}, n.Inputs()[1:]...)...)
	}
	t.assumeFinite(v)
	return nil
}

func (t *nanTracer) assumeFinite(values ...*graph.Value) {
	for _, v := range values {
		t.assumed = t.assumed || !t.ranges.of(v).finite()
	}
}
