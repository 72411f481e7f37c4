package profile

import (
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// FallsBack reports whether the provider runs a partition that has a hazard on the CPU.
func (t *Target) FallsBack() bool { return code().dialects[t.Traits.Units].FallsBack }

// Faults returns what goes wrong when the provider builds these units as one partition.
func (t *Target) Faults(f *facts.Table, partition []*Decision) []unit.Fault {
	find := code().dialects[t.Traits.Units].Faults
	if find == nil || len(partition) == 0 {
		return nil
	}
	j := t.newJudge(partition[0].Main.Graph(), f)
	defer j.Release()
	j.Units = make([]*unit.Unit, len(partition))
	for i, d := range partition {
		j.Units[i] = j.Restore(d.Main, d.Nodes)
	}
	return find(&j.Graph)
}
