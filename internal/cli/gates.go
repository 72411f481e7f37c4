package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/console"
)

// gateFlags turn a placement into a yes or a no.
type gateFlags struct {
	minCoverage   *float64 // from 0 to 1
	maxPartitions *int
}

func (g *gateFlags) register(command *cobra.Command) {
	command.Flags().Func("min-coverage", "exit with 1 unless the provider takes this `PERCENT` of both the nodes and the MACs", func(text string) error {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
			return errors.New("write a percentage from 0 to 100")
		}
		// A gate meant as a fraction would let nearly any model pass.
		if percent > 0 && percent < 1 && !strings.HasSuffix(text, "%") {
			return fmt.Errorf("it is a percentage, so write %.6g, or %s%% if you mean that little", 100*percent, text)
		}
		g.minCoverage = new(percent / 100)
		return nil
	})
	command.Flags().Func("max-partitions", "exit with 1 if the provider needs more than `N` partitions", func(text string) error {
		count, err := strconv.Atoi(text)
		if err != nil || count < 0 {
			return errors.New("write a whole number of zero or more")
		}
		g.maxPartitions = &count
		return nil
	})
}

// missed says how a report falls short of the gates.
func (g *gateFlags) missed(r *epcompat.Report) []string {
	var missed []string
	if r.Loads == epcompat.No && (g.minCoverage != nil || g.maxPartitions != nil) {
		return []string{"the model does not load"}
	}
	if g.minCoverage != nil {
		coverage := r.EffectiveCoverage()
		share, of := coverage.Nodes, "nodes"
		if coverage.MACsKnown && coverage.MACs < share {
			share, of = coverage.MACs, "MACs"
		}
		if share < *g.minCoverage {
			missed = append(missed, fmt.Sprintf("coverage is %s of the %s, below --min-coverage %.6g", console.Percent(share), of, 100**g.minCoverage))
		}
	}
	if g.maxPartitions != nil && r.Partitions > *g.maxPartitions {
		missed = append(missed, fmt.Sprintf("there are %s, above --max-partitions %d", console.Count(r.Partitions, "partition"), *g.maxPartitions))
	}
	return missed
}
