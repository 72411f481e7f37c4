package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/report"
)

type resolveFlags struct {
	host    hostFlags
	shapes  shapeFlags
	targets targetFlags // only the list and the options
	emulate string
	request device.Request
}

func resolveCommand(a *app) *cobra.Command {
	var f resolveFlags
	command := &cobra.Command{
		Use:   "resolve [MODEL]",
		Short: "Choose the provider and device that a model should run on",
		Long: `Choose a provider and a device. Without a model, devices rank npu, gpu, cpu. With one,
providers rank by the share of it that they take, and every candidate is explained.`,
		Example: `  onnxtool resolve
  onnxtool resolve model.onnx --host laptop.json
  onnxtool resolve --ep qnn --strict`,
		Args: models(0, 1),
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return f.run(a, "", nil)
			}
			return a.withModel(paths[0], f.run)
		},
	}
	f.host.register(command)
	f.shapes.register(command)
	command.Flags().Func("ep", "consider only these `PROVIDERS`, in this order, as in qnn:npu,dml (default $"+device.TargetsVariable+", else all)", func(list string) error {
		f.targets.list = strings.Trim(f.targets.list+","+list, ",")
		return nil
	})
	command.Flags().Func("ep-option", "an option of the provider that --ep names, as `KEY=VALUE` (repeatable)", f.targets.addOption)
	command.Flags().StringVar(&f.emulate, "emulate", "", "count Qualcomm's emulator as the NPU of this `CHIP`, such as SC8380XP")
	command.Flags().StringVar(&f.request.Device, "device", "auto", "insist on `npu|gpu|cpu`")
	command.Flags().BoolVar(&f.request.Strict, "strict", false, "exit with 1 instead of warning about a fallback")
	completeTargets(command, "all")
	return command
}

func (f *resolveFlags) run(a *app, path string, m *graph.Model) error {
	request := f.request
	request.Model, request.Dims, request.Shapes = m, f.shapes.dims, f.shapes.shapes
	var warnings []string
	switch word := strings.ToLower(strings.TrimSpace(f.targets.list)); {
	case word == "all":
	case word != "" && !strings.ContainsAny(word, ",;:+") && f.targets.common.Options == nil:
		request.EP = f.targets.list
	default:
		var err error
		if request.Targets, warnings, err = device.Targets(f.targets.list); err != nil {
			return targetFailure(err)
		}
	}
	if f.targets.common.Options != nil && len(request.Targets) == 0 {
		return usagef("--ep-option concerns one provider; name it with --ep")
	} else if err := f.targets.share(request.Targets); err != nil {
		return err
	}
	h, err := a.host(&f.host)
	if err == nil && f.emulate != "" {
		h, err = withEmulator(h, f.emulate)
	}
	if err != nil {
		return err
	}
	r, err := device.Resolve(h, request)
	switch {
	case errors.Is(err, device.ErrStrict):
		return failure{statusNo, "strict", err}
	case errors.Is(err, device.ErrNoTarget):
		return failure{statusNo, "no-target", err}
	case err != nil:
		return targetFailure(err)
	}
	r.Warnings = append(warnings, r.Warnings...)
	for _, warning := range r.Warnings {
		a.warnf("%s", warning)
	}
	providers, err := f.providers(r.Target)
	if err != nil {
		return targetFailure(err)
	}
	if err = a.writeJSON(newHeader(path), r, struct {
		Providers []live.Provider `json:"providers,omitzero"`
	}{providers}); err == nil && !a.json() {
		err = report.Resolution(a.out, r)
	}
	if err == nil && r.LoadsNowhere() {
		return errNo
	}
	return err
}

// withEmulator gives a host the NPU that QNN's library emulates where there is none.
func withEmulator(h device.Host, chip string) (device.Host, error) {
	if _, err := (epcompat.Target{EP: "qnn", SoC: chip}).WithDefaults(); err != nil {
		return h, targetFailure(err)
	}
	if !h.Provider("qnn").Built {
		return h, failure{statusFailed, "no-provider", errors.New("the emulator comes with the QNN provider: " + ort.InstallCommand("qnn"))}
	}
	h.Devices = slices.Insert(h.Devices, 0, device.Device{Type: device.NPU, Vendor: "Qualcomm", SoC: chip})
	h.Providers = slices.Insert(h.Providers, 0, device.Provider{Name: "qnn", Version: h.Provider("qnn").Version, Built: true, Runnable: true})
	return h, nil
}

// providers returns what a session on this machine must be given to run on the target, or nil if none can be opened.
func (f *resolveFlags) providers(target epcompat.Target) ([]live.Provider, error) {
	if f.host.file != "" || target.EP == "" {
		return nil, nil
	}
	installation, err := live.Find(f.host.runtime.Config)
	if errors.Is(err, live.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := target.WithDefaults(); errors.Is(err, epcompat.ErrName) {
		target.SoC = "" // the chip is newer than the profile
	}
	providers, err := installation.Providers(target)
	return append([]live.Provider{}, providers...), err
}
