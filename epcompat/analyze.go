package epcompat

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/facts"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/internal/rules/cure"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Options say what to assume about the model's inputs, and how much to work out.
type Options struct {
	Dims   map[string]int64   // sizes for named dims
	Shapes map[string][]int64 // shapes for inputs
	// SkipRemedies leaves the Remedy of every cause and hazard empty, and changes nothing else. Remedies can be
	// most of the work, so set it when only the placement matters, as in a search.
	SkipRemedies bool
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
	table, err := facts.Infer(m, facts.Options{Dims: options.Dims, Shapes: options.Shapes})
	if err != nil {
		return nil, err
	}
	orders := make([][]*profile.Target, len(targets))
	for i, target := range targets {
		if orders[i], err = target.providers(); err != nil {
			return nil, err
		}
	}
	weights, replayer := weigh(table), replay.New(table.Clone(m), orders)
	var adviser *cure.Adviser
	if !options.SkipRemedies {
		adviser = cure.NewAdviser(table)
	}
	reports, errs := make([]*Report, len(targets)), make([]error, len(targets))
	inParallel(len(targets), func(i int) {
		var result *replay.Result
		if result, errs[i] = replayer.Place(i); errs[i] == nil {
			reports[i] = newReport(targets[i].resolved(orders[i]), newMapping(m, result), weights, adviser)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return reports, nil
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

func compiles(provider *profile.Target) bool { return provider.Traits.Kind == profile.Compiling }

func newReport(target Target, m *mapping, weights nodeWeights, adviser *cure.Adviser) *Report {
	first := m.Providers[0]
	r := &Report{
		Target: target, Evidence: Evidence(first.Evidence), Loads: Yes, Compiles: compiles(first), Partitions: m.Partitions,
		Boundaries: m.boundaries(), sharesKnown: weights.sharesKnown,
	}
	for _, provider := range m.Providers[:max(1, len(m.Providers)-1)] {
		r.Warnings = append(r.Warnings, provider.Warnings...)
	}
	causes, hazards := newCauseList(m, weights, adviser), newCauseList(m, weights, adviser)
	for _, failure := range m.Failures {
		causes.addFailure(&failure)
	}
	causeOf := make([]*causeEntry, m.Model.NodeIDs())
	for _, n := range m.final {
		a := m.Of(n)
		for i := range a.Hazards {
			hazards.addWithNodes(n, &a.Hazards[i])
		}
		if a.Refusal != nil {
			causeOf[n.ID()] = causes.add(n, a.Refusal)
			causeOf[n.ID()].AddedNodes++ // until a node of the file claims it
		}
		if a.Provider == nil {
			r.Loads = Maybe
		}
	}
	if len(m.Failures) > 0 {
		r.Loads = No
	}
	r.Nodes = listNodes(m, weights.macs, causeOf)
	r.Causes, r.Hazards = causes.sorted(r.Compiles && r.Partitions > 1), hazards.sorted(false)
	return r
}

// listNodes gives each node of the file its fate, and files it under its cause.
func listNodes(m *mapping, macs []int64, causeOf []*causeEntry) []Node {
	nodes := make([]Node, 0, m.file.NodeIDs())
	claimed := make([]bool, len(causeOf))
	claim := func(final *graph.Node) {
		if cause := causeOf[final.ID()]; cause != nil && !claimed[final.ID()] {
			claimed[final.ID()] = true
			cause.AddedNodes--
		}
	}
	for n := range m.file.Graph().AllNodes() {
		decisive, becomes := m.follow(n)
		node := Node{Node: n, Placement: Removed, Becomes: becomes}
		if decisive != nil {
			a := m.Of(decisive)
			node.Placement, node.Partition, node.MACs = m.placement(decisive), a.Partition, macs[n.ID()]
			if a.Provider != nil {
				node.EP = a.Provider.EP
			}
			if cause := causeOf[decisive.ID()]; cause != nil {
				node.Reason, node.ByDesign = cause.Message, cause.ByDesign
				cause.Nodes = append(cause.Nodes, n)
				for _, result := range m.fates[n.ID()].results {
					if causeOf[result.ID()] == cause {
						claim(result)
					}
				}
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func newBoundary(name string, t graph.Type, toCPU bool) Boundary {
	b := Boundary{Name: name, Type: t, Bytes: -1, ToCPU: toCPU}
	if shape, static := t.Static(); static {
		if size, err := tensorvalue.ByteSize(t.Elem, shape); err == nil {
			b.Bytes = size
		}
	}
	return b
}
