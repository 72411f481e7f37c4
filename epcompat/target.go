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

// Label is String with the chip, such as "qnn:npu v73".
func (t Target) Label() string { return strings.TrimSpace(t.String() + " " + t.SoC) }

// Versions returns a form such as "qnn 2.7.0, ONNX Runtime 1.29.0".
func (t Target) Versions() string {
	var words []string
	if t.EPVersion != "" && t.EPVersion != t.ORTVersion {
		words = append(words, t.EP+" "+t.EPVersion)
	}
	if t.ORTVersion != "" {
		words = append(words, "ONNX Runtime "+t.ORTVersion)
	}
	return strings.Join(words, ", ")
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
		p, err := profile.Select(profile.QueryOf(each))
		if err != nil {
			return nil, err
		}
		if providers = append(providers, p); p.EP == "cpu" || p.Traits.Standalone {
			break
		}
	}
	return providers, nil
}

func (t Target) resolved(providers []*profile.Target) Target {
	p, then := providers[0], t.Then
	t.EP, t.Device, t.EPVersion, t.ORTVersion, t.Then = p.EP, p.Device, p.EPVersion, p.ORTVersion, nil
	if t.SoC == "" || !strings.EqualFold(t.SoC, p.Chip.Name) {
		t.SoC = p.SoCName()
	} else {
		t.SoC = p.Chip.Name
	}
	for i, next := range then[:min(len(then), len(providers)-1)] {
		t.Then = append(t.Then, next.resolved(providers[i+1:i+2]))
	}
	return t
}
