package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxOverride is the size up to which an input's default is varied. Larger
// ones are weights that an old exporter has listed as inputs.
const maxOverride = 1 << 16

// A trial is one set of inputs, and what the first model made of them.
type trial struct {
	label          string
	inputs, values map[string]ort.Value
	aside          bool // a variation on the caller's own inputs, which stays out of the accuracy
}

// A search looks for inputs that the first model accepts.
type search struct {
	*comparer
	wanted  []*graph.Value
	session *Session

	// The rest is about the sample in hand.
	name    string // "" if it has none
	given   Tensors
	sampler *sample.Sampler
	trials  []trial
	last    sample.Trial // the latest that ran
	refusal error        // the first
}

// fed counts the caller's own samples.
func (c *comparer) fed() int {
	if c.options.Samples != nil {
		return c.options.Samples.Len()
	}
	return min(len(c.options.Inputs), 1)
}

// trials runs the first model on one sample after another, and adds each trial's label to labels.
// With a single sample or none, that model is closed before the first trial is yielded.
func (c *comparer) trials(ctx context.Context, labels *[]string) iter.Seq2[trial, error] {
	return func(yield func(trial, error) bool) {
		s := &search{comparer: c, wanted: c.wanted(c.outputs)}
		defer s.close()
		for i := range max(c.fed(), 1) {
			trials, err := s.runSample(ctx, i)
			if err != nil {
				yield(trial{}, err)
				return
			}
			if c.fed() <= 1 {
				s.close()
			}
			for _, t := range trials {
				*labels = append(*labels, t.label)
			}
			for _, t := range trials {
				if !yield(t, nil) {
					return
				}
			}
		}
	}
}

func (s *search) runSample(ctx context.Context, i int) ([]trial, error) {
	s.given, s.trials, s.refusal = s.options.Inputs, nil, nil
	if s.options.Samples == nil {
		return s.reference(ctx)
	}
	own, err := s.options.Samples.At(i)
	if err != nil {
		return nil, err
	}
	s.name, s.given = s.options.Samples.Name(i), overlaid(s.options.Inputs, own)
	trials, err := s.reference(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return trials, nil
}

// reference returns trials that cover two sizes of each dynamic dimension, both values of each switch
// and the inputs with defaults, as far as a accepts them. One of many samples gets only the switches.
func (s *search) reference(ctx context.Context) (_ []trial, err error) {
	if s.sampler, err = sample.New(s.a, s.sampleOptions(s.given)); err != nil {
		return nil, err
	}
	if err := s.checkSizes(s.given); err != nil {
		return nil, err
	}
	if err := s.explore(ctx); err != nil {
		return nil, fmt.Errorf("the first model %w", err)
	}
	if len(s.trials) == 0 && s.sampler.Idle() {
		return nil, fmt.Errorf("the first model does not run: %w", s.refusal)
	} else if len(s.trials) == 0 {
		return nil, fmt.Errorf("the first model runs on none of the inputs made up for it; give it sizes or inputs of your own: %w", s.refusal)
	}
	// A refused run may have drawn random numbers, which b will not do.
	if s.refusal != nil && len(s.seeds.a) > 0 {
		if s.fed() <= 1 {
			return s.rerun(ctx, s.outputs, s.trials)
		}
		s.seeds.looseB = downstream(query.Nodes(s.b, ops.IsRandom))
	}
	return s.trials, nil
}

// wanted lists the values that a must give so that pairs can be compared.
func (c *comparer) wanted(pairs []pair) []*graph.Value {
	values := c.innerInputs()
	for _, p := range pairs {
		values = append(values, p.a)
	}
	return values
}

func (s *search) explore(ctx context.Context) error {
	styles := [...]sample.Style{sample.Signed, sample.Positive}
	brief := s.fed() > 1 || s.options.oneTrial
	for round, sizings := range s.sampler.Sizings() {
		if round > 0 && (s.sampler.Idle() || brief && len(s.trials) > 0) {
			break
		}
		if err := s.firstThatRuns(ctx, sizings, styles[round]); err != nil {
			return err
		}
	}
	if len(s.trials) == 0 || brief {
		return nil
	}
	for _, names := range s.overridable() {
		t := s.last
		if t.Override = names; len(names) > 0 {
			if err := s.try(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) firstThatRuns(ctx context.Context, sizings []sample.Sizes, preferred sample.Style) error {
	before := len(s.trials)
	for _, style := range []sample.Style{preferred, sample.Timid} {
		for _, sizes := range sizings {
			for _, switches := range s.sampler.Switches() {
				if err := s.try(ctx, sample.Trial{Sizes: sizes, Style: style, Switches: switches}); err != nil {
					return err
				}
			}
			if len(s.trials) > before {
				return nil
			}
		}
	}
	return nil
}

// overridable returns the inputs that have a default in both models: the
// floats, and apart from them the rest, which a model is likelier to refuse.
func (s *search) overridable() (groups [2][]string) {
	for _, p := range s.inputs {
		t := p.a.Initializer()
		if t == nil || !query.HasInitializer(p.b) || s.given[p.a.Name()] != nil {
			continue
		}
		if count, err := tensorvalue.Count(t.Shape()); err != nil || count > maxOverride {
			continue
		}
		if t.Type().IsFloat() {
			groups[0] = append(groups[0], p.a.Name())
		} else if t.Type().IsInteger() || t.Type() == tensorvalue.Bool {
			groups[1] = append(groups[1], p.a.Name())
		}
	}
	return groups
}

// try keeps a trial if the model runs on it. A refusal is no error.
func (s *search) try(ctx context.Context, t sample.Trial) error {
	label := s.label(t)
	if slices.ContainsFunc(s.trials, func(done trial) bool { return done.label == label }) {
		return nil
	}
	inputs, err := s.sampler.Inputs(t)
	if err != nil {
		s.refusal = cmp.Or(s.refusal, err)
		return nil
	}
	if s.session == nil {
		s.options.Progress.Report("loading the first model", 0, 0)
		if s.session, err = s.load(ctx, s.a, s.wanted, false); err != nil {
			return err
		}
	}
	if s.fed() <= 1 {
		s.options.Progress.Report("running the first model", 0, 0)
	}
	values, err := s.session.run(ctx, inputs)
	if errors.Is(err, ErrCrashed) {
		s.close()
	}
	if session.IsRefusal(err) {
		s.refusal = cmp.Or(s.refusal, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("does not run: %w", err)
	}
	s.last = t
	s.trials = append(s.trials, trial{label: label, inputs: inputs, values: values, aside: s.fed() > 0 && len(t.Override) > 0})
	return nil
}

func (s *search) close() {
	if s.session != nil {
		s.session.Close()
		s.session = nil
	}
}

func (s *search) label(t sample.Trial) string {
	parts := []string{[...]string{"random inputs", "positive inputs", "small inputs"}[t.Style]}
	switch given := cmp.Or(s.name, "the given inputs"); {
	case s.sampler.Idle() && s.fed() > 0:
		parts[0], t.Sizes, t.Switches = given, nil, nil
	case s.sampler.Complete():
		parts[0] = "no inputs"
	case s.fed() > 0:
		parts[0] = given + " and " + parts[0]
	}
	for _, name := range slices.Sorted(maps.Keys(t.Sizes)) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, t.Sizes[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(t.Switches)) {
		parts = append(parts, fmt.Sprintf("%s=%t", name, t.Switches[name]))
	}
	if more := len(t.Override) - 1; more > 0 {
		parts = append(parts, fmt.Sprintf("%s and %d more overridden", t.Override[0], more))
	} else if more == 0 {
		parts = append(parts, t.Override[0]+" overridden")
	}
	return strings.Join(parts, ", ")
}

// rerun repeats trials in a fresh session of the first model.
func (c *comparer) rerun(ctx context.Context, pairs []pair, trials []trial) ([]trial, error) {
	session, err := c.load(ctx, c.a, c.wanted(pairs), false)
	if err != nil {
		return nil, fmt.Errorf("the first model %w", err)
	}
	defer session.Close()
	trials = slices.Clone(trials)
	for i, t := range trials {
		if trials[i].values, err = session.run(ctx, t.inputs); err != nil {
			return nil, fmt.Errorf("the first model does not run with %s: %w", t.label, err)
		}
	}
	return trials, nil
}
