package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/runtime/shrink"
)

// ErrNoFault means that a provider loads a model and computes it rightly, so that there is nothing to reduce.
var ErrNoFault = errors.New("no fault to reduce")

// ReduceOptions adjust Reduce. The zero value suits most models.
type ReduceOptions struct {
	// Samples are tried in turn, and the first that shows a fault is used. Inputs that they lack are made up from Seed.
	Samples Samples
	Seed    uint64
	// Dims and Shapes fix sizes. Other free dims stay free.
	Dims   map[string]int64
	Shapes map[string][]int64
	// MinSQNR is the ratio of signal to error, in decibels, below which an output is wrong.
	// If nil, outputs are judged as by CompareOptions.Overall.
	MinSQNR *float64
	// KeepData keeps the real weights and inputs, where random ones would show the fault too.
	KeepData bool
	// TimeLimit ends the search early. It counts from when the fault is first seen; 0 means none.
	TimeLimit time.Duration
	Progress  Progress
}

// A Reduction is a small model that has the fault of a larger one, and runs on the CPU.
type Reduction struct {
	// Model has the names of its source, and no metadata. It reads the source's files, so save it before that is closed.
	Model  *graph.Model
	Inputs Tensors
	// Fault is as Model shows it, and Original as the source does.
	Fault, Original Fault
	// Sample names the one that showed the fault. It is empty if all inputs were made up.
	Sample string
	// Target has its defaults filled in, and the versions that are installed.
	Target   epcompat.Target
	Emulated bool

	Nodes, NodesBefore int
	Loads              int // on the provider
	// Complete is false if the search was cut short, so that the model may be larger than need be.
	Complete bool
	// Known lists what the prediction expects to go wrong with Model. If it is empty, the fault is news to it.
	Known []epcompat.Cause
	Holds Holdings
}

// Holdings say what a Reduction gives away of its source, beside names, shapes and attributes.
type Holdings struct {
	// Constants names those that have the source's own elements, or were computed from them; ConstantBytes is their size.
	Constants     []string `json:"constants"`
	ConstantBytes int64    `json:"constant_bytes"`
	// MadeUpConstants counts those that are random numbers, with the range, mean and spread of the source's.
	MadeUpConstants int `json:"made_up_constants"`
	// Inputs is where the inputs come from.
	Inputs InputOrigin `json:"inputs"`
}

// An InputOrigin says where the inputs of a Reduction come from.
type InputOrigin string

// The origins of inputs.
const (
	InputsMadeUp   InputOrigin = "made-up"  // random numbers
	InputsComputed InputOrigin = "computed" // what the source computed from random numbers
	InputsSample   InputOrigin = "sample"   // a sample, or what the source computed from it
)

// Reduce shrinks a model that a target refuses to load or run, crashes or hangs on, or computes wrongly,
// to the fewest nodes that it finds to have the same fault. The model must run on the CPU, and is not changed.
// If there is no fault, the error matches ErrNoFault.
//
// A refusal or a crash is the same if its message is, apart from names and numbers. Wrong values are
// the same fault if they make the model's outputs wrong when the CPU computes all the other nodes.
//
// If the context ends after the fault was seen, the result is the best so far, and there is no error.
// The work is done in a process of its own, so that crashes leave the runtime's sessions alone.
func (r *Runtime) Reduce(ctx context.Context, m *graph.Model, target epcompat.Target, o ReduceOptions) (*Reduction, error) {
	m, err := withSizes(m, o.Dims, o.Shapes)
	if err != nil {
		return nil, err
	}
	j := &faultJudge{target: target, first: m, progress: o.Progress, foreseen: map[string]bool{}}
	if j.runtime, err = r.fork(ctx); err != nil {
		return nil, err
	}
	defer j.runtime.Close()
	if j.providers, err = j.runtime.providers(ctx, &target); err != nil {
		return nil, err
	}
	if j.execution, err = j.runtime.describe(ctx, target, j.providers); err != nil {
		return nil, err
	}
	judged := CompareOptions{Overall: true, Samples: o.Samples, Gates: AccuracyGates{MinSQNR: o.MinSQNR}}
	if j.verdicts, err = newComparer(j.runtime, m, m, j.providers, judged); err != nil {
		return nil, err
	}
	c, name, err := j.findFault(ctx, o)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if o.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.TimeLimit)
		defer cancel()
	}
	for _, cause := range j.predict(m) {
		j.foreseen[cause.Code] = true
	}
	j.latest, j.nodes = j.fault, c.Nodes()
	best, err := shrink.Run(ctx, c, j, shrink.Options{KeepData: o.KeepData, KeepWiring: j.fault.wordless()})
	if err != nil && (ctx.Err() == nil || best.Case == nil) {
		return nil, err
	}
	return &Reduction{
		Model: best.Model, Inputs: best.Inputs, Fault: *j.latest, Original: *j.fault, Sample: name,
		Target: j.execution.Target, Emulated: j.execution.Emulated,
		Nodes: best.Nodes(), NodesBefore: c.Nodes(), Loads: j.loads, Complete: err == nil,
		Known: slices.DeleteFunc(j.predict(best.Model), func(c epcompat.Cause) bool { return c.Fatal != j.fault.AtLoad }),
		Holds: holdings(best, c, name != ""),
	}, nil
}

// findFault sets the judge's fault, and returns the case that has it with the name of its sample.
func (j *faultJudge) findFault(ctx context.Context, o ReduceOptions) (c *shrink.Case, name string, err error) {
	samples, label := o.Samples, j.execution.Target.Label()
	if samples == nil || samples.Len() == 0 {
		samples, o.Samples = SamplesOf(Tensors{}), nil
	}
	j.progress.Report("loading the model on the CPU", 0, 0)
	cpu, err := j.runtime.load(ctx, j.first.Clone(), loading{values: outputNames(j.first), options: ort.Options{Level: ort.LevelNone}, orBasic: true})
	if err != nil {
		return nil, "", fmt.Errorf("the model does not load on the CPU, so the provider is not at fault; try `onnxtool check`: %w", err)
	}
	defer cpu.Close()
	var onTarget *Session
	for i := 0; i < samples.Len() && j.fault == nil; i++ {
		var want Tensors
		if c, want, err = j.runSample(ctx, cpu, samples, i, o.Seed); err != nil {
			return nil, "", err
		}
		if o.Samples != nil {
			name = samples.Name(i)
		}
		if i == 0 {
			j.progress.Report("loading the model on "+label, 0, 0)
			if onTarget, j.fault, err = j.loadOnTarget(ctx, j.first); onTarget == nil {
				break
			}
			defer onTarget.Close()
			if err := onTarget.execution.idle(); err != nil {
				return nil, "", fmt.Errorf("%w, as %w", ErrNoFault, err)
			}
		}
		j.progress.Report("running the model on "+label, i, samples.Len())
		if j.fault, _, err = j.runOnTarget(ctx, onTarget, c, cmp.Or(name, "made-up inputs"), want); err != nil {
			break
		}
	}
	if err != nil {
		return nil, "", err
	} else if j.fault == nil {
		inputs := "made-up inputs"
		if o.Samples != nil {
			inputs = console.Count(samples.Len(), "sample")
		}
		return nil, "", fmt.Errorf("%w: the model loads on %s, and with %s its results are as on the CPU", ErrNoFault, label, inputs)
	}
	optimized, err := j.onCPU(ctx, c, outputNames(j.first), ort.LevelAll)
	j.optimizable = optimized != nil
	return c, name, err
}

// runSample completes a sample, and returns it with its results on the CPU.
func (j *faultJudge) runSample(ctx context.Context, cpu *Session, samples Samples, i int, seed uint64) (c *shrink.Case, results Tensors, err error) {
	given, err := samples.At(i)
	if err != nil {
		return nil, nil, err
	}
	inputs, err := firstRunnable(j.first, sample.Options{Given: given, Seed: seed}, func(inputs Tensors) error {
		values, err := cpu.run(ctx, ort.Tensors(inputs))
		results = tensorsIn(values)
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("the model does not run on the CPU: %w", err)
	}
	return &shrink.Case{Model: j.first, Inputs: inputs}, results, nil
}

func holdings(best shrink.Result, first *shrink.Case, fed bool) Holdings {
	h := Holdings{Constants: []string{}, Inputs: InputsMadeUp}
	best.EachConstant(func(name string, t *graph.Tensor) {
		if best.MadeUp[t] {
			h.MadeUpConstants++
		} else {
			h.Constants, h.ConstantBytes = append(h.Constants, name), h.ConstantBytes+t.ByteSize()
		}
	})
	for name := range best.Inputs {
		if fed && !best.MadeUpInputs {
			h.Inputs = InputsSample
		} else if first.Inputs[name] == nil && !best.MadeUpInputs {
			h.Inputs = InputsComputed
		}
	}
	return h
}
