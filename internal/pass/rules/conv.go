package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// fuseIntoConv returns a rule that changes results by rounding only.
func fuseIntoConv(budget *Budget) *edit.Rule {
	f := newFuser(budget)
	return &edit.Rule{
		Name: "fuse-into-conv",
		Doc:  "fold BatchNormalization, or a per-channel Add or Mul, into the Conv or ConvTranspose before it",
		Ops:  affineOps,
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			conv, a, err := affineAfter(e, n, "Conv", "ConvTranspose")
			if conv == nil {
				return err
			}
			bias, err := numbers(conv.Input(2))
			if err != nil {
				return reportable(err)
			}
			run, channelOf := convChannels(e, conv, len(a.scale))
			if channelOf == nil || bias != nil && len(bias) != len(a.scale) {
				return nil
			}
			fuse, err := f.plan(e, conv, a, bias, run, channelOf)
			if err != nil {
				return reportable(err)
			}
			w, c := fuse(s.Builder)
			return s.Replace(s.Like(conv, conv.Input(0), w, c))
		},
	}
}

// convChannels divides a convolution's weights into runs that each feed one
// output channel. The function is nil if they do not fit that many channels.
func convChannels(e *edit.Editor, conv *graph.Node, channels int) (run int, channelOf func(run int) int) {
	shape, static := e.Facts.Of(conv.Input(1)).Static()
	if !static || len(shape) < 3 || slices.Contains(shape, 0) {
		return 0, nil
	}
	run = 1
	for _, d := range shape[2:] {
		run *= int(d)
	}
	rows, columns, groups := int(shape[0]), int(shape[1]), int(ops.Int(conv, "group"))
	switch {
	case conv.Is("Conv") && rows == channels:
		return run * columns, func(row int) int { return row }
	case conv.Is("Conv") || groups < 1 || rows%groups != 0 || columns*groups != channels:
		return 0, nil
	}
	// A ConvTranspose's rows are its input channels, and its columns the outputs of that row's group.
	return run, func(i int) int { return i/columns/(rows/groups)*columns + i%columns }
}
