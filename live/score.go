package live

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/live/internal/culprit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A score is what all trials have shown of one pair of values.
type score struct {
	worst Difference
	sqnr  float64

	elem                       tensorvalue.Type // in the first model; undefined for what is no tensor
	meter                      *Meter
	each                       []tensors.Sums // of the trials
	elements, differing, gross int64
}

// secondFailed wraps the errors that are an answer about the second model, and no failure to compare.
type secondFailed struct{ error }

func (f secondFailed) Unwrap() error { return f.error }

func ofSecond(err error) error {
	if session.IsRefusal(err) || errors.Is(err, ErrNothingPlaced) {
		return secondFailed{err}
	}
	return err
}

// score loads the second model once the first has given a trial, and runs it on each.
func (c *comparer) score(ctx context.Context, pairs []pair, trials iter.Seq2[trial, error], progress Progress) ([]*score, error) {
	values, scores := make([]*graph.Value, len(pairs)), make([]*score, len(pairs))
	for i, p := range pairs {
		values[i], scores[i] = p.b, &score{meter: NewMeter(p.a)}
	}
	var second *Session
	place, done := "", 0
	if c.options.Target != nil {
		place = " on " + c.options.Target.EP
	}
	for t, err := range trials {
		if err != nil {
			return nil, err
		}
		if second == nil {
			progress.Report("loading the second model"+place, 0, 0)
			if second, err = c.load(ctx, c.b, values, true); err != nil {
				return nil, ofSecond(err)
			}
			defer second.Close()
		}
		if progress.Report("running the second model"+place, min(done, c.fed()), c.fed()); !t.aside {
			done++
		}
		inputs, err := c.inputsOfB(t)
		if err != nil {
			return nil, err
		}
		got, err := second.run(ctx, inputs)
		if err != nil {
			return nil, ofSecond(fmt.Errorf("does not run with %s: %w", t.label, err))
		}
		agree := true
		for i, p := range pairs {
			agree = c.add(scores[i], p, t, got[p.b.Name()]) && agree
		}
		c.keep(t.label, culprit.Sample{InputsA: t.inputs, InputsB: inputs, Want: t.values, Got: got}, !agree)
	}
	return scores, nil
}

// add reports whether the values are within the tolerance.
func (c *comparer) add(s *score, p pair, t trial, got ort.Value) bool {
	want, meter := t.values[p.a.Name()], s.meter
	if t.aside {
		meter = &Meter{}
	}
	sum := c.tolerance.tally(want, got, meter)
	d, sqnr := sum.Difference, sum.unmasked.SQNR()
	d.A, d.B, d.Trial = p.a, p.b, t.label
	if !d.Equal && c.seeds.excuse(p) {
		d.Equal, d.Random = true, true
	}
	worse := d.worseThan(s.worst)
	if c.byWhole() && !d.Equal && !s.worst.Equal && d.Mismatch == "" && s.worst.Mismatch == "" && !math.IsInf(sqnr, 1) {
		worse = sqnr < s.sqnr
	}
	if s.worst.A == nil || worse {
		s.worst, s.sqnr = d, sqnr
	}
	if d.Mismatch != "" {
		return false
	}
	if want.Kind == ort.Tensor {
		s.elem = want.Tensor.Type()
	}
	meter.addSample(t.label, sum.unmasked)
	s.each = append(s.each, sum.unmasked)
	s.elements, s.differing, s.gross = s.elements+d.Elements, s.differing+d.Differing, s.gross+sum.gross
	return d.Equal
}

// worseThan orders the results of one value in different trials.
func (d Difference) worseThan(other Difference) bool {
	switch {
	case d.Equal != other.Equal:
		return other.Equal
	case d.Blank != other.Blank:
		return other.Blank
	}
	return other.Mismatch == "" && (d.Mismatch != "" || d.MaxError > other.MaxError)
}
