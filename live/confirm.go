package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// A Disagreement is something that a prediction got wrong.
type Disagreement = epcompat.Disagreement

// ConfirmOptions adjust Confirm.
type ConfirmOptions struct {
	// Dims and Shapes fix sizes, and should be those of the prediction.
	Dims   map[string]int64
	Shapes map[string][]int64
	// SkipCompile lets QNN validate and partition as usual, and then leaves out
	// its compiler, which takes nearly all of the time. A model that only the
	// compiler refuses then seems to load.
	SkipCompile bool
	// Estimate puts the compiler's own figure in place of a predicted time, which takes a second compile.
	Estimate bool
}

// A Confirmation is the runtime's answer to a prediction.
type Confirmation struct {
	// Report is the placement as it really is. The prediction supplies the causes
	// that proved true and the hazards, and the nodes if the model did not load.
	Report *epcompat.Report
	// Disagreements are those of Report.
	Disagreements []Disagreement
}

// Confirm loads a model on the target of its prediction, and reports where the
// nodes really went. A model that does not load is an answer, not an error.
// The model needs its weights. Neither it nor the prediction is changed.
func (r *Runtime) Confirm(ctx context.Context, m *graph.Model, predicted *epcompat.Report, o ConfirmOptions) (*Confirmation, error) {
	providers, err := session.ProvidersOf(predicted.Target)
	if err != nil {
		return nil, err
	}
	options := session.PlaceOptions{Providers: providers, Dims: o.Dims, Shapes: o.Shapes, SkipCompile: o.SkipCompile}
	p, err := r.session.Place(ctx, m, options)
	if err != nil {
		return nil, err
	}
	actual := *predicted
	actual.Evidence, actual.Live, actual.GatesMissed = epcompat.Measured, true, nil
	actual.Target.ORTVersion, actual.Target.EPVersion = r.Version(), cmp.Or(p.Version, r.Version())
	if warning := otherVersion(predicted.Target, p.Version); warning != "" {
		actual.Warnings = append(slices.Clone(actual.Warnings), warning)
	}
	if p.Failure != "" {
		actual.Time, actual.Untimed, actual.Disagreements = nil, "", recordFailure(&actual, p)
		return &Confirmation{&actual, actual.Disagreements}, nil
	}
	if slices.ContainsFunc(predicted.Causes, func(c epcompat.Cause) bool { return c.Fatal && c.Code == reason.CompiledFor }) {
		// An emulator loads a binary of any generation, and a chip can only answer for itself.
		actual.Evidence = epcompat.Documented
		actual.Warnings = append(slices.Clone(actual.Warnings), "the model loads on this machine, which is not the chip that was asked about")
		return &Confirmation{Report: &actual}, nil
	}
	seen := observe(p, predicted.Target.EP)
	actual.Loads, actual.Nodes = epcompat.Yes, seen.place(predicted.Nodes)
	if actual.Partitions = 0; actual.Compiles {
		actual.Partitions = seen.partitions
	}
	reviseCauses(&actual, seen.addedOnCPU(actual.Nodes), r.session.Reasons(ctx, m, options))
	if actual.Disagreements = disagree(predicted, &actual); actual.Verdict() == epcompat.Whole {
		actual.WholeOn = nil
	}
	if slices.ContainsFunc(actual.Disagreements, func(d Disagreement) bool { return d.Node != nil }) {
		if actual.Boundaries, err = boundaries(m, &actual, o); err != nil {
			return nil, err
		}
	}
	if actual.Time != nil && o.Estimate {
		r.confirmTime(ctx, m, &actual, predicted.Target, EstimateOptions{o.Dims, o.Shapes})
	}
	return &Confirmation{&actual, actual.Disagreements}, ctx.Err()
}

// otherVersion is empty unless another profile describes the plugin that is installed.
func otherVersion(predicted epcompat.Target, installed string) string {
	t := predicted
	t.EPVersion = cmp.Or(installed, t.EPVersion)
	if t, err := t.WithDefaults(); err != nil || t.EPVersion == predicted.EPVersion {
		return ""
	}
	return fmt.Sprintf("%s %s answers here, but the prediction is for %s; give --ep-version %[2]s if that is the version that you ship", t.EP, installed, predicted.EPVersion)
}

// confirmTime leaves the prediction, with a warning, if the compiler gives no estimate.
func (r *Runtime) confirmTime(ctx context.Context, m *graph.Model, report *epcompat.Report, target epcompat.Target, o EstimateOptions) {
	e, err := r.Estimate(ctx, m, target, o)
	if err != nil {
		report.Warnings = append(slices.Clone(report.Warnings), "the time is only predicted: "+err.Error())
		return
	}
	t := *report.Time
	t.Microseconds, t.Live, t.Chip, t.Borrowed = float64(e.Microseconds), true, e.Chip, e.Borrowed
	report.Time = &t
}

const (
	loads       = "loads"
	doesNotLoad = "does not load"
)

// recordFailure leaves the nodes as predicted, since the runtime keeps no record.
func recordFailure(r *epcompat.Report, p *session.Placement) []Disagreement {
	var disagreements []Disagreement
	if r.Loads == epcompat.Yes {
		disagreements = []Disagreement{{Predicted: loads, Actual: doesNotLoad}}
	}
	cause := epcompat.Cause{Code: "load-failure", Message: p.Failure, Fatal: true, Nodes: slices.DeleteFunc(p.Blamed, query.InFunction)}
	foreseen := len(slices.DeleteFunc(slices.Clone(r.Causes), func(c epcompat.Cause) bool { return !c.Fatal }))
	r.Loads, r.Causes = epcompat.No, slices.Insert(slices.Clone(r.Causes), foreseen, cause)
	return disagreements
}

func disagree(predicted, actual *epcompat.Report) []Disagreement {
	var list []Disagreement
	if predicted.Loads == epcompat.No {
		return []Disagreement{{Predicted: doesNotLoad, Actual: loads}}
	}
	if predicted.Partitions != actual.Partitions {
		list = append(list, Disagreement{Predicted: console.Count(predicted.Partitions, "partition"), Actual: console.Count(actual.Partitions, "partition")})
	}
	for i, n := range actual.Nodes {
		// A node that was to be fused, and is in no record, cannot be told from one removed.
		was := predicted.Nodes[i]
		if was.Placement == epcompat.Unknown || n.Placement == epcompat.Removed && len(was.Becomes) > 0 {
			continue
		}
		if was, now := where(was), where(n); was != now {
			list = append(list, Disagreement{Node: n.Node, Predicted: was, Actual: now})
		}
	}
	return list
}

func where(n epcompat.Node) string { return cmp.Or(n.EP, string(n.Placement)) }
