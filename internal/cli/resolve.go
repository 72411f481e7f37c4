package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/report"
)

type resolveFlags struct {
	host    hostFlags
	shapes  shapeFlags
	list    string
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
	command.Flags().StringVar(&f.list, "ep", "", "consider only these `PROVIDERS`, in this order, as in qnn:npu,dml (default $"+device.TargetsVariable+", else all)")
	command.Flags().StringVar(&f.request.Device, "device", "auto", "insist on `npu|gpu|cpu`")
	command.Flags().BoolVar(&f.request.Strict, "strict", false, "exit with 1 instead of warning about a fallback")
	completeTargets(command, "all")
	return command
}

func (f *resolveFlags) run(a *app, path string, m *graph.Model) error {
	request := f.request
	request.Model, request.Dims, request.Shapes = m, f.shapes.dims, f.shapes.shapes
	var warnings []string
	switch word := strings.ToLower(strings.TrimSpace(f.list)); {
	case word == "all":
	case word != "" && !strings.ContainsAny(word, ",;:+"):
		request.EP = f.list
	default:
		var err error
		if request.Targets, warnings, err = device.Targets(f.list); err != nil {
			return targetFailure(err)
		}
	}
	h, err := a.host(&f.host)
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
	if a.json() {
		err = a.writeJSON(newHeader(path), r)
	} else {
		err = report.Resolution(a.out, r)
	}
	if err == nil && r.LoadsNowhere() {
		return errNo
	}
	return err
}
