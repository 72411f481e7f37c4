package live

import (
	"context"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// RunOptions adjust Run.
type RunOptions struct {
	// Target, if not nil, runs the model in place of the CPU. If it takes no node, the error is ErrNothingPlaced.
	Target *epcompat.Target
}

// Run loads a model, runs it once, and returns its outputs by name, so that a
// converter can compare them with those of its source. Inputs and outputs must be
// tensors. The model is not changed. To run it many times, see [Runtime.Load].
func (r *Runtime) Run(ctx context.Context, m *graph.Model, inputs map[string]*tensorvalue.Value, o RunOptions) (map[string]*tensorvalue.Value, error) {
	s, err := r.Load(ctx, m, LoadOptions{Target: o.Target})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Run(ctx, inputs)
}
