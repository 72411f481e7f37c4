package quantize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/score"
)

const (
	// rubbish is the SQNR at which the error is half as large as the signal.
	rubbish = 6
	// poor is the SQNR below which a user should look at more than our figure.
	poor = 15
)

// A judge compares models with the original on the held-out samples.
type judge struct {
	runtime *live.Runtime
	outputs []*graph.Value // of the original
	samples live.Samples
	wanted  []live.Tensors // as they count
}

func newJudge(ctx context.Context, runtime *live.Runtime, original *graph.Model, samples live.Samples) (*judge, error) {
	j := &judge{runtime: runtime, outputs: tensorOutputs(original), samples: samples}
	_, err := j.run(ctx, original, nil, samples.Len(), func(_ int, results live.Tensors) error {
		j.wanted = append(j.wanted, results)
		return nil
	})
	return j, err
}

// tensorOutputs leaves out sequences and maps, as a classifier's ZipMap gives.
func tensorOutputs(m *graph.Model) []*graph.Value {
	return slices.DeleteFunc(slices.Clone(m.Graph().Outputs()), func(v *graph.Value) bool { return v.Type().Item != nil })
}

// run shows visit the outputs, as they count, for the first samples. Without a target, each node is computed as it is written.
func (j *judge) run(ctx context.Context, m *graph.Model, target *epcompat.Target, count int, visit func(int, live.Tensors) error) (*live.Execution, error) {
	session, err := j.runtime.Load(ctx, m, live.LoadOptions{Target: target, Unoptimized: target == nil, Values: query.Names(j.outputs)})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	for i := range count {
		inputs, err := j.samples.At(i)
		if err != nil {
			return nil, err
		}
		results, err := session.Run(ctx, inputs)
		for name, result := range results {
			if err == nil {
				results[name], err = score.Counted(name, result, inputs)
			}
		}
		if err == nil {
			err = visit(i, results)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", j.samples.Name(i), err)
		}
	}
	return session.Execution(), nil
}

func (j *judge) compare(ctx context.Context, m *graph.Model, target *epcompat.Target, count int) ([]Output, *live.Execution, error) {
	meters, outputs := make([]*live.Meter, len(j.outputs)), make([]Output, len(j.outputs))
	for k, v := range j.outputs {
		meters[k], outputs[k].Name = live.NewMeter(v), v.Name()
	}
	execution, err := j.run(ctx, m, target, count, func(i int, results live.Tensors) error {
		for k := range outputs {
			want, got := j.wanted[i][outputs[k].Name], results[outputs[k].Name]
			outputs[k].Float = want.Type().IsFloat()
			if !slices.Equal(want.Shape(), got.Shape()) {
				outputs[k].Resized++
			} else if err := meters[k].Add(j.samples.Name(i), want, got); err != nil {
				return err
			}
		}
		return nil
	})
	for k := range outputs {
		outputs[k].Accuracy = meters[k].Accuracy()
	}
	return outputs, execution, err
}

// judged returns the outputs whose SQNR means something: the floats that were compared, or if there are none, the rest.
func judged(outputs []Output) []Output {
	compared := slices.DeleteFunc(slices.Clone(outputs), func(o Output) bool { return o.Samples == 0 })
	if slices.ContainsFunc(compared, func(o Output) bool { return o.Float }) {
		return slices.DeleteFunc(compared, func(o Output) bool { return !o.Float })
	}
	return compared
}

func worst(outputs []Output) (o Output, found bool) {
	if outputs = judged(outputs); len(outputs) == 0 {
		return o, false
	}
	return slices.MinFunc(outputs, func(a, b Output) int { return cmp.Compare(a.SQNR, b.SQNR) }), true
}

// check fills in the result's figures, and its failure if it has one.
func (q *quantizer) check(ctx context.Context) (err error) {
	r := q.result
	q.Progress.Report("checking the result", 0, 0)
	if r.Outputs, _, err = q.judge.compare(ctx, r.Model, nil, q.heldOut.Len()); err != nil {
		return err
	}
	r.Failure = q.failure()
	if o, compared := worst(r.Outputs); compared && (!q.Quick || o.SQNR < poor) {
		if err := q.rank(ctx, o); err != nil {
			return err
		}
	}
	if r.Failure == nil && q.Verify {
		return q.verify(ctx)
	}
	return nil
}

// rank finds the worst layers on the worst sample of an output.
func (q *quantizer) rank(ctx context.Context, o Output) error {
	const most = 10
	sample := live.PickSamples(q.heldOut, o.Worst.Index)
	c, err := q.runtime.Compare(ctx, q.original, q.result.Model, live.CompareOptions{Samples: sample, Rank: true, RankAlways: true, Progress: q.Progress})
	if err != nil {
		q.warnf("the worst layers are not known: %v", err)
		return ctx.Err()
	}
	q.result.Culprits = c.Culprits[:min(len(c.Culprits), most)]
	return nil
}

func (q *quantizer) failure() *Failure {
	r := q.result
	o, compared := worst(r.Outputs)
	remedy := "pin the worst layers to float, or give samples that are more like each other and the real data"
	if q.precision != W8A16 || q.Quick {
		remedy = "use the precision w8a16 and the full methods, or ask for a least SQNR"
	}
	switch {
	case !compared:
		return &Failure{"inaccurate", "the outputs have other sizes than the original's, so they cannot be checked; cut the model before the step that decides the sizes"}
	case q.MinSQNR > 0 && o.SQNR < q.MinSQNR:
		return &Failure{"min-sqnr", fmt.Sprintf("%q has %.1f dB at the widest mix, and not %g dB", o.Name, o.SQNR, q.MinSQNR)}
	case o.SQNR < rubbish && q.MinSQNR == 0:
		return &Failure{"inaccurate", fmt.Sprintf("%q has an SQNR of %.1f dB, so its error is about as large as it is; %s", o.Name, o.SQNR, remedy)}
	case r.Placement.Loads == epcompat.No:
		return &Failure{"will-not-load", "the result would not load on " + r.Placement.Target.Label()}
	case o.SQNR < poor:
		q.warnf("%q has only %.1f dB, so test the result on your task; for more, %s", o.Name, o.SQNR, remedy)
	}
	return nil
}

// verify asks the real provider where the nodes go, and what it computes.
func (q *quantizer) verify(ctx context.Context) error {
	const samples = 2 // an emulator takes long over each
	r := q.result
	q.Progress.Report("running the result on "+r.Placement.Target.Label(), 0, 0)
	confirmed, err := q.runtime.Confirm(ctx, r.Model, r.Placement, live.ConfirmOptions{SkipCompile: true})
	if err != nil {
		return err
	}
	r.Placement = confirmed.Report
	count := min(q.heldOut.Len(), samples)
	v := new(Verification)
	v.Outputs, v.Execution, err = q.judge.compare(ctx, r.Model, &q.target, count)
	if err != nil {
		return q.failOnProvider(ctx, err)
	}
	simulated, _, err := q.judge.compare(ctx, r.Model, nil, count)
	if err == nil {
		q.judgeProvider(v, simulated)
	}
	return err
}

// failOnProvider makes a failure of an error that is the result's fault, and returns any other.
func (q *quantizer) failOnProvider(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, live.ErrTimeout) || errors.Is(err, live.ErrUnavailable) {
		return err
	}
	q.result.Failure = &Failure{"provider", "on the real provider, " + err.Error()}
	return nil
}

func (q *quantizer) judgeProvider(v *Verification, simulated []Output) {
	const slack, plenty = 3, 30 // a provider has a noise of its own
	r := q.result
	r.Verified = v
	for i, o := range v.Outputs {
		if o.Float && o.SQNR < min(plenty, simulated[i].SQNR-slack) {
			r.Failure = &Failure{"provider", fmt.Sprintf("%q has %.1f dB on the real provider, and %.1f dB on the CPU", o.Name, o.SQNR, simulated[i].SQNR)}
		}
	}
}
