package transform

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/precision"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
)

// inlineIfUnfit replaces the calls of m's functions if values do not fit float16, since one body cannot have a scale for each call.
func inlineIfUnfit(m *graph.Model, ranges infer.Ranges) error {
	if len(m.Functions()) == 0 {
		return nil
	}
	e, err := rescale.Inline(m.Clone())
	if err != nil {
		return err
	}
	survey, err := surveyHalves(e, ranges, func(*graph.Node) bool { return false })
	if err == nil && len(measuredOf(e.Model, survey).Kept) > 0 {
		_, err = rescale.Inline(m)
	}
	return err
}

// surveyHalves takes each value to be converted, unless it lies between nodes that are kept.
func surveyHalves(e *edit.Editor, ranges infer.Ranges, keep func(*graph.Node) bool) (*rescale.Survey, error) {
	converts := func(n *graph.Node) bool { return n != nil && !keep(n) && !ops.IsQuantizer(n) }
	return rescale.Look(e.Facts, rescale.Conditions{
		Ranges: ranges,
		InHalves: func(v *graph.Value) bool {
			converted := converts(v.Producer())
			for _, use := range v.Uses() {
				converted = converted || converts(use.Node)
			}
			return converted && !ops.IsDequantized(v)
		},
		SquaresInHalves: func(n *graph.Node) bool { return converts(n) && ops.Int(n, "stash_type") != 1 },
	})
}

// fitHalves rescales what does not fit float16, and returns how many values it scaled, and what must stay in float32 even so.
func fitHalves(e *edit.Editor, ranges infer.Ranges, keep func(*graph.Node) bool) (rescaled int, left precision.Measured, err error) {
	survey, err := surveyHalves(e, ranges, keep)
	if err != nil {
		return 0, left, err
	}
	outcome, err := survey.Rescale(e)
	if err == nil && outcome.Changed() {
		survey, err = surveyHalves(e, outcome.Ranges, keep)
	}
	if err != nil {
		return 0, left, err
	}
	return outcome.Values, measuredOf(e.Model, survey), nil
}

// measuredOf keeps the nodes of harmless overflow too, as the infinity that a processor makes of it may turn into NaN. Masks have rules of their own.
func measuredOf(m *graph.Model, s *rescale.Survey) precision.Measured {
	left := precision.Measured{Fits: map[*graph.Value]bool{}, Kept: map[*graph.Node]string{}}
	for v := range m.Graph().Values() {
		if r, measured := s.Ranges[v.Name()]; measured && r.NonFinite() == 0 && !s.IsMask(v) && s.InHalves(v) {
			left.Fits[v] = true
		}
	}
	reasons := [...]string{
		rescale.Overflow:     "its values overflow float16 on the samples",
		rescale.Vanishing:    "its values vanish in float16 on the samples",
		rescale.NearOverflow: "its values come near the end of float16 on the samples",
	}
	for _, f := range s.Findings {
		if !f.Harms && (f.Kind != rescale.Overflow || s.IsMask(f.Value)) {
			continue
		}
		if f.Inside == nil {
			left.Fits[f.Value] = false
		}
		for _, n := range f.Nodes() {
			left.Kept[n] = reasons[f.Kind]
		}
	}
	return left
}
