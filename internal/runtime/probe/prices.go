package probe

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/internal/replay/timing"
)

// A TimeScore says how near predictions are to the compiler's estimates.
type TimeScore struct {
	MedianError float64 `json:"median_error"` // as a share of the estimate
	WithinTwo   float64 `json:"within_factor_of_two"`
}

// Samples are models as the cost model sees them, with the compiler's answers.
type Samples struct {
	Results     []Result
	target, cpu *profile.Target
	tables      []*profile.Times
	samples     []timing.Sample
}

// NewSamples returns an empty list for a target that CheckTimed has passed.
func NewSamples(target *profile.Target) (*Samples, error) {
	tables, err := target.Times()
	if err != nil {
		return nil, err
	}
	cpu, err := profile.Select(profile.Query{EP: "cpu", ORTVersion: target.ORTVersion})
	return &Samples{target: target, cpu: cpu, tables: tables}, err
}

func (s *Samples) add(r Result, m *graph.Model) error {
	steps, err := s.stepsOf(m)
	if err == nil {
		r.Predicted = math.Round(s.microseconds(steps))
		s.Results, s.samples = append(s.Results, r), append(s.samples, timing.Sample{Steps: steps, Cycles: float64(r.Cycles)})
	}
	return err
}

func (s *Samples) stepsOf(m *graph.Model) ([]timing.Step, error) {
	table, err := facts.Infer(m, facts.Options{})
	if err != nil {
		return nil, err
	}
	placed, err := replay.New(table, [][]*profile.Target{{s.target, s.cpu}}).Place(0)
	if err != nil {
		return nil, err
	}
	steps := timing.Steps(placed, s.tables[0].Memory)
	for i := range steps {
		steps[i].Node = nil // which would keep the model in memory
	}
	return steps, nil
}

func (s *Samples) microseconds(steps []timing.Step) (sum float64) {
	times, _ := timing.Microseconds(steps, s.tables)
	for _, time := range times {
		sum += time
	}
	return sum
}

// Score compares the prices, which are the profile's until Fit is called, with the answers. There must be one.
func (s *Samples) Score() (score TimeScore) {
	var misses []float64
	for _, sample := range s.samples {
		ratio := s.microseconds(sample.Steps) * s.tables[0].Megahertz / sample.Cycles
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
	// The median, since the compiler's count of cycles wraps around within three seconds. Its microseconds are rounded down.
	clocks := lists.Map(s.Results, func(r Result) float64 { return float64(r.Cycles) / (float64(r.Microseconds) + 0.5) })
	slices.Sort(clocks)
	own.Megahertz, own.Prices = math.Round(clocks[len(clocks)/2]), timing.Fit(s.samples, base)
	own.Source = fmt.Sprintf("Fitted by onnxtool probe to the compiler's estimates for %s.", console.Count(len(s.samples), "case"))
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
