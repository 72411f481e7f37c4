package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/transform"
)

// withSizes returns a clone of m whose inputs have the given sizes.
func withSizes(m *graph.Model, dims map[string]int64, shapes map[string][]int64) (*graph.Model, error) {
	m = m.Clone()
	if len(dims)+len(shapes) == 0 {
		return m, nil
	}
	return m, transform.FixShapes(m, transform.ShapeOptions{Dims: dims, Shapes: shapes})
}

// loadOn loads m, with its own outputs, on a target whose providers are in o.
func (r *Runtime) loadOn(ctx context.Context, m *graph.Model, target epcompat.Target, o ort.Options) (*Session, error) {
	return r.load(ctx, m.Clone(), loading{values: query.Names(m.Graph().Outputs()), target: &target, options: o})
}

// partitions counts the claims of the target's first provider.
func (s *Session) partitions() (count int) {
	for _, group := range s.loaded.Assignment {
		if group.Provider == s.execution.Target.EP {
			count++
		}
	}
	return count
}

// fork starts a second child process, for work that must not disturb the sessions of r, nor be disturbed by them.
func (r *Runtime) fork(ctx context.Context) (*Runtime, error) {
	forked, err := r.session.Fork(ctx)
	if err != nil {
		return nil, err
	}
	return &Runtime{session: session.Runtime{Runtime: forked}}, nil
}

// firstRunnable offers made-up inputs for m, the most searching first, until run takes some. It returns
// those, or else the first refusal. The given inputs are among them.
func firstRunnable(m *graph.Model, o sample.Options, run func(Tensors) error) (Tensors, error) {
	sampler, err := sample.New(m, o)
	if err != nil {
		return nil, err
	}
	var refusal error
	for _, style := range []sample.Style{sample.Signed, sample.Timid} {
		for _, sizes := range sampler.Sizings()[0] {
			drawn, err := sampler.Inputs(sample.Trial{Sizes: sizes, Style: style, Switches: sampler.Switches()[0]})
			if err == nil {
				inputs := tensorsIn(drawn)
				if err = run(inputs); !session.IsRefusal(err) || sampler.Complete() || errors.Is(err, ErrCrashed) {
					return inputs, err
				}
			}
			refusal = cmp.Or(refusal, err)
		}
	}
	return nil, fmt.Errorf("it takes none of the inputs made up for it; give it sizes or inputs of your own: %w", refusal)
}

// tensorsIn leaves out the values of other kinds.
func tensorsIn(values map[string]ort.Value) Tensors {
	found := make(Tensors, len(values))
	for name, v := range values {
		if v.Tensor != nil {
			found[name] = v.Tensor
		}
	}
	return found
}
