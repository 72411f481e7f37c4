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
)

const targetsVariable = device.TargetsVariable

// targetFlags choose the providers, devices and chips that a command is about.
type targetFlags struct {
	list   string
	common epcompat.Target // all but the provider
}

func (f *targetFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Func("ep", "execution `PROVIDERS`: qnn, or qnn,dml for each, or qnn+dml for one after the other, or all", func(list string) error {
		f.list += "," + list
		return nil
	})
	flags.StringVar(&f.common.Device, "device", "", "`npu|gpu|cpu` (default: the provider's first)")
	flags.StringVar(&f.common.SoC, "soc", "", "the `CHIP`, such as SC8380XP, or its generation, such as v73")
	flags.Func("ep-option", "an option of the provider, as `KEY=VALUE` (repeatable)", f.addOption)
	flags.StringVar(&f.common.EPVersion, "ep-version", "", "the provider's `VERSION` (default: the newest with a profile)")
	flags.StringVar(&f.common.ORTVersion, "ort-version", "", "ONNX Runtime's `VERSION` (default: the one the profile was made with)")
	flags.StringVar(&f.common.Profile, "profile", "", "use the profile in `FILE` in place of the built-in one")

	names := []string{"all"}
	for _, provider := range epcompat.Catalog() {
		names = append(names, provider.Name)
	}
	_ = command.RegisterFlagCompletionFunc("ep", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("device", cobra.FixedCompletions([]string{"npu", "gpu", "cpu"}, cobra.ShellCompDirectiveNoFileComp))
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
	return f.list != "" || f.common.Profile != "" || strings.Trim(os.Getenv(targetsVariable), " ;,") != ""
}

// A selection is the targets that a command line asks about.
type selection struct {
	targets []epcompat.Target
	// survey is set if the user did not name them, so that a no from one is not the answer.
	survey bool
}

func (a *app) targets(f *targetFlags) (selection, error) {
	if f.list == "" && f.common.Profile != "" {
		return selection{targets: []epcompat.Target{f.common}}, nil
	}
	list, source := f.list, "--ep"
	if !f.given() {
		list = "all"
	} else if list == "" {
		list, source = os.Getenv(targetsVariable), targetsVariable
	}
	parsed, warnings, err := epcompat.ParseTargets(list)
	if err != nil {
		return selection{}, usagef("%s: %w", source, err)
	}
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
	words := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	s := selection{survey: slices.Contains(words, "all")}
	for _, t := range parsed {
		if s.survey && f.common.Device != "" && !strings.EqualFold(t.Device, f.common.Device) {
			continue
		}
		s.targets = append(s.targets, f.complete(t))
	}
	if len(s.targets) == 0 {
		return selection{}, usagef("no target is left; name one with --ep, and a device (npu, gpu or cpu) that it has")
	}
	return s, nil
}

// complete gives the first provider of a target the common flags.
func (f *targetFlags) complete(t epcompat.Target) epcompat.Target {
	full := f.common
	full.EP, full.Device, full.Then, full.Options = t.EP, cmp.Or(t.Device, full.Device), t.Then, maps.Clone(full.Options)
	return full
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
