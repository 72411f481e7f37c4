package cli

import (
	"context"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

// runFit lets the compiler judge the steps of --faster, where it is installed. The report says if it is not.
func (f *fitFlags) runFit(a *app, m *graph.Model, target epcompat.Target, options fit.Options) (*fit.Result, error) {
	ctx := context.Background()
	if options.Faster && !f.noCompile {
		runtime, err := live.Open(ctx, f.verify.runtime.Config)
		if err != nil && f.verify.runtime.Library != "" {
			return nil, runtimeFailure(err)
		} else if err == nil {
			defer runtime.Close()
			options.Estimate = runtime.Estimator(ctx, a.status.follow())
		}
	}
	return fit.Run(ctx, m, target, options)
}
