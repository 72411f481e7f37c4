package device

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// The terms of the ranking, as shares of the model. They are judgements, which docs/reference/devices.md states.
const (
	partitionCharge = 0.01  // for each partition after the first
	copyCharge      = 0.002 // for each tensor that crosses to or from the CPU
	nearTie         = 0.02
	nextToNothing   = 0.10
)

// A standing is a candidate with its figures.
type standing struct {
	Candidate
	share, score float64
	of           string // what share counts
	// fallback marks a provider on the CPU that comes after an accelerator. It takes
	// everything, which must not outweigh an accelerator that takes most.
	fallback bool
	// guessed marks a report on a chip that the host's may or may not be like, and on which the model does not load.
	guessed bool
}

func (s *standing) loads() bool { return s.Report != nil && s.Report.Loads != epcompat.No }

func (s *standing) worthwhile() bool {
	return s.loads() && (s.score >= nextToNothing || s.Target.EP == "cpu")
}

func (r *resolver) rankByCoverage(pairs []epcompat.Target) error {
	asked := len(pairs)
	hasCPU := slices.ContainsFunc(pairs, func(t epcompat.Target) bool { return t.EP == "cpu" })
	if !hasCPU && (r.Device == "" || r.Device == CPU) {
		pairs = append(pairs, r.cpuTarget())
	}
	standings, err := r.analyze(pairs)
	if err != nil || len(standings) == 0 {
		return err
	}
	winner := choose(standings)
	switch at := slices.Index(standings, winner); {
	case !winner.loads():
		r.warnf("the model would load on none of the candidates")
	case !winner.worthwhile():
		r.warnf("no provider on the %s takes a useful share of the model", r.Device)
	case asked > 0 && at >= asked:
		r.warnf("no requested provider takes a useful share of the model; falling back to the CPU")
	}
	r.Target, r.Candidates = winner.Target, nil
	preferred := true
	for _, s := range standings {
		preferred = preferred && s != winner
		if s.Reason = explain(s, winner); s.guessed {
			s.Hint = `name the chip, as the device's "soc" in a host file`
		} else if preferred && s.Report != nil && len(s.Report.Causes) > 0 {
			s.Hint = s.Report.Causes[0].Remedy
		}
		if s == winner {
			r.Candidates = slices.Insert(r.Candidates, 0, s.Candidate)
		} else {
			r.Candidates = append(r.Candidates, s.Candidate)
		}
	}
	return nil
}

func (r *resolver) analyze(pairs []epcompat.Target) ([]*standing, error) {
	var standings, owners []*standing
	var targets []epcompat.Target
	accelerated := false
	for _, t := range pairs {
		accelerated = accelerated || t.Device != CPU
		s := &standing{Candidate: Candidate{Target: t}, fallback: accelerated && t.Device == CPU}
		standings = append(standings, s)
		possible, err := r.possibleTargets(s)
		if err != nil && !errors.Is(err, epcompat.ErrNoProfile) {
			return nil, err
		}
		for _, t := range possible {
			owners, targets = append(owners, s), append(targets, t)
		}
	}
	reports, err := epcompat.AnalyzeAll(r.Model, targets, epcompat.Options{Dims: r.Dims, Shapes: r.Shapes})
	for i, report := range reports {
		if s := owners[i]; s.Report == nil {
			s.weigh(report)
		} else if s.loads() && report.Loads == epcompat.No {
			s.weigh(report)
			s.guessed = true
		}
	}
	return standings, err
}

// possibleTargets returns the target by which a candidate is scored. If its chip is not known,
// there follows one for each other kind of chip that it may be.
func (r *resolver) possibleTargets(s *standing) ([]epcompat.Target, error) {
	t := s.Target
	chips := profile.PossibleChips(profile.QueryOf(t))
	_, err := t.WithDefaults()
	if errors.Is(err, epcompat.ErrName) && t.SoC != "" {
		r.notes = append(r.notes, fmt.Sprintf("%s does not know the chip %q; judging by its default, if the model loads on every kind of chip", t.EP, t.SoC))
		t.SoC = ""
		_, err = t.WithDefaults()
	}
	if err != nil {
		return nil, err
	}
	targets := []epcompat.Target{t}
	for _, t.SoC = range chips {
		targets = append(targets, t)
	}
	return targets, nil
}

func (s *standing) weigh(report *epcompat.Report) {
	coverage := report.EffectiveCoverage()
	s.Report, s.share, s.of = report, coverage.Nodes, "nodes"
	if coverage.MACsKnown {
		s.share, s.of = coverage.MACs, "MACs"
	}
	s.score = s.share - partitionCharge*float64(max(0, report.Partitions-1)) - copyCharge*float64(len(report.Boundaries))
}

// choose returns the earliest of those that are near the best, in the best tier that has any.
func choose(standings []*standing) *standing {
	for _, inTier := range []func(*standing) bool{
		func(s *standing) bool { return s.worthwhile() && !s.fallback },
		(*standing).worthwhile,
		(*standing).loads,
	} {
		tier := slices.DeleteFunc(slices.Clone(standings), func(s *standing) bool { return !inTier(s) })
		for _, s := range tier {
			if !slices.ContainsFunc(tier, func(other *standing) bool { return other.score > s.score+nearTie }) {
				return s
			}
		}
	}
	return standings[0]
}

func explain(s, winner *standing) string {
	if s.Report == nil {
		return "no profile says what it takes"
	}
	cause := ""
	if causes := s.Report.Causes; len(causes) > 0 && !causes[0].ByDesign {
		cause = ": " + causes[0].Message
	}
	takes := fmt.Sprintf("takes %s of the %s", console.Percent(s.share), s.of)
	if s.Report.Partitions > 1 {
		takes += " in " + console.Count(s.Report.Partitions, "partition")
	}
	if copies := len(s.Report.Boundaries); copies > 0 && s.score < s.share-nearTie {
		takes += " with " + console.Count(copies, "copy")
	}
	switch {
	case s.guessed:
		return fmt.Sprintf("the chip is not known, and on one such as %s the model would not load%s", s.Report.Target.SoC, cause)
	case !s.loads():
		return "the model would not load" + cause
	case s == winner:
		return "chosen: " + takes
	case !s.worthwhile():
		return takes + ", too little to be worth it" + cause
	case s.fallback && !winner.fallback:
		return takes + ", but an accelerator comes first"
	case s.score < winner.score:
		return fmt.Sprintf("%s, which is behind %s%s", takes, winner.Target, cause)
	}
	return fmt.Sprintf("%s, but %s does about as well and comes first", takes, winner.Target)
}
