package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// A Placer is the real runtime; session.Runtime is one.
type Placer interface {
	Place(ctx context.Context, m *graph.Model, o session.PlaceOptions) (*session.Placement, error)
}

// A Run puts cases to one provider.
type Run struct {
	Runtime  Placer
	Judge    *Judge       // if not nil, it is asked and not the runtime
	Provider ort.Provider // by its short name
	// Target is what to compare the answers with. If nil, there is no profile yet.
	Target *epcompat.Target
	// Quick leaves out the provider's compiler, except where the prediction is that the load fails.
	Quick    bool
	Journal  *Journal       // may be nil
	Progress func(done int) // may be nil
}

// A Result is a case with its answer.
type Result struct {
	Case
	Answer
	// Disagreement says how the prediction is wrong; it is empty if it is right or there is none.
	Disagreement string `json:"disagreement,omitempty"`
	// Predicted is the time in microseconds by the profile's prices, for an answer that has one.
	Predicted float64 `json:"predicted,omitempty"`
}

// Do returns a result for each case that the runtime finds valid.
func (r Run) Do(ctx context.Context, cases []Case) ([]Result, error) {
	var results []Result
	for i, c := range cases {
		if r.Progress != nil {
			r.Progress(i)
		}
		result, err := r.one(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("case %s: %w", c, err)
		}
		if !result.invalid() {
			results = append(results, result)
		}
	}
	return results, nil
}

func (r Run) one(ctx context.Context, c Case) (Result, error) {
	result := Result{Case: c}
	m, err := c.Model()
	if err != nil {
		return result, err
	}
	var report *epcompat.Report
	if r.Target != nil {
		if report, err = epcompat.Analyze(m, *r.Target, epcompat.Options{SkipRemedies: true}); err != nil {
			return result, err
		}
	}
	quick := r.Quick && (report == nil || report.Loads != epcompat.No)
	result.Answer, err = r.Journal.recall(c, func() (Answer, error) { return r.ask(ctx, m, quick) })
	if err == nil && report != nil {
		result.Disagreement = result.disagreement(report)
	}
	return result, err
}

func (r Run) ask(ctx context.Context, m *graph.Model, quick bool) (Answer, error) {
	if r.Judge != nil {
		return r.Judge.ask(ctx, m)
	}
	placement, err := r.Runtime.Place(ctx, m, session.PlaceOptions{Providers: []ort.Provider{r.Provider}, SkipCompile: quick})
	if errors.Is(err, ort.ErrTimeout) {
		placement, err = &session.Placement{Failure: err.Error()}, nil
	}
	if err != nil {
		return Answer{}, err
	}
	answer := answerOf(placement, r.Provider.Name)
	// These words also come from a kernel of the CPU that finds its node invalid. If the CPU does not, the provider has failed.
	if _, why, thrown := strings.Cut(answer.Failure, thrownAtLoad); thrown {
		alone, err := r.Runtime.Place(ctx, m, session.PlaceOptions{})
		if err != nil {
			return Answer{}, err
		}
		if !(Answer{Failure: alone.Failure}).invalid() {
			answer.Failure = strings.TrimLeft(why, ": ")
		}
	}
	return answer, nil
}
