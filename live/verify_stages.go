package live

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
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
	stages []fit.Stage
	o      CompareOptions
	run    func(*graph.Model, Tensors) (Tensors, error)
}

func (r *Runtime) handedOn(ctx context.Context, stages []fit.Stage, o CompareOptions) Samples {
	s := chainSamples{Samples: o.Samples, stages: stages, o: o, run: func(m *graph.Model, inputs Tensors) (Tensors, error) {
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
	last := len(s.stages) - 1
	for _, stage := range s.stages[:last] {
		for again := true; again && (stage.While == "" || isTrue(known[stage.While])); again = stage.While != "" {
			if inputs, err = s.inputsOf(stage.Model, known); err != nil {
				return nil, err
			}
			outputs, err := s.run(stage.Model, inputs)
			if err != nil {
				return nil, err
			}
			maps.Copy(known, inputs)
			for name, value := range outputs {
				known[stage.FeedsBack(name)] = value
			}
		}
	}
	return s.inputsOf(s.stages[last].Model, known)
}

// inputsOf makes up those that are not known.
func (s chainSamples) inputsOf(m *graph.Model, known Tensors) (Tensors, error) {
	inputs := Tensors{}
	for _, v := range m.Graph().Inputs() {
		if t := known[v.Name()]; t != nil {
			inputs[v.Name()] = t
		}
	}
	return FillSamples(m, SamplesOf(inputs), s.o.Seed).At(0)
}

func isTrue(v *tensorvalue.Value) bool {
	numbers, _ := v.Float64s()
	return slices.Equal(numbers, []float64{1})
}
