package epcompat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/profile"
)

// Across returns each target in each of the versions of its provider, on each of the chips; an empty list leaves that field as it is.
// "all" stands for every version that has a profile, and for one chip of each kind that a profile tells apart in each generation.
// A chip goes to the providers that know it, and the error matches ErrName if it is no provider's. Targets that come to the same are listed once.
func Across(targets []Target, chips, versions []string) ([]Target, error) {
	var all []Target
	known, refusals, seen := make([]bool, len(chips)), make([]error, len(chips)), map[string]bool{}
	for _, target := range targets {
		for _, t := range target.inVersions(versions) {
			var placed []Target
			for i, chip := range chips {
				on, err := t.onChips(chip)
				placed, known[i], refusals[i] = append(placed, on...), known[i] || on != nil, cmp.Or(refusals[i], err)
			}
			if placed == nil {
				placed = []Target{t.besideChips(chips)}
			}
			for _, t := range placed {
				if key := t.identity(); !seen[key] {
					seen[key], all = true, append(all, t)
				}
			}
		}
	}
	for i, err := range refusals {
		if err != nil && !known[i] {
			return nil, err
		}
	}
	return all, nil
}

func isAll(name string) bool { return strings.EqualFold(name, "all") }

func (t Target) inVersions(versions []string) (targets []Target) {
	for _, name := range versions {
		named := []string{name}
		if isAll(name) {
			named = []string{""}
			if p, err := profile.Select(profile.Query{EP: t.EP, Device: t.Device}); err == nil && t.Profile == "" {
				named = p.Versions("")
			}
		}
		for _, t.EPVersion = range named {
			targets = append(targets, t)
		}
	}
	if targets == nil {
		return []Target{t}
	}
	return targets
}

// onChips returns none if no provider of the target knows the name, with an error if one of them has chips at all.
func (t Target) onChips(name string) (targets []Target, refusal error) {
	order := slices.Concat([]Target{t}, t.Then)
	for i, each := range order {
		each.SoC = ""
		p, err := profile.Select(profile.QueryOf(each))
		if err != nil || len(p.SoCs()) == 0 {
			continue // Analyze reports the error
		}
		names := []string{name}
		if each.SoC = name; isAll(name) {
			names = nil
			for _, kind := range p.ChipKinds() {
				names = append(names, cmp.Or(kind.Name, kind.Generation))
			}
		} else if !p.KnowsChip(name) {
			_, err := profile.Select(profile.QueryOf(each)) // none for another provider's chip
			refusal = cmp.Or(refusal, err)
			continue
		}
		for _, order[i].SoC = range names {
			t = order[0]
			t.Then = append([]Target(nil), order[1:]...)
			targets = append(targets, t)
		}
		return targets, nil
	}
	return nil, refusal
}

// besideChips is for a target that knows none of the chips. It gets one that is another provider's, so that its report warns of that.
func (t Target) besideChips(chips []string) Target {
	for _, chip := range chips {
		other := t
		other.SoC = chip
		if p, err := profile.Select(profile.QueryOf(other)); err == nil && len(p.SoCs()) > 0 && t.SoC == "" {
			return other
		}
	}
	return t
}

// identity is equal for two spellings of a version or a chip.
func (t Target) identity() string {
	p, err := profile.Select(profile.QueryOf(t))
	if err == nil && len(p.Warnings) == 0 {
		t.SoC, t.EPVersion = p.SoCName(), p.EPVersion
	}
	return fmt.Sprintf("%#v", t)
}
