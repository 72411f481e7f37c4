package profile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// A Query asks for a target. Names may be in any letter case, and empty fields take their defaults.
type Query struct {
	EP, Device, SoC       string
	EPVersion, ORTVersion string
	Options               map[string]string
	File                  string // the path of the user's own profile; EP may be empty then
}

// A Target is a provider on a device, with its chip and options. It is safe for concurrent use.
type Target struct {
	EP, Device string
	SoC        string // the generation, such as "v73"; empty if the provider tells none apart
	Chip       Chip   // the one asked for, else the generation's first
	// EPVersion is that of the profile, which a warning tells from the one asked for.
	EPVersion, ORTVersion string
	Evidence, Source      string
	Options               map[string]string // those given, and the defaults of the profile's
	Traits                Traits
	Float16               *Float16 // nil unless it computes float32 in float16
	Warnings              []string

	profile *profile
	runtime release.Release
	sdk     string               // the profile's SDKVersion, unless another version was asked for
	every   *Op                  // the profile's, less the rules for other chips and options
	fusions map[string][]*Fusion // by the operator at which they start
	memory  *memory              // nil unless it is Remembering
}

// Select returns the target that a query describes. The error wraps ErrName for a name that does not exist,
// and ErrNoProfile for a valid target that no profile describes.
func Select(q Query) (*Target, error) {
	t := new(Target)
	q.EPVersion, q.ORTVersion = bareVersion(q.EPVersion), bareVersion(q.ORTVersion)
	p, err := t.choose(q)
	if err != nil {
		return nil, err
	}
	unvouched := q.File != "" && p.Evidence == "" && p.changesVerdicts()
	if p, err = p.inherit(0); err != nil {
		return nil, err
	}
	t.profile, t.EP, t.EPVersion, t.ORTVersion = p, p.EP, p.EPVersion, cmp.Or(q.ORTVersion, p.ORTVersion)
	t.fusions, t.runtime = p.fusionsByOp(), release.Of(t.ORTVersion)
	t.Evidence, t.Source, t.Traits = p.Evidence, p.Source, *cmp.Or(p.Traits, &Traits{})
	if err := cmp.Or(t.checkVersions(q), t.setOptions(q.Options), t.setSoC(q)); err != nil {
		return nil, err
	}
	for _, v := range p.Variants {
		if t.within(&v.If) {
			t.Traits, t.Evidence = *cmp.Or(v.Traits, &t.Traits), cmp.Or(v.Evidence, t.Evidence)
			t.Float16 = cmp.Or(v.Float16, t.Float16)
		}
	}
	if sameVersion(t.EPVersion, q.EPVersion) {
		t.sdk = p.SDKVersion
	}
	t.every = t.narrowed(p.Every)
	t.Evidence = Weakest(t.Evidence, t.Chip.Evidence)
	if unvouched || t.otherRelease(q) {
		t.Evidence = Estimated
	}
	if list, ok := t.Options[t.Traits.StopOption]; ok {
		t.Traits.StopOps = strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	}
	return t, nil
}

// choose finds the profile and sets the device.
func (t *Target) choose(q Query) (*profile, error) {
	ep, warning, err := LookupEP(q.EP)
	if warning != "" {
		t.Warnings = append(t.Warnings, warning)
	}
	if q.File != "" {
		return t.read(q, cmp.Or(ep.Name, strings.ToLower(q.EP)))
	}
	if err == nil {
		t.Device, err = ep.NamedDevice(q.Device, q.Options)
	}
	if err != nil {
		return nil, err
	}
	t.Device = cmp.Or(t.Device, ep.Devices[0])
	p, err := find(ep.Name, t.Device, q.EPVersion, nil)
	if err == nil && q.EPVersion == "" && p.EPVersion == p.ORTVersion {
		// The provider is part of the runtime, and has its version.
		return find(ep.Name, t.Device, q.ORTVersion, nil)
	}
	return p, err
}

func (t *Target) read(q Query, ep string) (*profile, error) {
	data, err := os.ReadFile(q.File)
	if err != nil {
		return nil, fmt.Errorf("reading the profile: %w", err)
	}
	f, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("profile %s: %w", q.File, err)
	}
	if ep != "" && ep != f.EP {
		return nil, fmt.Errorf("profile %s describes %s, not %s", q.File, f.EP, ep)
	}
	if t.Device, err = (EP{Name: "profile " + q.File, Devices: f.Devices}).Device(q.Device); err != nil {
		return nil, err
	}
	return newProfile(f), nil
}

func (t *Target) checkVersions(q Query) error {
	if q.EPVersion != "" && !isVersion(q.EPVersion, 1) {
		return nameError(fmt.Sprintf("%q is no version; write one, as in %s", q.EPVersion, cmp.Or(t.EPVersion, "1.24")))
	}
	if q.ORTVersion != "" && !isVersion(q.ORTVersion, 2) {
		return nameError(fmt.Sprintf("%q is no version of ONNX Runtime; write one, as in %s", q.ORTVersion, release.Measured()))
	}
	if q.EPVersion != "" && !sameVersion(t.EPVersion, q.EPVersion) {
		t.Warnings = append(t.Warnings, fmt.Sprintf("no profile describes %s %s; using that of %s", t.EP, q.EPVersion, t.EPVersion))
	}
	// A provider that ships with the runtime gains kernels with each release.
	if ships := t.EPVersion == t.profile.ORTVersion && t.EP != "cpu"; ships && q.EPVersion == "" && !sameVersion(t.EPVersion, t.ORTVersion) {
		t.Warnings = append(t.Warnings, fmt.Sprintf("the profile describes the %s of ONNX Runtime %s; that of %s may differ", t.EP, t.EPVersion, t.ORTVersion))
	} else if newest := release.Newest().String(); CompareVersions(t.ORTVersion, newest) > 0 && !sameRelease(t.ORTVersion, newest) {
		t.Warnings = append(t.Warnings, fmt.Sprintf("ONNX Runtime %s is newer than any that was measured; assuming that it prepares a model as %s does", t.ORTVersion, newest))
	}
	return nil
}

// setOptions lets through options that the profile does not know, as providers have many that change no verdict.
func (t *Target) setOptions(given map[string]string) error {
	known := slices.Sorted(maps.Keys(t.profile.Options))
	t.Options = map[string]string{}
	for name, option := range t.profile.Options {
		t.Options[name] = option.Default
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := given[name]
		if i := indexFold(known, name); i >= 0 {
			name = known[i]
		} else if deviceOf(t.EP, name, value) == "" {
			t.Warnings = append(t.Warnings, fmt.Sprintf("%v; it does not change the prediction", unknownName(t.EP+" option", name, known)))
		}
		if slices.Contains(t.profile.Without.Options, name) {
			t.Warnings = append(t.Warnings, fmt.Sprintf("%s %s does not have the option %s, and passes over it", t.EP, t.EPVersion, name))
			continue
		}
		if valid := t.profile.Options[name].Values; len(valid) > 0 {
			i := indexFold(valid, value)
			if i < 0 {
				return unknownName("value of "+name, value, valid)
			}
			value = valid[i]
		}
		t.Options[name] = value
	}
	return nil
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(s string) bool { return strings.EqualFold(s, name) })
}

// RuntimeOptions returns the provider options that make the real provider act as this target.
func (t *Target) RuntimeOptions() map[string]string {
	options := maps.Clone(t.Options)
	maps.DeleteFunc(options, func(name, value string) bool { return value == "" || t.profile.Options[name].Describes })
	if _, ok := t.profile.Options["soc_model"]; ok && t.Chip.ID != 0 {
		options["soc_model"] = strconv.Itoa(t.Chip.ID)
	}
	return options
}
