package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
)

func registerGates(command *cobra.Command, g *epcompat.Gates) {
	command.Flags().Func("min-coverage", "exit with 1 unless the provider takes this `PERCENT` of both the nodes and the MACs", func(text string) error {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
			return errors.New("write a percentage from 0 to 100")
		}
		// A gate meant as a fraction would let nearly any model pass.
		if percent > 0 && percent < 1 && !strings.HasSuffix(text, "%") {
			return fmt.Errorf("it is a percentage, so write %.6g, or %s%% if you mean that little", 100*percent, text)
		}
		g.MinCoverage = new(percent / 100)
		return nil
	})
	command.Flags().Func("max-partitions", "exit with 1 if the provider needs more than `N` partitions", countGate(&g.MaxPartitions))
	command.Flags().Func("max-hazards", "exit with 1 if there are hazards at more than `N` nodes", countGate(&g.MaxHazards))
	command.Flags().Func("max-time", "exit with 1 if the predicted time on the provider is above `TIME`, such as 5ms", func(text string) error {
		most, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || most <= 0 {
			return errors.New("write a time above zero with its unit, such as 500us, 2.5ms or 1s")
		}
		g.MaxTime = &most
		return nil
	})
}

func countGate(most **int) func(string) error {
	return func(text string) error {
		count, err := strconv.Atoi(text)
		if err != nil || count < 0 {
			return errors.New("write a whole number of zero or more")
		}
		*most = &count
		return nil
	}
}
