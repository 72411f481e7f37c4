package probe

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/internal/replay/timing"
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

// A TimeRun asks one chip's compiler for its estimates.
type TimeRun struct {
	Runtime  Estimator
	Target   epcompat.Target
	Journal  *Journal       // may be nil
	Progress func(done int) // may be nil
}

// Do returns a result for each network that the compiler takes whole.
func (r TimeRun) Do(ctx context.Context, cases []Case) ([]Result, error) {
	var results []Result
	for i, c := range cases {
		if r.Progress != nil {
			r.Progress(i)
		}
		answer, err := r.Journal.recall(c, func() (Answer, error) { return r.ask(ctx, c) })
		if err != nil {
			return nil, err
		}
		if answer.Cycles > 0 && answer.Partitions == 1 && answer.Added == 0 {
			results = append(results, Result{Case: c, Answer: answer})
		}
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("the compiler took none of %s whole", console.Count(len(cases), "network"))
	}
	return results, nil
}

func (r TimeRun) ask(ctx context.Context, c Case) (Answer, error) {
	m, err := c.Model()
	if err != nil {
		return Answer{}, err
	}
	e, err := r.Runtime.Estimate(ctx, m, r.Target, live.EstimateOptions{})
	switch {
	case errors.Is(err, live.ErrNoEstimate) || errors.Is(err, live.ErrUnavailable) || ctx.Err() != nil:
		return Answer{}, errors.Join(err, ctx.Err())
	case err != nil:
		return Answer{Failure: err.Error()}, nil //nolint:nilerr // it is the answer
	}
	return Answer{Partitions: e.Partitions, Added: e.CPUNodes, Cycles: e.Cycles, Microseconds: e.Microseconds}, nil
}

// A TimeScore says how near predictions are to the compiler's estimates.
type TimeScore struct {
	MedianError float64 `json:"median_error"` // as a share of the estimate
	WithinTwo   float64 `json:"within_factor_of_two"`
}

// Samples are networks as the cost model sees them, with the compiler's answers.
type Samples struct {
	target    *profile.Target
	tables    []*profile.Times
	samples   []timing.Sample
	megahertz float64
}

// SamplesOf replays the results of a TimeRun on its target, which CheckTimed has passed.
func SamplesOf(target *profile.Target, results []Result) (*Samples, error) {
	tables, err := target.Times()
	if err != nil {
		return nil, err
	}
	cpu, err := profile.Select(profile.Query{EP: "cpu", ORTVersion: target.ORTVersion})
	if err != nil {
		return nil, err
	}
	s := &Samples{target: target, tables: tables}
	var cycles, microseconds float64
	for _, r := range results {
		placed, err := place(r.Case, target, cpu)
		if err != nil {
			return nil, fmt.Errorf("case %s: %w", r.Case, err)
		}
		s.samples = append(s.samples, timing.Sample{Steps: timing.Steps(placed, tables[0].Memory), Cycles: float64(r.Cycles)})
		cycles, microseconds = cycles+float64(r.Cycles), microseconds+float64(r.Microseconds)+0.5 // they are rounded down
	}
	s.megahertz = math.Round(cycles / microseconds)
	return s, nil
}

func place(c Case, providers ...*profile.Target) (*replay.Result, error) {
	m, err := c.Model()
	if err != nil {
		return nil, err
	}
	table, err := facts.Infer(m, facts.Options{})
	if err != nil {
		return nil, err
	}
	return replay.New(table, [][]*profile.Target{providers}).Place(0)
}

// Score compares the prices, which are the profile's until Fit is called, with the answers.
func (s *Samples) Score() (score TimeScore) {
	var misses []float64
	for _, sample := range s.samples {
		times, _ := timing.Microseconds(sample.Steps, s.tables)
		ratio := 0.0
		for _, time := range times {
			ratio += time * s.megahertz / sample.Cycles
		}
		if misses = append(misses, math.Abs(ratio-1)); ratio >= 0.5 && ratio <= 2 {
			score.WithinTwo++
		}
	}
	slices.Sort(misses)
	return TimeScore{misses[len(misses)/2], score.WithinTwo / float64(len(misses))}
}

// MinToFit is the least number of networks from which prices are fitted anew, rather than as factors on another chip's.
const MinToFit = 1000

// Fit fits the chip's prices to the answers, and returns a profile that has them beside those of the other chips.
func (s *Samples) Fit() (*profile.File, error) {
	own, base := *s.tables[0], s.tables[1:]
	if len(base) == 0 && len(s.samples) < MinToFit {
		return nil, fmt.Errorf("%s are too few to fit the prices of %s; give --sample %d or more", console.Count(len(s.samples), "network"), own.Chip, MinToFit+MinToFit/10)
	}
	own.Megahertz, own.Prices = s.megahertz, timing.Fit(s.samples, base)
	own.Source = fmt.Sprintf("Fitted by onnxtool probe to the compiler's estimates for %s.", console.Count(len(s.samples), "network"))
	s.tables = slices.Concat([]*profile.Times{&own}, base)
	all, err := s.target.AllTimes()
	all = slices.Clone(all)
	all[slices.IndexFunc(all, func(t profile.Times) bool { return t.Chip == own.Chip })] = own
	t := s.target
	return &profile.File{
		Format: profile.FormatVersion, EP: t.EP, Devices: []string{t.Device}, Extends: t.EP + ":" + t.Device + "@" + t.EPVersion,
		Times: all, Ops: map[string]*profile.Op{},
	}, err
}
