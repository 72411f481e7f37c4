package cure

import (
	"fmt"

	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// Rescale keeps the results for every input. The samples decide only whether it helps.
var Rescale = &Cure{
	Rule: edit.Rule{
		Name: "rescale", Doc: "scale values by powers of two, until those of the samples fit float16",
		Cures: []string{reason.Overflow, reason.Underflow, reason.Headroom},
	},
	Whole: surveyed(func(e *edit.Editor, s *rescale.Survey) (Outcome, error) {
		o, err := s.Rescale(e)
		if err != nil || !o.Changed() {
			return Outcome{}, err
		}
		note := fmt.Sprintf("the factors went into %s and %s", console.Count(o.Constants, "constant"), console.Count(o.Nodes, "new node"))
		return Outcome{Count: max(o.Values, 1), Notes: []string{note}, Ranges: o.Ranges}, nil
	}),
}

// SplitForScale prepares for Rescale.
var SplitForScale = &Cure{
	Rule:  edit.Rule{Name: "split-for-scale", Doc: "split a Softmax or a smooth Relu, so that its input can be rescaled", Cures: []string{reason.Overflow}},
	Whole: surveyed(splitForScale),
}

// splitForScale first fuses a Gelu that is spelled out, since a provider that recognises one would overlook a factor in its constants.
func splitForScale(e *edit.Editor, s *rescale.Survey) (Outcome, error) {
	fused, err := fuseGelu.Apply(e, Case{Nodes: s.Overflowing()})
	if err == nil && fused.Count > 0 {
		s, err = rescale.Look(e.Facts, s.Conditions)
	}
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Count: s.Open(e), Notes: fused.Notes}, nil
}

// surveyed makes a cure that does nothing without measurements.
func surveyed(apply func(*edit.Editor, *rescale.Survey) (Outcome, error)) func(*edit.Editor, Case) (Outcome, error) {
	return func(e *edit.Editor, c Case) (Outcome, error) {
		if c.Measured.Ranges == nil {
			return Outcome{}, nil
		}
		s, err := rescale.Look(e.Facts, c.Measured)
		if err != nil {
			return Outcome{}, err
		}
		return apply(e, s)
	}
}
