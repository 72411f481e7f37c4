package cli

import (
	"context"
	"errors"
	"fmt"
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

// confirm replaces predictions by the runtime's answers. A survey leaves out
// the providers that do not run here.
func (f *compatFlags) confirm(a *app, m *graph.Model, predicted []*epcompat.Report, survey bool) (confirmed []*epcompat.Report, err error) {
	options := live.ConfirmOptions{Dims: f.shapes.dims, Shapes: f.shapes.shapes, SkipCompile: f.live.noCompile, Estimate: !f.live.noCompile}
	var absent []string
	err = f.live.runtime.with(func(runtime *live.Runtime) error {
		for _, r := range predicted {
			a.status.show("loading the model on " + r.Target.Label())
			actual, err := runtime.Confirm(context.Background(), m, r, options)
			switch {
			case survey && errors.Is(err, live.ErrUnavailable):
				absent = append(absent, r.Target.String())
			case err != nil:
				return err
			default:
				confirmed = append(confirmed, actual.Report)
				for _, warning := range actual.Report.Warnings[len(r.Warnings):] {
					a.warnOncef("%s", warning)
				}
			}
		}
		return nil
	})
	if err == nil && len(confirmed) == 0 {
		return nil, runtimeFailure(fmt.Errorf("%w: none of %s runs here; name one with --ep to learn why", live.ErrUnavailable, strings.Join(absent, ", ")))
	}
	if len(absent) > 0 {
		a.warnOncef("left out, as they do not run here: %s", strings.Join(absent, ", "))
	}
	return confirmed, err
}
