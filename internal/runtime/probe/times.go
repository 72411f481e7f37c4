package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/live"
)

// CheckTimed returns an error unless the target, which may be nil, has prices for its very chip.
func CheckTimed(target *profile.Target) error {
	if target == nil {
		return errors.New("the provider has no profile")
	}
	all, err := target.AllTimes()
	var chips []string
	for _, times := range all {
		chips = append(chips, times.Chip)
	}
	switch {
	case err != nil || slices.Contains(chips, target.Chip.Name):
		return err
	case len(chips) == 0:
		return errors.New("only the compiler of qnn:npu estimates times")
	}
	return fmt.Errorf("%s has no estimates; name one of %s with --soc", target.Chip.Name, strings.Join(chips, ", "))
}

// An Estimator is the real compiler; live.Runtime is one.
type Estimator interface {
	Estimate(ctx context.Context, m *graph.Model, target epcompat.Target, o live.EstimateOptions) (*live.Estimate, error)
}

// A Subject is a model whose time is asked for.
type Subject struct {
	Case
	Build func() (*graph.Model, error)
}

// SubjectOf returns a generated network as a subject.
func SubjectOf(c Case) Subject { return Subject{c, c.Model} }

// A TimeRun asks one chip's compiler for its estimates.
type TimeRun struct {
	Runtime  Estimator
	Target   epcompat.Target
	Journal  *Journal       // may be nil
	Progress func(done int) // may be nil
}

// Do adds to the samples each subject that the compiler takes whole.
func (r TimeRun) Do(ctx context.Context, subjects []Subject, s *Samples) error {
	for i, subject := range subjects {
		if r.Progress != nil {
			r.Progress(i)
		}
		if err := r.one(ctx, subject, s); err != nil {
			return fmt.Errorf("case %s: %w", subject.Case, err)
		}
	}
	return nil
}

func (r TimeRun) one(ctx context.Context, subject Subject, s *Samples) error {
	m, err := subject.Build()
	if err != nil {
		return err
	}
	report, err := epcompat.Analyze(m, r.Target, epcompat.Options{SkipRemedies: true})
	if err != nil || report.Verdict() != epcompat.Whole {
		return err
	}
	answer, err := r.Journal.recall(subject.Case, func() (Answer, error) { return r.ask(ctx, m) })
	// A model of the user's may quantize its inputs and outputs on the CPU.
	if err != nil || answer.Cycles == 0 || answer.Partitions != 1 || answer.Added > 0 && subject.Template != ownModel {
		return err
	}
	return s.add(Result{Case: subject.Case, Answer: answer}, m)
}

func (r TimeRun) ask(ctx context.Context, m *graph.Model) (Answer, error) {
	e, err := r.Runtime.Estimate(ctx, m, r.Target, live.EstimateOptions{})
	switch {
	case errors.Is(err, live.ErrNoEstimate) || errors.Is(err, live.ErrUnavailable) || ctx.Err() != nil:
		return Answer{}, errors.Join(err, ctx.Err())
	case err != nil:
		return Answer{Failure: err.Error()}, nil //nolint:nilerr // it is the answer
	}
	return Answer{Partitions: e.Partitions, Added: e.CPUNodes, Cycles: e.Cycles, Microseconds: e.Microseconds}, nil
}
