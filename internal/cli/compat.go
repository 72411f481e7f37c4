package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/report"
)

const formatMarkdown = "markdown"

type compatFlags struct {
	targets targetFlags
	shapes  shapeFlags
	gates   epcompat.Gates
	live    liveFlags
	feed    feedFlags
	nodes   bool
	node    string
	ops     []string
}

func compatCommand(a *app) *cobra.Command {
	var f compatFlags
	command := &cobra.Command{
		Use:   "compat [MODEL...]",
		Short: "Predict where each node will run, and say why not on the chip",
		Long: `Predict which nodes ONNX Runtime puts on an execution provider, and say why it
refuses the rest. It needs no runtime, device or weights, unless --feed has it run
samples on the CPU. With no model, list what the target takes.
Without --ep, the targets are those of ` + device.TargetsVariable + `, else all.

The exit status is 1 if the model would not load on a named target, or a gate is missed.`,
		Example: `  onnxtool compat --ep qnn model.onnx
  onnxtool compat --ep qnn --soc SM8650 --dim batch=1 model.onnx
  onnxtool compat --ep qnn --soc SM8635,v75 --ep-version 2.4,2.7 model.onnx
  onnxtool compat --ep qnn --live model.onnx
  onnxtool compat --ep qnn --feed samples/ --max-hazards 0 model.onnx
  onnxtool compat --ep all model.onnx
  onnxtool compat --ep qnn --min-coverage 100 --format markdown models/*.onnx
  onnxtool compat --ep qnn --op Resize`,
		Annotations: map[string]string{extraFormats: formatMarkdown},
		RunE:        func(_ *cobra.Command, paths []string) error { return f.run(a, paths) },
	}
	f.targets.registerMany(command)
	f.shapes.register(command)
	registerGates(command, &f.gates)
	f.live.register(command)
	f.feed.register(command, "find the values that overflow or vanish on the target, by running")
	command.Flags().BoolVar(&f.nodes, "nodes", false, "list every node, and every tensor that crosses to or from the CPU")
	command.Flags().StringVar(&f.node, "node", "", "explain one `NODE`, by name or by id such as '#12'")
	command.Flags().StringSliceVar(&f.ops, "op", nil, "with no model, describe only these `OPS`")
	return command
}

func (f *compatFlags) run(a *app, paths []string) error {
	chosen, err := a.targets(&f.targets)
	switch {
	case err != nil:
		return err
	case len(paths) == 0 && (f.gates != epcompat.Gates{} || f.nodes || f.node != "" || f.live.enabled || f.feed.given()):
		return usagef("--nodes, --node, --live, --feed and the gates need a model; name one")
	case f.live.noCompile && !f.live.enabled:
		return usagef("--no-compile goes with --live")
	case f.live.enabled && (len(f.targets.versions) > 1 || namesAll(f.targets.versions)):
		return usagef("--live asks the one version that is installed; leave out --ep-version")
	case len(paths) == 0:
		return a.describeTargets(chosen, f.ops)
	case len(f.ops) > 0:
		return usagef("--op describes a target, and takes no model; use --nodes or --node with a model")
	}
	return a.eachModel(paths, func(a *app, path string, m *graph.Model) error {
		ranges, err := a.measure(m, &f.feed, &f.live.runtime)
		if err != nil {
			return err
		}
		options := epcompat.Options{Dims: f.shapes.dims, Shapes: f.shapes.shapes, Ranges: ranges, Alternatives: true}
		predict := a.predict
		if f.live.enabled {
			predict = f.live.predictor(a)
		}
		reports, err := predict(m, chosen, options)
		if err != nil {
			return err
		}
		var answer error
		for _, r := range reports {
			if !f.gates.Judge(r) || r.Loads == epcompat.No && !chosen.survey && !chosen.sweep {
				answer = errNo
			}
		}
		return cmp.Or(f.print(a, path, m, reports), answer)
	})
}

// predict analyses a model for each target, and passes on the warnings about those that were named.
func (a *app) predict(m *graph.Model, chosen selection, options epcompat.Options) ([]*epcompat.Report, error) {
	targets := chosen.targets
	if chosen.survey {
		targets = slices.DeleteFunc(slices.Clone(targets), func(t epcompat.Target) bool {
			_, err := t.WithDefaults()
			if errors.Is(err, epcompat.ErrNoProfile) {
				a.warnOncef("%v", err)
			}
			return errors.Is(err, epcompat.ErrNoProfile)
		})
	}
	reports, err := epcompat.AnalyzeAll(m, targets, options)
	if err != nil {
		return nil, targetFailure(err)
	}
	for _, r := range reports {
		for _, warning := range r.Warnings {
			if !chosen.survey {
				a.warnOncef("%s", warning)
			}
		}
	}
	return reports, nil
}

func (f *compatFlags) print(a *app, path string, m *graph.Model, reports []*epcompat.Report) error {
	var chosen *graph.Node
	if f.node != "" {
		var err error
		if chosen, err = m.FindNode(f.node); err != nil {
			return usagef("--node: %w", err)
		}
		if chosen.Graph().Function() != nil {
			return usagef("--node: %s is inside a function; name a node that calls it", chosen.Path())
		}
	}
	entries := slices.Clone(reports)
	for i := 0; chosen != nil && i < len(entries); i++ {
		entries[i] = entries[i].About(chosen)
	}
	if err := a.writeJSON(newHeader(path), perTarget[*epcompat.Report]{entries}); err != nil || a.json() {
		return err
	}
	switch {
	case a.format == formatMarkdown:
		return report.CompatMarkdown(a.out, report.Options{Model: path}, reports...)
	case chosen != nil:
		return report.Node(a.out, chosen, reports...)
	}
	err := report.Compat(a.out, report.Options{Model: path, All: f.nodes}, reports...)
	if f.shapes.given() && (len(reports) == 1 || f.nodes) && reports[0].Loads != epcompat.No {
		a.out.Printf("\nThis holds for the sizes given, which `onnxtool fit` writes into the model.\n")
	}
	return err
}
