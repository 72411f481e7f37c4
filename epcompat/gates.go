package epcompat

import (
	"fmt"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Gates turn a placement into a yes or a no. One that is nil is open.
type Gates struct {
	// MinCoverage is the least effective coverage, from 0 to 1, of both the nodes and the MACs.
	MinCoverage   *float64
	MaxPartitions *int
	// MaxHazards is the most that Report.HazardNodes may be.
	MaxHazards *int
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
	return missed
}
