package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// CompareOptions say how to compare. The zero value suits most models.
type CompareOptions struct {
	// Inputs are the caller's own, by name; the rest are made up from Seed.
	Inputs map[string]*tensorvalue.Value
	// Samples, if not nil, are many sets of such inputs, which are read one at a time.
	// Inputs then go with each that lacks them.
	Samples Samples
	Seed    uint64
	// Dims and Shapes fix dimensions. Any other dynamic one is tried at two sizes,
	// unless the second model has fixed it.
	Dims   map[string]int64
	Shapes map[string][]int64

	// Floats agree if |got - want| <= ATol + RTol*|want|. If nil, RTol is 1e-4,
	// or 1e-2 with 16-bit floats or a provider, or 5e-2 with values that are
	// quantized, if only inside an operator.
	// If nil, ATol is RTol times the typical magnitude of the tensor.
	RTol, ATol *float64
	// Overall forgives elements beyond the default tolerance, where the arithmetic is coarser than
	// float32, if the output as a whole is as near as that of a healthy model: see docs/guides/right.md.
	Overall bool
	// Gates decide in place of the default tolerance, for the outputs to which one applies.
	Gates AccuracyGates
	// Outputs limits the comparison to these values of the first model. A name may be that of an
	// inner value which has a counterpart, or hold "*" for any text.
	Outputs []string

	// Target, if not nil, runs the second model, with the runtime's optimizations
	// on. The first always runs on the CPU. It is a Failure if the target takes no node.
	Target *epcompat.Target
	// Part allows the second model to lack outputs of the first.
	Part bool
	// Locate asks for Comparison.First, which costs more loads and runs.
	Locate bool
	// Rank asks for Comparison.Culprits and Values. It examines the worst samples, and brings the work to at most ten runs
	// of a model for each sample, Locate included. It leaves out models that are Equal to 40 dB, unless
	// one is quantized and both run on the CPU, or RankAlways is set too.
	Rank, RankAlways bool
	// Counterpart gives the value of the second model that may stand for an inner value
	// of the first, or nil; see diff.Result.Value. The one of the same name is tried in any case.
	Counterpart func(*graph.Value) *graph.Value
	Progress    Progress

	oneTrial bool // of made-up inputs, where a run is slow
}

// A Comparison says how far apart the results of two models are.
type Comparison struct {
	// Outputs has an entry for each output, from the trial in which it did worst.
	Outputs []Difference
	// Trials describes each set of inputs that was tried, as in "batch=2, flag=true".
	Trials []string
	// Samples counts the caller's own that were run, and Skipped those that VerifyOnTarget left out.
	Samples, Skipped int
	// Failure says why the second model did not load or run, or that none of it ran on the target.
	Failure string
	// Execution says what ran the second model. It is nil without a target, or if the model did not load.
	Execution *Execution
	// First is the earliest value that differs although all before it agree, of those that both models have.
	First *Difference
	// Values are all that both models have, in the order in which the first computes them. Culprits
	// are those among them that cause at least a thousandth of the outputs' error, the worst first.
	Values, Culprits []diff.Culprit
	// Unranked says why there are none, if the runtime refused to show inner values.
	Unranked string
	// Reordered names the outputs that VerifyOnTarget did not hold against the model, as they lie
	// behind a ranking, a rounding or a last threshold. Outputs then has what those read, and what follows from the CPU's results of them.
	Reordered []string
	// RTol is the relative tolerance that was applied.
	RTol float64
	// ORTVersion is that of the runtime which ran both.
	ORTVersion string

	cause error // of Failure
}

// Equal reports whether the second model ran and every output agreed.
func (c *Comparison) Equal() bool {
	return c.Failure == "" && !slices.ContainsFunc(c.Outputs, func(d Difference) bool { return !d.Equal })
}

// A Difference is the distance between a value and its counterpart.
type Difference struct {
	A, B  *graph.Value // in each model; one is nil if that model lacks the output
	Equal bool         // within the tolerance, or near enough by CompareOptions.Overall or Gates
	// Accuracy is that of all trials together. It is nil if there was a mismatch.
	Accuracy *Accuracy
	// Shortfall says which figure is not good enough, as in "SQNR 18.9 dB is below 30".
	Shortfall string
	// Mismatch is set if the two cannot be compared element by element, as in
	// "float32[2,3] became float32[3,2]". The figures below are then zero.
	Mismatch string
	// Random marks a value that is random in both models, in ways that could not
	// be made to repeat. It counts as equal.
	Random bool
	// Blank marks a value that was only zeros or NaN in every trial, so that its
	// agreement shows little.
	Blank bool

	Elements, Differing int64   // all, and those beyond the tolerance
	MaxError            float64 // the largest |got - want|; infinite if only one is finite
	RelativeError       float64 // the norm of the error over the norm of A
	Cosine              float64 // of the angle between the two, as vectors
	Trial               string  // one of Comparison.Trials
}

// Name returns the value's name, in the first model if that has it.
func (d Difference) Name() string {
	if d.A != nil {
		return d.A.Name()
	}
	return d.B.Name()
}

// Compare runs two models on the same inputs, with the runtime's optimizations
// off unless a needs the basic ones to load, and measures how far b's outputs
// are from a's. Neither model is changed.
//
// Inputs and outputs are matched by name, or else by position. One of b may
// also be an inner value of a, as when b was cut out of it. Random operators
// get the same seeds in both. Each model is loaded once for all samples. It is an
// error if a itself does not run, or if a sample does not suit a size that b has fixed.
func (r *Runtime) Compare(ctx context.Context, a, b *graph.Model, o CompareOptions) (*Comparison, error) {
	providers, err := r.providers(ctx, o.Target)
	if err != nil {
		return nil, err
	}
	c, err := newComparer(r, a, b, providers, o)
	if err != nil {
		return nil, err
	}
	result := &Comparison{RTol: c.tolerance.relative, ORTVersion: r.Version(), Samples: c.fed()}
	scores, err := c.score(ctx, c.outputs, c.trials(ctx, &result.Trials), o.Progress)
	result.Execution = c.execution
	if failed, ok := errors.AsType[secondFailed](err); ok {
		result.Failure, result.cause = failed.Error(), failed.error
		return result, nil
	} else if err != nil {
		return nil, err
	}
	if err := o.Gates.check(scores); err != nil {
		return nil, err
	}
	for _, s := range scores {
		result.Outputs = append(result.Outputs, c.judge(s))
	}
	result.Outputs = append(result.Outputs, c.unmatched...)
	return result, c.explain(ctx, result)
}

// A pair is a value of the first model and its counterpart in the second.
type pair struct{ a, b *graph.Value }

// A comparer holds what one comparison knows of its models.
type comparer struct {
	runtime   *Runtime
	a, b      *graph.Model
	options   CompareOptions
	providers []ort.Provider // of b
	tolerance tolerance
	seeds     seeds
	// needsOptimizer is set if a does not load with optimizations off. Only then may b need them too.
	needsOptimizer bool
	execution      *Execution // of b as it is, before inner values are made outputs

	inputs    []pair // all that b can be given
	outputs   []pair
	unmatched []Difference
	exhibits  exhibits
}

func newComparer(r *Runtime, a, b *graph.Model, providers []ort.Provider, o CompareOptions) (*comparer, error) {
	c := &comparer{runtime: r, a: a, b: b, options: o, providers: providers, seeds: shareSeeds(a, b, len(providers) > 0)}
	var err error
	if c.tolerance, err = toleranceFor(a, b, providers, o); err != nil {
		return nil, err
	}
	if o.Samples != nil && o.Samples.Len() == 0 {
		return nil, errors.New("there are no samples to compare on")
	}
	c.matchOutputs()
	return c, cmp.Or(c.chooseOutputs(), c.matchInputs())
}

// load opens a session of one of the models, or of a part of it, that gives the values.
func (c *comparer) load(ctx context.Context, m *graph.Model, values []*graph.Value, second bool) (*Session, error) {
	how := loading{values: query.Names(values), options: ort.Options{Level: ort.LevelNone}, orBasic: !second || c.needsOptimizer}
	seeded := c.seeds.a
	if second {
		seeded = c.seeds.b
	}
	if second && len(c.providers) > 0 {
		how.options = ort.Options{Providers: c.providers, Dims: c.options.Dims}
	}
	if second && c.execution == nil {
		how.target = c.options.Target
	}
	m = m.Clone()
	dropRepeatedNames(m)
	for _, p := range c.inputs {
		if shape, input := c.options.Shapes[p.a.Name()], m.Graph().Value(p.b.Name()); shape != nil && input != nil && second && len(c.providers) > 0 {
			input.SetType(graph.TensorType(p.b.Type().Elem, graph.Dims(shape...)...))
		}
	}
	for id, seed := range seeded {
		if n := m.NodeByID(id); n != nil {
			n.SetAttr(seed)
		}
	}
	s, err := c.runtime.load(ctx, m, how)
	if err != nil {
		return nil, fmt.Errorf("does not load: %w", err)
	}
	c.needsOptimizer = c.needsOptimizer || s.level == ort.LevelBasic
	c.execution = cmp.Or(c.execution, s.execution)
	if err := s.execution.idle(); err != nil {
		s.Close()
		return nil, fmt.Errorf("was not compared, as %w", err)
	}
	return s, nil
}
