package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// SoCs returns the generations of chips that the profile tells apart, oldest first.
func (t *Target) SoCs() []SoC { return t.profile.SoCs }

// setSoC passes over a chip that is named for a provider which tells none apart, or is another provider's, as one query may serve many providers.
func (t *Target) setSoC(q Query) error {
	socs := t.profile.SoCs
	if len(socs) == 0 {
		return nil
	}
	usual := cmp.Or(t.profile.DefaultSoC, socs[len(socs)-1].Name)
	name := cmp.Or(namedChip(q.SoC, t.Options), usual)
	var found bool
	if t.SoC, t.Chip, found = t.profile.findChip(name); found {
		return nil
	}
	owner := chipOwner(name)
	if owner == "" || owner == t.EP {
		return unknownName("chip", name, t.profile.socNames())
	}
	t.Warnings = append(t.Warnings, fmt.Sprintf("%s is a chip of %s; judging %s by its default, %s", name, owner, t.EP, usual))
	t.SoC, t.Chip, _ = t.profile.findChip(usual)
	return nil
}

// KnowsChip reports whether the profile has a chip or a generation of that name.
func (t *Target) KnowsChip(name string) bool {
	_, _, found := t.profile.findChip(strings.TrimSpace(name))
	return found
}

// chipOwner returns the built-in provider that knows a chip, or "".
func chipOwner(name string) string {
	for _, ep := range Catalog() {
		p, err := find(ep.Name, ep.Devices[0], "", nil)
		if err == nil {
			p, err = p.inherit(0)
		}
		if err != nil {
			continue
		}
		if _, _, found := p.findChip(name); found {
			return ep.Name
		}
	}
	return ""
}

// namedChip returns the chip or generation that is named outright, or else in the provider's options. It may be empty.
func namedChip(soc string, options map[string]string) string {
	option := func(name string) string {
		if value := strings.TrimSpace(options[name]); value != "0" { // the provider's word for "not given"
			return value
		}
		return ""
	}
	name := cmp.Or(strings.TrimSpace(soc), option("soc_model"))
	if arch := option("htp_arch"); name == "" && arch != "" {
		return "v" + strings.TrimLeft(arch, "vV")
	}
	return name
}

// findChip takes a chip's name or number, or a generation, for which its first chip stands.
func (p *profile) findChip(name string) (generation string, chip Chip, found bool) {
	for _, soc := range p.SoCs {
		for _, chip := range soc.Chips {
			if chip.answersTo(name) {
				return soc.Name, chip, true
			}
		}
	}
	for _, soc := range p.SoCs {
		if strings.EqualFold(soc.Name, name) || soc.Name == "v"+name {
			if len(soc.Chips) > 0 {
				chip = soc.Chips[0]
			}
			return soc.Name, chip, true
		}
	}
	return "", Chip{}, false
}

// socNames lists the generations, and then the chips.
func (p *profile) socNames() []string {
	var generations, chips []string
	for _, soc := range p.SoCs {
		generations = append(generations, soc.Name)
		for _, chip := range soc.Chips {
			chips = append(chips, chip.Name)
		}
	}
	return append(generations, chips...)
}

// features lists what any of the chips lacks.
func (p *profile) features() []string {
	var all []string
	for _, soc := range p.SoCs {
		for _, chip := range soc.Chips {
			all = append(all, chip.Lacks...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// SoCName returns the shortest name that selects the target's chip again: the generation, if the chip is its first.
func (t *Target) SoCName() string {
	if _, first, _ := t.profile.findChip(t.SoC); first.Name != t.Chip.Name {
		return t.Chip.Name
	}
	return t.SoC
}

// PossibleChips returns one chip of each kind that the query leaves open: of all kinds if it names no chip
// or one that the profile lacks, and else of those in the generation that it names. It is nil if the chip is known.
func PossibleChips(q Query) []string {
	name := namedChip(q.SoC, q.Options)
	t, err := Select(Query{EP: q.EP, Device: q.Device, EPVersion: q.EPVersion, File: q.File})
	if err != nil {
		return nil
	}
	generation, chip, found := t.profile.findChip(name)
	if found && chip.answersTo(name) {
		return nil
	}
	var chips []string
	for _, soc := range t.profile.SoCs {
		for i, chip := range soc.Chips {
			alike := func(other Chip) bool { return slices.Equal(other.Lacks, chip.Lacks) }
			if (!found || soc.Name == generation) && !slices.ContainsFunc(soc.Chips[:i], alike) {
				chips = append(chips, chip.Name)
			}
		}
	}
	return chips
}

func (c Chip) answersTo(name string) bool {
	return strings.EqualFold(c.Name, name) || containsFold(c.Aliases, name) || c.ID != 0 && strconv.Itoa(c.ID) == name
}
