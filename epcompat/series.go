package epcompat

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay/prepare"
)

// A Series predicts one model after another on a target, as a search does. Of each it infers, folds and judges only what
// differs from those before, so it is quickest on edited clones of one model. It serves one goroutine at a time.
type Series struct {
	target    Target
	providers []*profile.Target
	memory    memory
}

// memory is what one prediction leaves for the next.
type memory struct {
	runtime, exact *facts.Table    // nil until there is one
	folds          *prepare.Memory // nil unless there will be a next
}

// NewSeries returns a series that has seen no model. Its error may match ErrName or ErrNoProfile.
func NewSeries(target Target) (*Series, error) {
	providers, err := target.providers()
	if err != nil {
		return nil, err
	}
	return &Series{target: target, providers: lists.Map(providers, (*profile.Target).Remembering), memory: memory{folds: new(prepare.Memory)}}, nil
}

// Analyze gives the report that the function Analyze gives with SkipRemedies. The series
// compares later models with m, so m must not change any more: edit a clone.
func (s *Series) Analyze(m *graph.Model) (*Report, error) {
	reports, _, err := s.memory.analyze(m, []Target{s.target}, [][]*profile.Target{s.providers}, Options{SkipRemedies: true})
	if err != nil {
		return nil, err
	}
	return reports[0], nil
}

func (last *memory) inferAsRuntime(m *graph.Model, options Options) (_ *facts.Table, err error) {
	if last.runtime != nil {
		last.runtime = last.runtime.Follow(m)
	} else {
		last.runtime, err = facts.Infer(m, facts.Options{Dims: options.Dims, Shapes: options.Shapes, Runtime: true})
	}
	return last.runtime, err
}

// inferExactly follows inferAsRuntime, for the models that need it.
func (last *memory) inferExactly(m *graph.Model) *facts.Table {
	if last.exact != nil {
		last.exact = last.exact.Follow(m)
	} else {
		last.exact = last.runtime.Variant(m, false)
	}
	return last.exact
}
