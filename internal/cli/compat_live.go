package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

// liveFlags have compat ask the real runtime.
type liveFlags struct {
	enabled, noCompile bool
	runtime            runtimeFlags
}

func (l *liveFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&l.enabled, "live", false, "ask the installed ONNX Runtime, and list where the prediction is wrong")
	command.Flags().BoolVar(&l.noCompile, "no-compile", false, "with --live, skip QNN's compiler: much quicker, but its failures go unseen")
	l.runtime.register(command)
}

// predictor returns what stands in for app.predict. It predicts for the installed versions, unless others are named.
func (l *liveFlags) predictor(a *app) func(*graph.Model, selection, epcompat.Options) ([]*epcompat.Report, error) {
	return func(m *graph.Model, chosen selection, options epcompat.Options) (reports []*epcompat.Report, err error) {
		for _, t := range chosen.targets {
			if _, err := t.WithDefaults(); err != nil && !chosen.survey {
				return nil, targetFailure(err)
			}
		}
		err = l.runtime.with(func(runtime *live.Runtime) (err error) {
			chosen.targets = slices.Clone(chosen.targets)
			for i := 0; err == nil && i < len(chosen.targets); i++ {
				chosen.targets[i], err = runtime.Installed(context.Background(), chosen.targets[i])
			}
			if err == nil {
				reports, err = a.predict(m, chosen, options)
			}
			if err == nil {
				o := live.ConfirmOptions{Dims: options.Dims, Shapes: options.Shapes, SkipCompile: l.noCompile, Estimate: !l.noCompile}
				reports, err = a.confirm(runtime, m, reports, o, chosen.survey)
			}
			return err
		})
		return reports, err
	}
}

// confirm replaces predictions by the runtime's answers. A survey leaves out
// the providers that do not run here.
func (a *app) confirm(runtime *live.Runtime, m *graph.Model, predicted []*epcompat.Report, o live.ConfirmOptions, survey bool) (confirmed []*epcompat.Report, err error) {
	var absent []string
	for _, r := range predicted {
		a.status.show("loading the model on " + r.Target.Label())
		actual, err := runtime.Confirm(context.Background(), m, r, o)
		switch {
		case survey && errors.Is(err, live.ErrUnavailable):
			absent = append(absent, r.Target.String())
		case err != nil:
			return nil, err
		default:
			confirmed = append(confirmed, actual.Report)
			for _, warning := range actual.Report.Warnings[len(r.Warnings):] {
				a.warnOncef("%s", warning)
			}
		}
	}
	if absent = slices.Compact(absent); len(confirmed) == 0 {
		return nil, fmt.Errorf("%w: none of %s runs here; name one with --ep to learn why", live.ErrUnavailable, strings.Join(absent, ", "))
	}
	if len(absent) > 0 {
		a.warnOncef("left out, as they do not run here: %s", strings.Join(absent, ", "))
	}
	return confirmed, nil
}
