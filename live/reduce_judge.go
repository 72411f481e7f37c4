package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/internal/runtime/shrink"
	"github.com/onnxtool/onnxtool/transform"
)

// sameError is by how many decibels two errors may differ and count as one: a factor of ten in power.
const sameError = 10

// A faultJudge tells a search whether a smaller model has the fault of the first.
type faultJudge struct {
	runtime   *Runtime
	target    epcompat.Target
	providers []ort.Provider
	verdicts  *comparer // of the first model with itself
	progress  Progress

	first *graph.Model
	// fault is that of the first model, and latest that of the best so far, which has so many nodes.
	fault, latest *Fault
	nodes         int
	foreseen      map[string]bool // the codes of what is predicted to go wrong with the first model
	// optimizable is set if the first model runs on the CPU with optimizations on. Only then must its parts.
	optimizable bool
	execution   *Execution
	loads       int

	whole   *shrink.Case // the latest that a part was put back into
	results Tensors      // of whole, on the CPU
}

// Values implements [shrink.Judge].
func (j *faultJudge) Values(ctx context.Context, c *shrink.Case, names []string) (Tensors, error) {
	return j.onCPU(ctx, c, names, ort.LevelNone)
}

// onCPU returns nil and no error if the case does not run.
func (j *faultJudge) onCPU(ctx context.Context, c *shrink.Case, names []string, level ort.Level) (Tensors, error) {
	s, err := j.runtime.load(ctx, c.Model.Clone(), loading{values: names, options: ort.Options{Level: level}, orBasic: true})
	if err == nil {
		defer s.Close()
		var values map[string]ort.Value
		if values, err = s.run(ctx, ort.Tensors(c.Inputs)); err == nil {
			return tensorsIn(values), nil
		}
	}
	if session.IsRefusal(err) {
		return nil, ctx.Err()
	}
	return nil, err
}

func outputNames(m *graph.Model) []string { return query.Names(m.Graph().Outputs()) }

// loadOnTarget returns a session, or else a fault or an error.
func (j *faultJudge) loadOnTarget(ctx context.Context, m *graph.Model) (*Session, *Fault, error) {
	j.loads++
	s, err := j.runtime.loadOn(ctx, m, j.target, ort.Options{Providers: j.providers})
	fault, err := faultOf(err, true)
	return s, fault, err
}

// runOnTarget returns the fault of a run, if it has one, and the results that are wrong.
func (j *faultJudge) runOnTarget(ctx context.Context, s *Session, c *shrink.Case, sample string, want Tensors) (*Fault, Tensors, error) {
	values, err := s.run(ctx, ort.Tensors(c.Inputs))
	if err != nil {
		fault, err := faultOf(err, false)
		return fault, nil, err
	}
	fault, wrong := j.worstOutput(c.Model, sample, want, tensorsIn(values), math.Inf(-1))
	return fault, wrong, nil
}

// worstOutput returns the fault of the worst output, and all that are wrong: as a comparison
// would judge, or for falling below an SQNR. Random ones never are.
func (j *faultJudge) worstOutput(m *graph.Model, sample string, want, got Tensors, minSQNR float64) (worst *Fault, wrong Tensors) {
	wrong = Tensors{}
	random := downstream(query.Nodes(m, func(n *graph.Node) bool { return ops.IsRandom(n) && !n.Is("Dropout") }))
	t := trial{label: sample, values: ort.Tensors(want)}
	for _, v := range m.Graph().Outputs() {
		name, s := v.Name(), &score{meter: NewMeter(v)}
		if want[name] == nil || got[name] == nil || random[v] {
			continue
		}
		j.verdicts.add(s, pair{v, v}, t, ort.Value{Kind: ort.Tensor, Tensor: got[name]})
		d := j.verdicts.judge(s)
		f := &Fault{Kind: FaultWrong, Output: name, Accuracy: d.Accuracy, Message: "output " + d.String()}
		if d.Equal && f.sqnr() >= minSQNR {
			continue
		}
		if wrong[name] = got[name]; worst == nil || f.sqnr() < worst.sqnr() {
			worst = f
		}
	}
	return worst, wrong
}

func (f *Fault) sqnr() float64 {
	if f.Accuracy == nil {
		return math.Inf(-1)
	}
	return f.Accuracy.SQNR
}

// Shows implements [shrink.Judge]. It asks the provider last, since that takes longest.
func (j *faultJudge) Shows(ctx context.Context, c, whole *shrink.Case) (bool, error) {
	for _, cause := range j.predict(c.Model) {
		if !j.foreseen[cause.Code] && (cause.Fatal || j.fault.Kind == FaultWrong) {
			return false, ctx.Err() // the cut has made a fault of its own
		}
	}
	j.progress.Report(fmt.Sprintf("reducing: %s left; load %d tries %s", console.Count(j.nodes, "node"), j.loads+1, console.Number(c.Nodes())), 0, 0)
	want, err := j.onCPU(ctx, c, outputNames(c.Model), ort.LevelNone)
	if want == nil {
		return false, err
	}
	fault, wrong, err := j.observe(ctx, c, want)
	if err = errors.Join(err, ctx.Err()); err != nil || fault == nil || fault.signature(j.first, c.Model) != j.fault.signature(j.first, c.Model) {
		return false, err
	}
	same := true
	if fault.Kind == FaultWrong && whole != nil {
		same, err = j.spoils(ctx, whole, wrong)
	} else if fault.Kind == FaultWrong {
		// Errors as large as the values are all alike.
		same = math.Abs(max(fault.sqnr(), 0)-max(j.latest.sqnr(), 0)) <= sameError
	}
	if same && j.optimizable {
		want, err = j.onCPU(ctx, c, outputNames(c.Model), ort.LevelAll)
		same = want != nil
	}
	if same {
		j.latest, j.nodes = fault, c.Nodes()
	}
	return same, err
}

// observe runs a case on the provider, but only loads it if the fault is one of loading.
func (j *faultJudge) observe(ctx context.Context, c *shrink.Case, want Tensors) (*Fault, Tensors, error) {
	s, fault, err := j.loadOnTarget(ctx, c.Model)
	if s == nil {
		return fault, nil, err
	}
	defer s.Close()
	if j.fault.AtLoad || s.execution.idle() != nil {
		return nil, nil, nil
	}
	return j.runOnTarget(ctx, s, c, "the inputs", want)
}

// spoils reports whether wrong inner values make the outputs of the whole case wrong, when
// the CPU computes the rest. Many do not: a mask saturates in float16, and no harm is done.
func (j *faultJudge) spoils(ctx context.Context, whole *shrink.Case, wrong Tensors) (bool, error) {
	var err error
	if j.whole != whole {
		if j.results, err = j.onCPU(ctx, whole, outputNames(whole.Model), ort.LevelNone); err != nil {
			return false, err
		}
		j.whole = whole
	}
	o := transform.ExtractOptions{Inputs: query.Names(query.RequiredInputs(whole.Model)), Types: map[string]graph.Type{}}
	for _, name := range slices.Sorted(maps.Keys(wrong)) {
		o.Inputs, o.Types[name] = append(o.Inputs, name), tensors.TypeOf(wrong[name])
	}
	rest, cutErr := transform.Extract(whole.Model, o)
	if cutErr != nil {
		return false, ctx.Err()
	}
	inputs := whole.InputsFor(rest)
	maps.Copy(inputs, wrong)
	got, err := j.onCPU(ctx, &shrink.Case{Model: rest, Inputs: inputs}, outputNames(rest), ort.LevelNone)
	if got == nil {
		return err == nil, err // as with an index out of range
	}
	// Where several nodes share the blame, one need not reach the threshold alone.
	spoilt, _ := j.worstOutput(whole.Model, "", j.results, got, j.fault.sqnr()+sameError)
	return spoilt != nil, nil
}

// predict returns what is expected to go wrong with a model on the target.
func (j *faultJudge) predict(m *graph.Model) []epcompat.Cause {
	report, err := epcompat.Analyze(m, j.target, epcompat.Options{SkipRemedies: true})
	if err != nil {
		return nil // the provider's answers are enough
	}
	return append(slices.DeleteFunc(report.Causes, func(c epcompat.Cause) bool { return !c.Fatal }), report.Hazards...)
}

// Suspects implements [shrink.Judge]: those that the message names, and one of each cause that is predicted.
func (j *faultJudge) Suspects(m *graph.Model) []*graph.Node {
	suspects := j.latest.blamed(m)
	suspects = suspects[:min(len(suspects), 2)]
	for _, cause := range j.predict(m) {
		if cause.Fatal != j.fault.AtLoad || len(cause.Nodes) == 0 {
			continue
		}
		n := cause.Nodes[max(slices.IndexFunc(cause.Nodes, func(n *graph.Node) bool { return n.Op() == cause.Op }), 0)]
		for n.Graph().Owner() != nil {
			n = n.Graph().Owner()
		}
		if !slices.Contains(suspects, n) {
			suspects = append(suspects, n)
		}
	}
	return suspects
}
