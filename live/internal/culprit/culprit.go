// Package culprit finds the values that cause the difference between the outputs of two models.
//
// The values that both models have are probes (match.go). Each model runs once and shows them, a stage at a time so
// that memory stays bounded (stages.go). The first model then runs cut at every probe, with each node reading what the
// second model computed. That splits the error of a probe into what it inherits and what it adds (cut.go). The
// outputs' error is handed back along the graph in those proportions (flow.go). That takes all error in a value to
// be equally harmful, so the chief suspects are then put into the first model one at a time, and their effect is
// measured (confirm.go).
package culprit

import (
	"context"
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// Values are the inputs or the results of a run, by name.
type Values = map[string]ort.Value

// A Pair is a value of the first model and its counterpart in the second.
type Pair struct{ A, B *graph.Value }

// A Session is a loaded model.
type Session struct {
	Run   func(context.Context, Values) (Values, error)
	Close func()
}

// Models are the two that are compared, and the means to run them.
type Models struct {
	A, B    *graph.Model
	Outputs []Pair
	// Counterpart proposes a value of B for one of A, beside the one of the same name. It may be nil.
	Counterpart func(*graph.Value) *graph.Value
	// Fused is nil if B runs as it is written. Otherwise a provider runs it, and Fused tells the
	// values that cannot be shown without changing how it computes.
	Fused func(*graph.Value) bool
	// Loose tells the values of B that differ by chance. It may be nil.
	Loose func(*graph.Value) bool
	// Load opens an edited clone of A, or of B if second is set, to give the named values.
	Load func(ctx context.Context, m *graph.Model, values []*graph.Value, second bool) (Session, error)
	// Observe is shown each pair that was compared, as each model gave it. It may be nil.
	Observe func(p Pair, want, got ort.Value)
	// Step is told of the progress through the stages, and then through the suspects. It may be nil.
	Step func(done, total int)
	// Scratch is a folder for a temporary file, which takes as much as the values of one run.
	Scratch string
	// StageBytes bounds the values of A that one stage shows. 0 gives a default.
	StageBytes int64
}

// A Sample is what each model was given, and what each gave for Models.Outputs.
type Sample struct{ InputsA, InputsB, Want, Got Values }

// A Finding is what is known of one value.
type Finding struct {
	Pair
	Share     float64 // of the outputs' squared error
	Confirmed bool    // the share was measured, not estimated
	Error     float64 // the norm of its error over its own norm
	Added     float64 // the same for the error that arises here
	Largest   float64 // magnitude in A
	Rescaled  bool    // B holds it at another scale, which does no harm
}

// SurveyRuns is the least number of runs that Examine needs.
const SurveyRuns = 3

// errUnfaithful means that showing inner values has changed the size of the second model's error.
var errUnfaithful = errors.New("the provider computes otherwise when it shows inner values")

// Examine returns a finding for each value that both models have, in the order in which A computes them.
// It does the work of at most that many runs of a whole model; all beyond four or so confirm suspects.
func Examine(ctx context.Context, m Models, sample Sample, runs int) ([]Finding, error) {
	store, err := newStore(m.Scratch)
	if err != nil {
		return nil, err
	}
	defer store.close()
	s, err := newSurvey(m, sample, store, runs, false)
	if err != nil {
		return nil, err
	}
	err = s.run(ctx)
	if m.Fused != nil && (errors.Is(err, errUnfaithful) || session.IsRefusal(err)) && s.runsLeft >= SurveyRuns {
		// The provider's compiler fuses more than we know of, or cannot show some value.
		if s, err = newSurvey(m, sample, store, s.runsLeft, true); err == nil {
			err = s.run(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	s.flow()
	if err := s.confirm(ctx); err != nil {
		return nil, err
	}
	return s.findings(), nil
}

// Error sums the relative squared errors of the outputs.
func (s Sample) Error(outputs []Pair) (sum float64) {
	for _, p := range outputs {
		sum += outputError(s.Want[p.A.Name()], s.Got[p.B.Name()])
	}
	return sum
}

func (s *survey) findings() []Finding {
	shares, estimated := map[*probe]float64{}, map[*probe]float64{}
	for _, p := range s.probes {
		if shares[p.culprit()] += p.share; !p.confirmed {
			estimated[p.culprit()] += p.share
		}
	}
	var list []Finding
	for _, p := range s.probes {
		if p.kept {
			list = append(list, Finding{
				Pair: Pair{s.blamedValue(p), p.b}, Share: shares[p], Confirmed: estimated[p] < shares[p]/2,
				Error: math.Sqrt(p.relative(p.total)), Added: math.Sqrt(p.relative(p.local)), Largest: p.largest,
				Rescaled: p.rescaled && !p.misscaled,
			})
		}
	}
	return list
}
