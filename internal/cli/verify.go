package cli

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/live"
)

// verifyFlags are --verify and its settings, for every command that writes a model.
type verifyFlags struct {
	enabled bool
	compareFlags
}

func (v *verifyFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&v.enabled, "verify", false, "run the model in ONNX Runtime before and after, and write nothing if the results differ")
	v.compareFlags.register(command)
}

// delivered ends the document of a command that writes a model.
type delivered struct {
	Verified *compared `json:"verified,omitempty"`
	Output   written   `json:"output"`
}

// A verification is a change to be checked.
type verification struct {
	before, after *graph.Model
	options       live.CompareOptions // Dims and Shapes; Part if after was cut from before

	// To name the rule at fault, list those that were applied, in the order of
	// their first use, and say how to do the work again without some of them.
	rules   []string
	without func(skipped []string) (*graph.Model, error)
}

// verify returns nil and no error without --verify. If the results differ, the
// error says where, and ends the command with status 1.
func (a *app) verify(flags *verifyFlags, v verification) (result *compared, err error) {
	if !flags.enabled {
		if len(flags.feeds) > 0 || flags.rtol != nil || flags.atol != nil {
			a.warnOncef("nothing was verified: --feed, --rtol and --atol go with --verify")
		}
		return nil, nil
	}
	if v.options, err = flags.options(v.before, v.options); err != nil {
		return nil, err
	}
	err = flags.runtime.with(func(runtime *live.Runtime) error {
		locating := v.options
		locating.Locate = true
		if result, err = a.compare(runtime, v.before, v.after, locating); err != nil {
			return fmt.Errorf("cannot verify: %w", err)
		}
		if result.Equal {
			return nil
		}
		return failure{statusNo, "verification-failed", errors.New(result.complaint() + a.blame(runtime, v) + "; nothing was written")}
	})
	if err == nil && slices.ContainsFunc(result.Outputs, func(v comparedValue) bool { return v.Blank }) {
		a.warnf("an output was only zeros or NaN, which shows little; --feed gives the model real inputs")
	}
	return result, err
}

func (c *compared) complaint() string {
	if c.Failure != "" {
		return "verification failed: the result " + c.Failure
	}
	output := c.Outputs[slices.IndexFunc(c.Outputs, func(v comparedValue) bool { return !v.Equal })]
	text := "verification failed: output " + output.describe()
	if output.Mismatch == "" {
		text += fmt.Sprintf(" (rtol %g; %s)", c.RTol, output.Trial)
	}
	if c.First != nil && c.First.Name != output.Name {
		text += "; it begins at " + c.First.describe()
	}
	return text
}

// blame finds the shortest run of rules that spoils the model, and names its last.
func (a *app) blame(runtime *live.Runtime, v verification) string {
	var err error
	count := sort.Search(len(v.rules), func(count int) bool {
		var m *graph.Model
		var c *compared
		if err == nil {
			m, err = v.without(v.rules[count:])
		}
		if err == nil {
			c, err = a.compare(runtime, v.before, m, v.options)
		}
		return err != nil || !c.Equal
	})
	if err != nil || count == 0 {
		return ""
	}
	return "; the rule at fault is " + v.rules[count-1]
}

// printVerified adds a line to a text report, if there was a verification.
func (a *app) printVerified(c *compared) {
	if c == nil {
		return
	}
	worst, random := measure(0), 0
	for _, v := range c.Outputs {
		if v.Random {
			random++
		} else {
			worst = max(worst, v.MaxError)
		}
	}
	outcome := "identical results"
	if worst > 0 {
		outcome = fmt.Sprintf("largest error %v (rtol %g)", worst, c.RTol)
	}
	if random == len(c.Outputs) {
		outcome = "it runs, but its outputs are random and were not compared"
	} else if random > 0 {
		outcome += fmt.Sprintf("; %s not compared", console.Count(random, "random output"))
	}
	a.out.Printf("%s in ONNX Runtime %s, in %s: %s.\n", console.Good("Verified"), c.ORTVersion, console.Count(len(c.Trials), "trial"), outcome)
}
