// Package epcompat predicts where ONNX Runtime will place a model's nodes, and
// says why an execution provider (EP) refuses the rest. It needs no runtime,
// no device and no weights.
//
// A provider never sees the file, but what the runtime has made of it. So
// Analyze replays the runtime's preparation on a copy of the graph, asks the
// provider's profile about what is left, forms partitions as the runtime does,
// and maps the result back to the file's nodes.
package epcompat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/profile"
)

// Errors in choosing a target.
var (
	// ErrName marks a provider, device, chip or option value that does not exist.
	ErrName = profile.ErrName
	// ErrNoProfile marks a valid target that no profile describes.
	ErrNoProfile = profile.ErrNoProfile
)

// A Target is a provider on a device. Names may be aliases, in any letter case.
type Target struct {
	EP     string // such as "qnn"; may be empty if Profile is set
	Device string // "npu", "gpu" or "cpu"; empty for the provider's first
	SoC    string // a chip such as "SC8380XP", or a generation such as "v73"
	// EPVersion is empty for the newest that has a profile, and ORTVersion for
	// the one that the profile was made with.
	EPVersion, ORTVersion string
	Options               map[string]string // the provider's own
	Profile               string            // the path of a profile to use in place of the built-in one
	// Then lists the providers that get what this one refuses, in order. The CPU always comes last.
	Then []Target
}

// String returns the target as ParseTargets reads it, such as "qnn:npu+dml:gpu".
func (t Target) String() string {
	text := t.EP
	if t.Device != "" {
		text += ":" + t.Device
	}
	for _, next := range t.Then {
		text += "+" + next.String()
	}
	return text
}

// A Provider is an entry of the catalog.
type Provider struct {
	Name     string   // the short name, such as "qnn"
	FullName string   // ONNX Runtime's, such as "QNNExecutionProvider"; empty if it is no part of the runtime
	Devices  []string // the first is the default
	Vendor   string   // whose hardware it needs; may be empty
}

func providerOf(ep profile.EP) Provider { return Provider{ep.Name, ep.Full, ep.Devices, ep.Vendor} }

// Catalog lists the providers.
func Catalog() []Provider {
	var providers []Provider
	for _, ep := range profile.Catalog() {
		providers = append(providers, providerOf(ep))
	}
	return providers
}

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

// WithDefaults returns the target with the catalog's names and its defaults filled
// in. Its error may match ErrName or ErrNoProfile.
func (t Target) WithDefaults() (Target, error) {
	providers, err := t.providers()
	if err != nil {
		return Target{}, err
	}
	return t.resolved(providers), nil
}

// providers returns the profiles of the target's providers in order, the CPU last.
func (t Target) providers() ([]*profile.Target, error) {
	var providers []*profile.Target
	for _, each := range slices.Concat([]Target{t}, t.Then, []Target{{EP: "cpu"}}) {
		if len(providers) > 0 {
			each.ORTVersion = providers[0].ORTVersion
		}
		p, err := profile.Select(each.query())
		if err != nil {
			return nil, err
		}
		if providers = append(providers, p); p.EP == "cpu" || p.Traits.Standalone {
			break
		}
	}
	return providers, nil
}

func (t Target) query() profile.Query {
	return profile.Query{
		EP: t.EP, Device: t.Device, SoC: t.SoC, EPVersion: t.EPVersion, ORTVersion: t.ORTVersion,
		Options: t.Options, File: t.Profile,
	}
}

func (t Target) resolved(providers []*profile.Target) Target {
	p, then := providers[0], t.Then
	t.EP, t.Device, t.EPVersion, t.ORTVersion, t.Then = p.EP, p.Device, p.EPVersion, p.ORTVersion, nil
	if t.SoC == "" || !strings.EqualFold(t.SoC, p.Chip.Name) {
		t.SoC = p.SoC
	} else {
		t.SoC = p.Chip.Name
	}
	for i, next := range then[:min(len(then), len(providers)-1)] {
		t.Then = append(t.Then, next.resolved(providers[i+1:i+2]))
	}
	return t
}
