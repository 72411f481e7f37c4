package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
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
}

// A search looks for inputs that the first model accepts.
type search struct {
	*comparer
	sampler *sample.Sampler
	wanted  []*graph.Value
	session *Session

	trials  []trial
	last    sample.Trial // the latest that ran
	refusal error        // the first
}

// reference returns trials that cover two sizes of each dynamic dimension, both
// values of each switch and the inputs with defaults, as far as a accepts them.
func (c *comparer) reference(ctx context.Context) ([]trial, error) {
	sampler, err := sample.New(c.a, c.sampleOptions())
	if err != nil {
		return nil, err
	}
	s := &search{comparer: c, sampler: sampler, wanted: c.wanted(c.outputs)}
	defer s.close()
	if err := s.explore(ctx); err != nil {
		return nil, fmt.Errorf("the first model %w", err)
	}
	if len(s.trials) == 0 && sampler.Complete() {
		return nil, fmt.Errorf("the first model does not run: %w", s.refusal)
	} else if len(s.trials) == 0 {
		return nil, fmt.Errorf("the first model runs on none of the inputs made up for it; give it sizes or inputs of your own: %w", s.refusal)
	}
	if s.refusal != nil && len(c.seeds.a) > 0 {
		// A refused run may have drawn random numbers, which b will not do.
		return c.rerun(ctx, c.outputs, s.trials)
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
	for round, sizings := range s.sampler.Sizings() {
		if round > 0 && s.sampler.Complete() {
			break
		}
		if err := s.firstThatRuns(ctx, sizings, styles[round]); err != nil {
			return err
		}
	}
	if len(s.trials) == 0 {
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
		if t == nil || !query.HasInitializer(p.b) || s.options.Inputs[p.a.Name()] != nil {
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
		if s.session, err = s.load(ctx, s.a, s.wanted, false); err != nil {
			return err
		}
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
	s.trials = append(s.trials, trial{label, inputs, values})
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
	if s.sampler.Complete() && len(s.options.Inputs) > 0 {
		parts[0] = "the given inputs"
	} else if s.sampler.Complete() {
		parts[0] = "no inputs"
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
