package epcompat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/profile"
)

// ParseTargets reads a list such as "qnn:npu;dml" or "qnn+dml,cpu". Commas and
// semicolons separate targets, "+" joins providers in order of priority, and
// "all" stands for every provider on each of its devices. Names become the
// catalog's, and repeats go. The warnings concern deprecated names.
func ParseTargets(list string) (targets []Target, warnings []string, err error) {
	var keys []string
	add := func(t Target) {
		if key := t.key(); !slices.Contains(keys, key) {
			keys, targets = append(keys, key), append(targets, t)
		}
	}
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' }) {
		switch entry = strings.TrimSpace(entry); strings.ToLower(entry) {
		case "":
		case "all":
			for _, ep := range profile.Catalog() {
				for _, device := range ep.Devices {
					add(Target{EP: ep.Name, Device: device})
				}
			}
		default:
			var order []Target
			for part := range strings.SplitSeq(entry, "+") {
				t, warning, err := parseProvider(part)
				if err != nil {
					return nil, nil, err
				}
				if err := mayFollow(t, order); err != nil {
					return nil, nil, err
				}
				if order = append(order, t); warning != "" {
					warnings = append(warnings, warning)
				}
			}
			if len(order) > 1 {
				order[0].Then = order[1:]
			}
			add(order[0])
		}
	}
	return targets, warnings, nil
}

// mayFollow refuses an order of priority that the runtime would not follow.
func mayFollow(t Target, order []Target) error {
	for _, earlier := range order {
		switch earlier.EP {
		case t.EP:
			return fmt.Errorf("a session holds %s only once; to ask about each, separate them by a comma", t.EP)
		case "cpu":
			return fmt.Errorf("cpu leaves nothing for %s; put it last, or leave it out", t.EP)
		}
	}
	return nil
}

func parseProvider(text string) (t Target, warning string, err error) {
	name, device, _ := strings.Cut(text, ":")
	ep, warning, err := profile.LookupEP(name)
	if device = strings.TrimSpace(device); err == nil && device != "" {
		device, err = ep.Device(device)
	}
	return Target{EP: ep.Name, Device: device}, warning, err
}

// key is the same for a target with and without its default device.
func (t Target) key() string {
	ep, _, _ := profile.LookupEP(t.EP)
	return fmt.Sprint(t.EP, cmp.Or(t.Device, ep.Devices[0]), t.Then)
}
