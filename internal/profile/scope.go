package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// misses returns which parts of a scope the target does not meet.
func (t *Target) misses(s *Scope) (device, soc bool, options []string) {
	for name, values := range s.Options {
		if !values.hasText(t.Options[name]) {
			options = append(options, name)
		}
	}
	has := func(feature string) bool { return !slices.Contains(t.Chip.Lacks, feature) }
	soc = len(s.SoCs) > 0 && !slices.ContainsFunc(s.SoCs, t.isSoC) || slices.ContainsFunc(s.Lacks, has)
	return len(s.Devices) > 0 && !slices.Contains(s.Devices, t.Device), soc, options
}

func (t *Target) within(s *Scope) bool {
	device, soc, options := t.misses(s)
	return !device && !soc && len(options) == 0
}

// outside returns what the scope asks of the target and does not get, or "".
func (t *Target) outside(s Scope) string {
	device, soc, options := t.misses(&s)
	switch {
	case device:
		return "the device " + oneOf(s.Devices)
	case soc && len(s.Lacks) > 0:
		return "a chip without " + strings.Join(s.Lacks, " and ")
	case soc:
		return "a chip of " + strings.ReplaceAll(oneOf(s.SoCs), "+", " or later")
	}
	for i, name := range options {
		options[i] = fmt.Sprintf("the option %s to be %s", name, s.Options[name])
	}
	slices.Sort(options)
	return strings.Join(options, " and ")
}

// flagsFor returns the flags that give the target what outside names, or "" if no one value is known to.
func (t *Target) flagsFor(s Scope) string {
	device, soc, options := t.misses(&s)
	switch {
	case device:
		return "use that device: --device " + s.Devices[0]
	case soc && len(s.Lacks) > 0:
		return ""
	case soc:
		return "use such a chip, as in --soc " + strings.TrimSuffix(s.SoCs[0], "+")
	}
	slices.Sort(options)
	remedy := "give the provider"
	for _, name := range options {
		var value any
		switch values := s.Options[name]; {
		case len(values.List) > 0:
			value = values.List[0]
		case values.Min != nil || values.Max != nil:
			value = *cmp.Or(values.Min, values.Max)
		default:
			return ""
		}
		remedy += fmt.Sprintf(" --ep-option %s=%v", name, value)
	}
	return remedy
}

func (t *Target) isSoC(name string) bool {
	if name == t.Chip.Name {
		return true
	}
	name, later := strings.CutSuffix(name, "+")
	reached := false
	for _, soc := range t.profile.SoCs {
		reached = soc.Name == name || reached && later
		if soc.Name == t.SoC {
			return reached
		}
	}
	return false
}
