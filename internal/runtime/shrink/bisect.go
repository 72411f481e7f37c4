package shrink

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// maxSuspects bounds the loads that are lost on wrong guesses.
const maxSuspects = 4

// A bisection looks for the fewest of a list of nodes that have the fault.
type bisection struct {
	*search
	source *cutter
	kept   []*graph.Node
	// complete gives the nodes to cut out for some of kept.
	complete func([]*graph.Node) []*graph.Node
	tried    map[string]bool
}

// cutDown drops whole units, then single nodes, and then outputs.
func (s *search) cutDown(ctx context.Context, source *cutter) error {
	b := &bisection{search: s, source: source, kept: source.mains(), tried: map[string]bool{}}
	b.complete = func(mains []*graph.Node) []*graph.Node { return source.inOrder(source.units(mains)) }
	for _, step := range []func(context.Context) error{b.guess, b.halve, b.thin, b.foldWeights, b.thin, b.dropOutputs} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// keep narrows the search to the nodes if they have the fault.
func (b *bisection) keep(ctx context.Context, nodes []*graph.Node) (bool, error) {
	all := b.complete(nodes)
	ids := make([]int, len(all))
	for i, n := range all {
		ids[i] = n.ID()
	}
	key := fmt.Sprint(ids)
	if len(nodes) == 0 || len(nodes) == len(b.kept) || b.tried[key] {
		return false, nil
	}
	b.tried[key] = true
	c, err := b.source.cut(ctx, all, b.complete(b.kept))
	if err != nil {
		return false, err
	}
	shows, err := b.try(ctx, c, b.source.Case)
	if shows {
		b.kept = nodes
	}
	return shows, err
}

// guess tries the suspects, each with more and more of its neighbours.
func (b *bisection) guess(ctx context.Context) error {
	suspects := b.judge.Suspects(b.source.Model)
	for _, steps := range []int{0, 1, 2, 4} {
		for _, n := range suspects[:min(len(suspects), maxSuspects)] {
			if near := b.source.around(n, b.kept, steps); 2*len(near) <= len(b.kept) {
				if shows, err := b.keep(ctx, near); shows || err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// halve goes on while either half has the fault. It prefers the first, where an error that spreads begins.
func (b *bisection) halve(ctx context.Context) error {
	for {
		middle := len(b.kept) / 2
		shows, err := b.keep(ctx, b.kept[:middle])
		if !shows && err == nil {
			shows, err = b.keep(ctx, b.kept[middle:])
		}
		if !shows || err != nil {
			return err
		}
	}
}

// thin drops ever shorter runs of nodes, the last first, until no single one can go.
func (b *bisection) thin(ctx context.Context) error {
	for length := max(len(b.kept)/4, 1); ; {
		before := len(b.kept)
		for end := before; end > 0; end -= length {
			if _, err := b.keep(ctx, slices.Concat(b.kept[:max(end-length, 0)], b.kept[end:])); err != nil {
				return err
			}
		}
		if length == 1 && len(b.kept) == before {
			return nil
		}
		length = max(min(length, len(b.kept))/2, 1)
	}
}

// foldWeights takes the units apart, and stores the weights that they compute.
func (b *bisection) foldWeights(ctx context.Context) error {
	b.kept, b.complete = b.complete(b.kept), slices.Clone
	_, err := b.keep(ctx, slices.DeleteFunc(slices.Clone(b.kept), func(n *graph.Node) bool { return b.source.fixed[n] && !ops.IsQuantizer(n) }))
	return err
}

func (b *bisection) dropOutputs(ctx context.Context) error {
	for i := len(b.best.Model.Graph().Outputs()) - 1; i >= 0 && len(b.best.Model.Graph().Outputs()) > 1; i-- {
		fewer := b.best.edited(func(m *graph.Model) error {
			m.Graph().RemoveOutput(i)
			return nil
		})
		if _, err := b.try(ctx, fewer, b.source.Case); err != nil {
			return err
		}
	}
	return nil
}
