package live

import (
	"context"
	"fmt"
	"maps"

	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
)

// eachPart visits the models of a result that are meant for its target, each as a result, and keeps what is confirmed of them.
func eachPart(result *fit.Result, visit func(place int, part *fit.Result) error) error {
	if err := visit(0, result); err != nil {
		return err
	}
	for i, stage := range result.Stages {
		if stage.After == nil {
			continue
		}
		part := &fit.Result{Model: stage.Model, After: stage.After}
		err := visit(i+1, part)
		if result.Stages[i].Confirmed = part.Confirmed; err != nil {
			return fmt.Errorf("model %d of the chain: %w", i+2, err)
		}
	}
	return nil
}

// chainSamples are the inputs of the last of some models, which each read earlier outputs by name.
type chainSamples struct {
	Samples
	models []*graph.Model
	o      CompareOptions
	run    func(*graph.Model, Tensors) (Tensors, error)
}

func (r *Runtime) handedOn(ctx context.Context, models []*graph.Model, o CompareOptions) Samples {
	s := chainSamples{Samples: o.Samples, models: models, o: o, run: func(m *graph.Model, inputs Tensors) (Tensors, error) {
		return r.Run(ctx, m, inputs, RunOptions{})
	}}
	if o.Samples == nil {
		s.Samples = SamplesOf(Tensors{})
	}
	return s
}

func (s chainSamples) At(i int) (inputs Tensors, err error) {
	given, err := s.Samples.At(i)
	if err != nil {
		return nil, err
	}
	known := Tensors{}
	maps.Copy(known, s.o.Inputs)
	maps.Copy(known, given)
	for place, m := range s.models {
		inputs = Tensors{}
		for _, v := range m.Graph().Inputs() {
			if t := known[v.Name()]; t != nil {
				inputs[v.Name()] = t
			}
		}
		if inputs, err = FillSamples(m, SamplesOf(inputs), s.o.Seed).At(0); err != nil || place == len(s.models)-1 {
			break
		}
		outputs, err := s.run(m, inputs)
		if err != nil {
			return nil, err
		}
		maps.Copy(known, inputs)
		maps.Copy(known, outputs)
	}
	return inputs, err
}
