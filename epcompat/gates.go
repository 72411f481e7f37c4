package epcompat

import (
	"cmp"
	"fmt"
	"time"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Gates turn a placement into a yes or a no. One that is nil is open.
type Gates struct {
	// MinCoverage is the least effective coverage, from 0 to 1, of both the nodes and the MACs.
	MinCoverage   *float64
	MaxPartitions *int
	// MaxHazards is the most that Report.HazardNodes may be.
	MaxHazards *int
	// MaxTime is the most that Report.Time may be. It is missed too if there is none, or if that leaves out any MACs.
	MaxTime *time.Duration
}

// Judge reports whether r passes, and records in r.GatesMissed how it does not.
// A model that does not load passes only if all the gates are open.
func (g Gates) Judge(r *Report) bool {
	r.GatesMissed = g.missed(r)
	return len(r.GatesMissed) == 0
}

func (g Gates) missed(r *Report) []string {
	var missed []string
	if r.Loads == No && g != (Gates{}) {
		return []string{"the model does not load"}
	}
	if g.MinCoverage != nil {
		coverage := r.EffectiveCoverage()
		share, of := coverage.Nodes, "nodes"
		if coverage.MACsKnown && coverage.MACs < share {
			share, of = coverage.MACs, "MACs"
		}
		if share < *g.MinCoverage {
			missed = append(missed, fmt.Sprintf("coverage is %s of the %s, below --min-coverage %.6g", console.Percent(share), of, 100**g.MinCoverage))
		}
	}
	if g.MaxPartitions != nil && r.Partitions > *g.MaxPartitions {
		missed = append(missed, fmt.Sprintf("there are %s, above --max-partitions %d", console.Count(r.Partitions, "partition"), *g.MaxPartitions))
	}
	if g.MaxHazards != nil && r.HazardNodes() > *g.MaxHazards {
		missed = append(missed, fmt.Sprintf("there are hazards at %s, above --max-hazards %d", console.Count(r.HazardNodes(), "node"), *g.MaxHazards))
	}
	if g.MaxTime != nil {
		if why := r.slowerThan(*g.MaxTime); why != "" {
			missed = append(missed, why)
		}
	}
	return missed
}

// slowerThan says why the report does not show that the model keeps within a time. It is empty if it does.
func (r *Report) slowerThan(most time.Duration) string {
	switch {
	case r.Time == nil && r.Untimed == "" && r.Compiles && r.Partitions == 0:
		return "--max-time has no time to judge: nothing is on the provider"
	case r.Time == nil:
		return "--max-time has no time to judge: " + cmp.Or(r.Untimed, "the target has no cost model")
	case r.Time.Duration() > most:
		return fmt.Sprintf("the time is %s, above --max-time %s", console.Duration(r.Time.Duration()), console.Duration(most))
	}
	for _, n := range r.Nodes {
		if n.MACs > 0 && (n.Placement != OnEP || !r.Time.Live && n.Unpriced) {
			return fmt.Sprintf("--max-time cannot be judged: the time leaves out the MACs of %s %s", n.Node.Path(), n.Node.Op())
		}
	}
	return ""
}
