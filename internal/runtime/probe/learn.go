package probe

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Learn completes a profile's header with what the results show. If there is a base, the profile extends
// it, and has an entry only for each operator on which the base is wrong.
func Learn(header profile.File, base *profile.Target, results []Result) (*profile.File, error) {
	f := &header
	f.Format, f.Evidence, f.Ops = profile.FormatVersion, profile.Measured, map[string]*profile.Op{}
	byOp, wrong := map[string][]Result{}, map[string]bool{}
	kind := profile.Kernel
	for _, r := range results {
		if r.Template != Patterns && r.Template != Random {
			byOp[r.Op] = append(byOp[r.Op], r)
			wrong[r.Op] = wrong[r.Op] || r.Disagreement != "" || base == nil
		}
		if r.Partitions > 0 && len(r.Taken) > r.Partitions {
			kind = profile.Compiling
		}
	}
	if base == nil {
		f.Traits = &profile.Traits{Kind: kind, Unlisted: "unknown", Subgraphs: kind == profile.Kernel}
	} else {
		f.Extends = base.EP + ":" + base.Device + "@" + base.EPVersion
		if !coversAllOps(results, base) {
			f.Evidence = base.Evidence
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byOp)) {
		if !wrong[name] {
			continue
		}
		op, err := learnOp(name, base, byOp[name])
		if err != nil {
			return nil, err
		}
		if op != nil {
			f.Ops[name] = op
		}
	}
	return f, nil
}

// coversAllOps reports whether the results are about every operator for which there is a case and the base has an entry.
// If not, a profile that extends the base says more than was measured.
func coversAllOps(results []Result, base *profile.Target) bool {
	asked := map[string]bool{}
	for _, r := range results {
		asked[r.Op] = true
	}
	return !slices.ContainsFunc(readForms(operatorForms), func(f form) bool {
		op, _ := base.Entry(f.op)
		return op != nil && !asked[f.op]
	})
}

// learnOp returns nil if the runtime never let the provider see the operator.
func learnOp(name string, base *profile.Target, results []Result) (*profile.Op, error) {
	var taken, refused, failed []*unit.Unit
	for _, r := range results {
		u, err := mainUnit(r.Case, base)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(r.Taken, mainNode):
			taken = append(taken, u)
		case slices.Contains(r.Left, mainNode) || r.unplaced():
			refused = append(refused, u)
		case r.Failure != "" && !slices.Contains([]string{Inner, Entry, Exit, Island}, r.Template):
			failed = append(failed, u) // in those templates, a neighbour may be at fault
		}
	}
	op := &profile.Op{}
	switch {
	case len(taken) > 0:
		op.Rule = separate(slices.Concat(taken, failed), refused)
	case len(refused)+len(failed) > 0:
		op.Refuse = []profile.Finding{{Code: reason.NoBuilder, Message: "the provider took no case of " + name}}
		return op, nil
	default:
		return nil, nil
	}
	if len(failed) > 0 {
		op.Compiles = new(separate(taken, failed))
	}
	if base != nil {
		if old, err := base.Entry(name); err == nil && old != nil {
			op.Hazards = old.Hazards
		}
	}
	return op, nil
}

func mainUnit(c Case, base *profile.Target) (*unit.Unit, error) {
	m, err := c.Model()
	if err != nil {
		return nil, err
	}
	table, err := facts.Infer(m, facts.Options{Runtime: true})
	if err != nil {
		return nil, err
	}
	n, err := m.FindNode(mainNode)
	if err != nil {
		return nil, err
	}
	var selectors func(*graph.Node) unit.Selector
	if base != nil {
		selectors = base.Selectors()
	}
	g := unit.Graph{Graph: m.Graph(), Facts: table}
	g.Divide(selectors, nil)
	return g.Of(n), nil
}
