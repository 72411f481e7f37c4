package profile

import (
	"fmt"
	"slices"
	"strings"
)

func (t *Target) within(s *Scope) bool {
	for name, values := range s.Options {
		if !values.hasText(t.Options[name]) {
			return false
		}
	}
	return (len(s.Devices) == 0 || slices.Contains(s.Devices, t.Device)) && (len(s.SoCs) == 0 || slices.ContainsFunc(s.SoCs, t.isSoC))
}

// outside returns what the scope asks of the target and does not get, or "".
func (t *Target) outside(s Scope) string {
	if len(s.Devices) > 0 && !slices.Contains(s.Devices, t.Device) {
		return "the device " + oneOf(s.Devices)
	}
	if len(s.SoCs) > 0 && !slices.ContainsFunc(s.SoCs, t.isSoC) {
		return "a chip of " + strings.ReplaceAll(oneOf(s.SoCs), "+", " or later")
	}
	var unmet []string
	for name, values := range s.Options {
		if !values.hasText(t.Options[name]) {
			unmet = append(unmet, fmt.Sprintf("the option %s to be %s", name, values))
		}
	}
	slices.Sort(unmet)
	return strings.Join(unmet, " and ")
}

func (t *Target) isSoC(name string) bool {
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
