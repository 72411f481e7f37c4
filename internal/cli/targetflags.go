package cli

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// targetFlags choose the providers, devices and chips that a command is about.
type targetFlags struct {
	list   string
	common epcompat.Target // all but the provider
	// chips and versions stand in for those of common in a command that compares several.
	chips, versions []string
}

func (f *targetFlags) register(command *cobra.Command) {
	f.registerAs(command, "execution `PROVIDERS`: qnn, or qnn,dml for each, or qnn+dml for one after the other, or all", "all")
}

// registerMany is register for a command that also takes several chips and versions.
func (f *targetFlags) registerMany(command *cobra.Command) {
	f.register(command)
	soc, version := command.Flags().Lookup("soc"), command.Flags().Lookup("ep-version")
	soc.Value, soc.Usage = nameList{&f.chips}, "the `CHIPS`: SC8380XP, or a generation such as v73, or several with commas, or all"
	version.Value, version.Usage = nameList{&f.versions}, "the provider's `VERSIONS`, with commas, or all (default: the newest with a profile)"
}

// A nameList is a flag that may be repeated, and holds names between commas. A name may have spaces, as Lunar Lake does.
type nameList struct{ names *[]string }

func (l nameList) String() string { return strings.Join(*l.names, ",") }
func (nameList) Type() string     { return "string" }

func (l nameList) Set(text string) error {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		if name = strings.TrimSpace(name); name != "" {
			*l.names = append(*l.names, name)
		}
	}
	return nil
}

func splitNames(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
}

func namesAll(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "all") })
}

// registerOne is register for a command that goes on with oneTarget.
func (f *targetFlags) registerOne(command *cobra.Command) {
	f.registerAs(command, "the execution `PROVIDER`, such as qnn or qnn:gpu")
}

// registerAs takes the help of --ep, and the words that it completes to beside the providers.
func (f *targetFlags) registerAs(command *cobra.Command, usage string, words ...string) {
	flags := command.Flags()
	flags.Func("ep", usage, func(list string) error {
		f.list += "," + list
		return nil
	})
	flags.StringVar(&f.common.Device, "device", "", "the device, `npu|gpu|cpu` (default: the provider's first)")
	flags.StringVar(&f.common.SoC, "soc", "", "the `CHIP`, such as SC8380XP, or its generation, such as v73")
	flags.Func("ep-option", "an option of the provider, as `KEY=VALUE` (repeatable)", f.addOption)
	flags.StringVar(&f.common.EPVersion, "ep-version", "", "the provider's `VERSION` (default: the newest with a profile)")
	flags.StringVar(&f.common.ORTVersion, "ort-version", "", "ONNX Runtime's `VERSION` (default: the one the profile was made with)")
	flags.StringVar(&f.common.Profile, "profile", "", "use the profile in `FILE` in place of the built-in one")
	completeTargets(command, words...)
}

func completeTargets(command *cobra.Command, words ...string) {
	complete(command, "ep", func() []string {
		return append(lists.Map(epcompat.Catalog(), func(p epcompat.Provider) string { return p.Name }), words...)
	})
	complete(command, "device", profile.Devices)
}

func (f *targetFlags) addOption(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("write a key and a value, as in --ep-option offload_graph_io_quantization=0")
	}
	if f.common.Options == nil {
		f.common.Options = map[string]string{}
	}
	f.common.Options[key] = value
	return nil
}

// given reports whether the user chose targets, by flag or by variable.
func (f *targetFlags) given() bool {
	return f.list != "" || f.common.Profile != "" || strings.Trim(os.Getenv(device.TargetsVariable), " ;,") != ""
}

// A selection is the targets that a command line asks about.
type selection struct {
	targets []epcompat.Target
	// survey is set if the user did not name them, so that a no from one is not the answer.
	survey bool
	// sweep is set if the same holds only for their chips or versions.
	sweep bool
}

func (a *app) targets(f *targetFlags) (selection, error) {
	s, err := a.providers(f)
	if err == nil && len(f.chips)+len(f.versions) > 0 {
		s.sweep = namesAll(f.chips) || namesAll(f.versions)
		s.targets, err = epcompat.Across(s.targets, f.chips, f.versions)
	}
	return s, targetFailure(err)
}

func (a *app) providers(f *targetFlags) (selection, error) {
	if f.list == "" && f.common.Profile != "" {
		return selection{targets: []epcompat.Target{f.common}}, nil
	}
	list, source := f.list, "--ep"
	if !f.given() {
		list = "all"
	} else if list == "" {
		list, source = os.Getenv(device.TargetsVariable), device.TargetsVariable
	}
	parsed, warnings, err := epcompat.ParseTargets(list)
	if err != nil {
		return selection{}, usagef("%s: %w", source, err)
	}
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
	s := selection{survey: namesAll(splitNames(list))}
	for _, t := range parsed {
		if s.survey && f.common.Device != "" && !strings.EqualFold(t.Device, f.common.Device) {
			continue
		}
		s.targets = append(s.targets, t)
	}
	if len(s.targets) == 0 {
		return selection{}, usagef("no target is left; name one with --ep, and a device (npu, gpu or cpu) that it has")
	}
	return s, f.share(s.targets)
}

// share hands the common flags to the providers that they concern. An option goes to those whose
// profiles know it, or else to the first of each target.
func (f *targetFlags) share(targets []epcompat.Target) error {
	var providers []*epcompat.Target
	for i := range targets {
		t := &targets[i]
		if (f.common.EPVersion != "" || len(f.versions) > 0) && t.EP != targets[0].EP {
			return usagef("--ep-version concerns one provider; name it with --ep, or use --ort-version")
		}
		t.Device, t.EPVersion, t.ORTVersion = cmp.Or(t.Device, f.common.Device), f.common.EPVersion, f.common.ORTVersion
		providers = append(providers, t)
		for k := range t.Then {
			providers = append(providers, &t.Then[k])
		}
	}
	for _, t := range providers {
		t.SoC = f.common.SoC
	}
	if err := f.shareProfile(providers); err != nil {
		return err
	}
	for name, value := range f.common.Options {
		takers := slices.DeleteFunc(slices.Clone(providers), func(t *epcompat.Target) bool { return !hasOption(t, name) })
		for i, none := 0, len(takers) == 0; none && i < len(targets); i++ {
			takers = append(takers, &targets[i])
		}
		for _, t := range takers {
			if t.Options == nil {
				t.Options = map[string]string{}
			}
			t.Options[name] = value
		}
	}
	return nil
}

// shareProfile gives the user's profile to the providers that it describes.
func (f *targetFlags) shareProfile(providers []*epcompat.Target) error {
	if f.common.Profile == "" {
		return nil
	}
	var refusal error
	used := false
	for _, t := range providers {
		_, err := profile.Select(profile.Query{EP: t.EP, Device: t.Device, File: f.common.Profile})
		if err == nil {
			t.Profile, used = f.common.Profile, true
		}
		refusal = cmp.Or(refusal, err)
	}
	if used {
		return nil
	}
	return targetFailure(refusal)
}

func hasOption(t *epcompat.Target, name string) bool {
	p, err := profile.Select(profile.Query{EP: t.EP, Device: t.Device, File: t.Profile})
	return err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(p.Options)), func(known string) bool { return strings.EqualFold(known, name) })
}

// oneTarget is for commands that work on a single target.
func (a *app) oneTarget(f *targetFlags) (epcompat.Target, error) {
	s, err := a.targets(f)
	if err != nil {
		return epcompat.Target{}, err
	}
	if len(s.targets) != 1 {
		return epcompat.Target{}, usagef("name one target, as in --ep qnn")
	}
	return s.targets[0], nil
}

// targetFailure gives the errors of package epcompat their codes.
func targetFailure(err error) error {
	switch {
	case errors.Is(err, epcompat.ErrName):
		return usagef("%w", err)
	case errors.Is(err, epcompat.ErrNoProfile):
		return failure{statusFailed, "no-profile", err}
	}
	return err
}
