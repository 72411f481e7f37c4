package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// ProvidersOf returns the providers of a target in order, each with the options
// that select its chip.
func ProvidersOf(t epcompat.Target) ([]Provider, error) {
	var providers []Provider
	for _, each := range slices.Concat([]epcompat.Target{t}, t.Then) {
		p, err := profile.Select(profile.Query{
			EP: each.EP, Device: each.Device, SoC: each.SoC, Options: each.Options, File: each.Profile,
		})
		if err != nil {
			return nil, err
		}
		providers = append(providers, Provider{Name: p.EP, Device: p.Device, Options: p.RuntimeOptions()})
	}
	return providers, nil
}

// A Disagreement is something that a prediction got wrong.
type Disagreement struct {
	Node              *graph.Node // nil if it concerns the whole model
	Predicted, Actual string      // such as "qnn" and "cpu", or "1 partition" and "3 partitions"
}

// Confirm asks the runtime what epcompat has predicted for a model, and returns
// the report as it really is, with all that the prediction got wrong. The
// prediction still supplies the causes that proved true, and the hazards.
// Unless o names providers, they are those of the prediction's target.
func (r *Runtime) Confirm(ctx context.Context, m *graph.Model, predicted *epcompat.Report, o PlaceOptions) (*epcompat.Report, []Disagreement, error) {
	if len(o.Providers) == 0 {
		var err error
		if o.Providers, err = ProvidersOf(predicted.Target); err != nil {
			return nil, nil, err
		}
	}
	p, err := r.Place(ctx, m, o)
	if err != nil {
		return nil, nil, err
	}
	actual := *predicted
	actual.Evidence = profile.Measured
	actual.Target.ORTVersion, actual.Target.EPVersion = r.Version(), cmp.Or(p.Version, r.Version())
	if p.Failure != "" {
		return &actual, recordFailure(&actual, p), nil
	}
	seen := observe(p, predicted.Target.EP)
	actual.Loads, actual.Nodes = epcompat.Yes, seen.place(predicted.Nodes)
	if actual.Partitions = 0; actual.Compiles {
		actual.Partitions = seen.partitions
	}
	reviseCauses(&actual, seen.addedOnCPU(actual.Nodes), r.reasons(ctx, m, o))
	disagreements := disagree(predicted, &actual)
	if slices.ContainsFunc(disagreements, func(d Disagreement) bool { return d.Node != nil }) {
		if actual.Boundaries, err = boundaries(m, &actual, o); err != nil {
			return nil, nil, err
		}
	}
	return &actual, disagreements, nil
}

const (
	loads       = "loads"
	doesNotLoad = "does not load"
)

// recordFailure leaves the nodes as predicted, since the runtime keeps no record.
func recordFailure(r *epcompat.Report, p *Placement) []Disagreement {
	var disagreements []Disagreement
	if r.Loads == epcompat.Yes {
		disagreements = []Disagreement{{Predicted: loads, Actual: doesNotLoad}}
	}
	cause := epcompat.Cause{Code: "load-failure", Message: p.Failure, Fatal: true, Nodes: slices.DeleteFunc(p.Blamed, inFunction)}
	foreseen := len(slices.DeleteFunc(slices.Clone(r.Causes), func(c epcompat.Cause) bool { return !c.Fatal }))
	r.Loads, r.Causes = epcompat.No, slices.Insert(slices.Clone(r.Causes), foreseen, cause)
	return disagreements
}

func inFunction(n *graph.Node) bool { return n.Graph().Function() != nil }

func disagree(predicted, actual *epcompat.Report) []Disagreement {
	var list []Disagreement
	if predicted.Loads == epcompat.No {
		return []Disagreement{{Predicted: doesNotLoad, Actual: loads}}
	}
	if predicted.Partitions != actual.Partitions {
		list = append(list, Disagreement{Predicted: partitions(predicted.Partitions), Actual: partitions(actual.Partitions)})
	}
	for i, n := range actual.Nodes {
		// A node that was to be fused, and is in no record, cannot be told from one removed.
		was := predicted.Nodes[i]
		if was.Placement == epcompat.Unknown || n.Placement == epcompat.Removed && len(was.Becomes) > 0 {
			continue
		}
		if was, now := where(was), where(n); was != now {
			list = append(list, Disagreement{n.Node, was, now})
		}
	}
	return list
}

func where(n epcompat.Node) string { return cmp.Or(n.Provider, string(n.Placement)) }

func partitions(count int) string {
	if count == 1 {
		return "1 partition"
	}
	return fmt.Sprintf("%d partitions", count)
}
