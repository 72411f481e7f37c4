package live

import (
	"context"
	"fmt"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// RunOptions adjust Run.
type RunOptions struct {
	// Target, if not nil, runs the model in place of the CPU. If it takes no node, the error is ErrNothingPlaced.
	Target *epcompat.Target
}

// Run loads a model, runs it once, and returns its outputs by name, so that a
// converter can compare them with those of its source. Inputs and outputs must be
// tensors. The model is not changed. To run it many times, see module ortgo.
func (r *Runtime) Run(ctx context.Context, m *graph.Model, inputs map[string]*tensorvalue.Value, o RunOptions) (map[string]*tensorvalue.Value, error) {
	fed := map[string]ort.Value{}
	for name, value := range inputs {
		if value != nil {
			fed[name] = ort.Value{Kind: ort.Tensor, Tensor: value}
		}
	}
	loaded, err := r.load(ctx, m, o.Target)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	results, err := run(ctx, loaded, fed, m.Graph().Outputs())
	if err != nil {
		return nil, fmt.Errorf("the model does not run: %w", err)
	}
	outputs := map[string]*tensorvalue.Value{}
	for _, v := range m.Graph().Outputs() {
		if outputs[v.Name()] = results[v.Name()].Tensor; outputs[v.Name()] == nil {
			return nil, fmt.Errorf("output %q is no tensor; drop it with transform.DropOutput", v.Name())
		}
	}
	return outputs, nil
}

func (r *Runtime) load(ctx context.Context, m *graph.Model, target *epcompat.Target) (*ort.Session, error) {
	providers, err := r.providers(ctx, target)
	if err != nil {
		return nil, err
	}
	loaded, execution, err := r.open(ctx, m.Clone(), target, ort.Options{Providers: providers})
	if err != nil {
		return nil, fmt.Errorf("the model does not load: %w", err)
	}
	if err := execution.idle(); err != nil {
		loaded.Close()
		return nil, err
	}
	return loaded, nil
}
