package epcompat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay"
)

// An Alternative is a newer version of a report's provider, another chip, or both, that would take the model whole.
type Alternative struct {
	Target   Target // with its defaults filled in
	Chip     Chip
	Evidence Evidence
	// HazardNodes is what Report.HazardNodes would be there.
	HazardNodes int
}

type alternativeJSON struct {
	basisJSON
	Generation  *string `json:"generation"`
	HazardNodes int     `json:"hazard_nodes"`
}

// MarshalJSON gives an entry of a report's "whole_on".
func (a Alternative) MarshalJSON() ([]byte, error) { return document.Marshal(a.document()) }

func (a Alternative) document() alternativeJSON {
	return alternativeJSON{Basis{a.Target, a.Evidence}.document(), document.NullUnless(a.Chip.Generation != "", a.Chip.Generation), a.HazardNodes}
}

// A scout predicts one model on targets that were not asked about, each at most once.
type scout struct {
	table   *facts.Table
	weights nodeWeights
	found   sync.Map // a func() *Alternative for each target, in print
}

// wholeOn returns nil unless the target takes the model whole.
func (s *scout) wholeOn(target Target, providers []*profile.Target) *Alternative {
	resolved := target.resolved(providers)
	find, _ := s.found.LoadOrStore(fmt.Sprintf("%#v", resolved), sync.OnceValue(func() *Alternative {
		result, err := replay.New(s.table, [][]*profile.Target{providers}).Place(0)
		if err != nil {
			return nil
		}
		if r := newReport(resolved, newMapping(s.table.Model(), result), s.weights, nil); r.Verdict() == Whole {
			return &Alternative{r.Target, r.Chip, r.Evidence, r.HazardNodes()}
		}
		return nil
	}))
	return find.(func() *Alternative)() //nolint:forcetypeassert // nothing else is stored
}

// A search looks for the alternatives to one target that does not take the model whole.
type search struct {
	*scout
	placed *mapping
	faults map[fault]*graph.Node // with one node of each, which may be nil
}

// A fault is an operator that is refused for its own sake. The operator is empty if the whole model is.
type fault struct{ op, code string }

// alternatives returns the oldest version and the oldest chip that each suffice alone, or else the oldest pair.
func (s *scout) alternatives(asked Target, placed *mapping) (found []Alternative) {
	provider := placed.Providers[0]
	var versions []string
	if asked.Profile == "" {
		versions = provider.Versions(provider.EPVersion)
	}
	if len(versions)+len(provider.SoCs()) == 0 {
		return nil
	}
	search := search{s, placed, faultsOf(placed)}
	if a := search.oldestVersion(asked, versions); a != nil {
		found = append(found, *a)
	}
	chips := provider.BetterChips(search.refusedOps(), search.allOps)
	onOldestChip := func(try func(Target) *Alternative) {
		for _, chip := range chips {
			other := asked
			other.SoC = cmp.Or(chip.Name, chip.Generation)
			if a := try(other); a != nil {
				found = append(found, *a)
				return
			}
		}
	}
	if onOldestChip(search.try); found == nil {
		onOldestChip(func(t Target) *Alternative { return search.oldestVersion(t, versions) })
	}
	return found
}

func faultsOf(placed *mapping) map[fault]*graph.Node {
	faults := map[fault]*graph.Node{}
	note := func(n *graph.Node, why *profile.Reason) {
		f := fault{code: why.Code}
		if n != nil {
			f.op = profile.OpName(n)
		}
		faults[f] = n
	}
	for i, failure := range placed.Failures {
		note(failure.Node, &placed.Failures[i].Reason)
	}
	for _, n := range placed.final {
		if a := placed.Of(n); a.Refusal != nil && !a.Refusal.ByDesign {
			note(cmp.Or(a.Unit, n), a.Refusal)
		}
	}
	// These may only echo the others.
	maps.DeleteFunc(faults, func(f fault, _ *graph.Node) bool {
		return slices.Contains([]string{reason.Context, reason.Subgraph, replay.SmallPartition, replay.StopOp, replay.CPUPreferred}, f.code)
	})
	return faults
}

// refusedOps has one empty name if there are only echoes, which stands for the rules about every operator.
func (s search) refusedOps() (ops []string) {
	for f := range s.faults {
		ops = append(ops, f.op)
	}
	if ops == nil {
		return []string{""}
	}
	slices.Sort(ops)
	return slices.Compact(ops)
}

func (s search) allOps() []string {
	ops := map[string]bool{}
	for _, n := range s.placed.final {
		ops[profile.OpName(n)] = true
	}
	return slices.Collect(maps.Keys(ops))
}

// oldestVersion asks the newest first, which mostly settles that none will do.
func (s search) oldestVersion(t Target, versions []string) *Alternative {
	if len(versions) == 0 {
		return nil
	}
	if s.placed.Providers[0].ShipsWithRuntime() {
		t.ORTVersion = ""
	}
	t.EPVersion = versions[len(versions)-1]
	newest := s.try(t)
	for i := 0; newest != nil && i < len(versions)-1; i++ {
		t.EPVersion = versions[i]
		if a := s.try(t); a != nil {
			return a
		}
	}
	return newest
}

// try spares the prediction if one node shows it to be in vain. That takes a refusal that does not depend on the node's neighbours.
func (s search) try(t Target) *Alternative {
	providers, err := t.providers()
	if err != nil {
		return nil
	}
	for f, n := range s.faults {
		if n != nil && (f.code == reason.DynamicShape || f.code == reason.NoKernel) {
			if d := providers[0].ClaimNode(n, s.placed.Facts); d.Verdict == profile.Refused && d.Reason.Code == f.code {
				return nil
			}
		}
	}
	return s.wholeOn(t, providers)
}
