package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/live"
)

// verifyFlags are --verify and its settings, for every command that writes a model.
type verifyFlags struct {
	enabled bool
	// feedsMore is set by a command that has a use for --feed without --verify.
	feedsMore bool
	compareFlags
}

func (v *verifyFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&v.enabled, "verify", false, "run the model in ONNX Runtime before and after, and write nothing if the results differ")
	v.compareFlags.register(command)
}

// delivered ends the document of a command that writes a model.
type delivered struct {
	Verified *live.Comparison `json:"verified,omitempty"`
	Output   written          `json:"output"`
}

// verify returns nil and no error without --verify, and only describes the change with it.
func (a *app) verify(flags *verifyFlags, describe func() (live.Change, error)) (result *live.Comparison, err error) {
	if !flags.enabled {
		if tolerant := flags.rtol != nil || flags.atol != nil; tolerant && flags.feedsMore {
			a.warnOncef("nothing was verified: --rtol and --atol go with --verify")
		} else if tolerant || flags.feed.given() && !flags.feedsMore {
			a.warnOncef("nothing was verified: --feed, --rtol and --atol go with --verify")
		}
		return nil, nil
	}
	change, err := describe()
	if err != nil {
		return nil, verifyFailure(err)
	}
	options, err := flags.options(change.Before, live.CompareOptions{Progress: a.status.follow()})
	if err != nil {
		return nil, err
	}
	err = flags.runtime.with(func(runtime *live.Runtime) error {
		result, err = runtime.Verify(context.Background(), change, options)
		return verifyFailure(err)
	})
	if err == nil && !flags.feed.given() && slices.ContainsFunc(result.Outputs, func(d live.Difference) bool { return d.Blank }) {
		a.warnf("an output was only zeros or NaN, which shows little; --feed gives the model real inputs")
	}
	return result, err
}

func verifyFailure(err error) error {
	if _, failed := errors.AsType[*live.VerifyError](err); failed {
		return failure{statusNo, "verification-failed", fmt.Errorf("%w; nothing was written", err)}
	} else if errors.Is(err, live.ErrUnverifiable) {
		return usagef("%w", err)
	}
	return err
}

// printDelivered ends the text of a command that writes a model.
func (a *app) printDelivered(d delivered, more ...*live.Comparison) {
	for _, c := range append([]*live.Comparison{d.Verified}, more...) {
		if c != nil {
			_ = c.WriteVerified(a.out) // a failure shows again at the last flush
		}
	}
	a.printWritten(d.Output)
}
