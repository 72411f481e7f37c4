package epcompat

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay"
)

// Options say what to assume about the model's inputs, and how much to work out.
type Options struct {
	Dims   map[string]int64   // sizes for named dims
	Shapes map[string][]int64 // shapes for inputs
	// Ranges, if not nil, is what MeasureRanges of package live found for this very model. It adds the hazards of values
	// that do not fit the target's numbers, and settles those that depend on data. The weights are then read.
	Ranges infer.Ranges
	// SkipRemedies leaves the Remedy of every cause and hazard empty, and Cliffs too, and changes nothing else. Remedies can be
	// most of the work, so set it when only the placement matters, as in a search.
	SkipRemedies bool
	// Alternatives fills Report.WholeOn. That takes further predictions, but only where a cause may depend on the version or the chip.
	Alternatives bool
}

// Analyze predicts where the model's nodes run on a target. It does not change
// the model. A model that would not load gives a report, not an error.
func Analyze(m *graph.Model, target Target, options Options) (*Report, error) {
	reports, err := AnalyzeAll(m, []Target{target}, options)
	if err != nil {
		return nil, err
	}
	return reports[0], nil
}

// AnalyzeAll is Analyze for each target, on all cores, with their common work done once.
func AnalyzeAll(m *graph.Model, targets []Target, options Options) ([]*Report, error) {
	if options.Ranges == nil || len(m.Functions()) == 0 {
		reports, _, err := analyzeAll(m, targets, options)
		return reports, err
	}
	unmeasured := options
	unmeasured.Ranges = nil
	reports, weights, err := analyzeAll(m, targets, unmeasured)
	if err != nil {
		return nil, err
	}
	return reports, addRangesOfCalls(reports, m, targets, options, weights.macs)
}

func analyzeAll(m *graph.Model, targets []Target, options Options) (reports []*Report, weights nodeWeights, err error) {
	orders := make([][]*profile.Target, len(targets))
	for i, target := range targets {
		if orders[i], err = target.providers(); err != nil {
			return nil, weights, err
		}
	}
	return new(memory).analyze(m, targets, orders, options)
}

// analyze is given the providers of each target.
func (last *memory) analyze(m *graph.Model, targets []Target, orders [][]*profile.Target, options Options) (reports []*Report, weights nodeWeights, err error) {
	table, err := last.inferAsRuntime(m, options)
	if err == nil && options.Ranges != nil {
		options.Ranges, err = rescale.WithConstants(m, options.Ranges)
	}
	if err != nil {
		return nil, weights, err
	}
	// Most models with fixed shapes need no more than the runtime infers. Exact is only read, since a table serves one goroutine.
	exact := sync.OnceValue(func() *facts.Table { return last.inferExactly(m) })
	weights, fixed := weighFixed(table)
	if !fixed {
		weights = weigh(exact())
	}
	replayer, others := replay.New(table, orders), &scout{table: table, weights: weights}
	replayer.Memory = last.folds
	reports, errs := make([]*Report, len(targets)), make([]error, len(targets))
	inParallel(len(targets), func(i int) {
		var result *replay.Result
		if result, errs[i] = replayer.Place(i); errs[i] == nil {
			placed, known := newMapping(m, result), sync.OnceValue(func() *facts.Table { return exact().Clone(m) })
			var adviser *cure.Adviser
			if !options.SkipRemedies {
				adviser = cure.NewAdviser(known, refusalsOn(orders[i]))
			}
			reports[i] = newReport(targets[i].resolved(orders[i]), placed, weights, adviser)
			if errs[i] = reports[i].addTime(placed); errs[i] == nil && options.Ranges != nil {
				errs[i] = reports[i].addRanges(placed, known(), options, weights.macs)
			}
			if r := reports[i]; !options.SkipRemedies && (r.Time != nil || r.Untimed != "") {
				r.addCliffs(known())
			}
			if r := reports[i]; options.Alternatives && r.Verdict() != Whole {
				r.WholeOn = others.alternatives(targets[i], placed)
			}
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, weights, err
	}
	return reports, weights, nil
}

// inParallel does each of count jobs once, on all cores. It starts no goroutine for a single one.
func inParallel(count int, job func(int)) {
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
			job(int(i))
		}
	}
	var others sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}
