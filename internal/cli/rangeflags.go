package cli

import (
	"context"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
)

// measure returns the ranges of a model's values on the samples of --feed, or nil without any.
func (a *app) measure(m *graph.Model, feed *feedFlags, runtime *runtimeFlags) (ranges infer.Ranges, err error) {
	samples, err := feed.open(m)
	if samples == nil || err != nil {
		return nil, err
	}
	first, err := samples.At(0)
	if err != nil {
		return nil, err
	}
	var unfed []string
	for _, v := range query.RequiredInputs(m) {
		if first[v.Name()] == nil && v.IsUsed() {
			unfed = append(unfed, v.Name())
		}
	}
	if len(unfed) > 0 {
		a.warnOncef("the samples lack %s; made-up numbers stand in, so the measured ranges may not be the real ones", console.Some(unfed))
	}
	err = runtime.with(func(r *live.Runtime) error {
		ranges, err = r.MeasureRanges(context.Background(), m, live.FillSamples(m, samples, 0), live.RangeOptions{Progress: a.status.follow()})
		return err
	})
	return ranges, err
}
