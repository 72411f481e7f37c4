package ort

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/native"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// checkComputes returns [ErrUnavailable] unless the provider negates a few numbers rightly. On stand-ins for
// NVIDIA's libraries CUDA loads a model as usual, and then returns whatever its memory held.
func (r *Runtime) checkComputes(ctx context.Context, p Provider) error {
	if ShortName(p.Name) != "cuda" {
		return nil
	}
	plain := Provider{Name: p.Name} // other options may ask more of the caller, as enable_cuda_graph does
	if id, ok := p.Options["device_id"]; ok {
		plain.Options = map[string]string{"device_id": id}
	}
	key := fmt.Sprint("computes", plain)
	if _, passed := r.checked.Load(key); passed {
		return nil
	}
	got, err := r.negate(ctx, plain, 3, -5, 7)
	if err != nil {
		return err
	}
	if !slices.Equal(got, []float64{-3, 5, -7}) {
		return fmt.Errorf("%w: cuda loads models here but computes nothing, as on stand-ins for NVIDIA's libraries; "+
			"results and times need a GPU and the real libraries", ErrUnavailable)
	}
	r.checked.Store(key, nil)
	return nil
}

func (r *Runtime) negate(ctx context.Context, p Provider, numbers ...float32) ([]float64, error) {
	model, err := modelOf(`check (float[N] x) => (float[N] y) { y = Neg(x) }`)
	if err != nil {
		return nil, err
	}
	x, err := tensorvalue.New([]int64{int64(len(numbers))}, numbers)
	if err != nil {
		return nil, err
	}
	s, err := r.Load(ctx, model, Options{Providers: []Provider{p}, Threads: 1})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	answer, err := s.exchange(ctx, native.Request{Verb: native.VerbRun}, Tensors(map[string]*tensorvalue.Value{"x": x}))
	if err != nil {
		return nil, err
	}
	return answer.values[0].Tensor.Float64s()
}
