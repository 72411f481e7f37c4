package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/live"
)

type compileFlags struct {
	output  outputFlags
	target  targetFlags
	shapes  shapeFlags
	verify  verifyFlags
	options live.CompileOptions
}

func compileCommand(a *app) *cobra.Command {
	var f compileFlags
	command := &cobra.Command{
		Use:   "compile MODEL... --ep PROVIDER -o OUT",
		Short: "Compile models for a chip ahead of time, so that they load quickly there",
		Example: `  onnxtool compile model.onnx --ep qnn --soc SM8650 -o model.ctx.onnx
  onnxtool compile prefill.onnx decode.onnx --ep qnn --soc SC8380XP -o compiled/`,
		Args: models(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := f.output.check(); err != nil {
				return err
			}
			return f.run(a, args)
		},
	}
	f.output.registerAs(command, "write the model to `PATH`, with its binary beside it; for several, name a folder")
	f.target.registerOne(command)
	f.shapes.register(command)
	flags := command.Flags()
	flags.BoolVar(&f.options.AllowSplit, "allow-split", false, "compile a model that is not whole, and leave the rest to the CPU")
	flags.BoolVar(&f.options.Separate, "separate", false, "give each model its own binary and weights")
	flags.BoolVar(&f.options.Embed, "embed", false, "put the binary into the model's file; implies --separate")
	f.verify.register(command)
	return command
}

// paths returns where each result goes: into a folder under its source's name, or else to OUT, or OUT.1.onnx and so on.
func (f *compileFlags) paths(sources []string) (paths []string, folder string) {
	out := f.output.path
	if info, err := os.Stat(out); out == "" || err == nil && info.IsDir() || os.IsPathSeparator(out[len(out)-1]) || len(sources) > 1 && filepath.Ext(out) != ".onnx" {
		folder = filepath.Clean(out)
	}
	for i, source := range sources {
		switch name := filepath.Base(source); {
		case folder != "":
			paths = append(paths, filepath.Join(folder, strings.TrimSuffix(name, filepath.Ext(name))+".onnx"))
		case len(sources) > 1:
			paths = append(paths, f.output.numbered(i+1).path)
		default:
			paths = append(paths, out)
		}
	}
	return paths, folder
}

func (f *compileFlags) run(a *app, sources []string) error {
	target, err := a.oneTarget(&f.target)
	if err != nil {
		return err
	}
	paths, folder := f.paths(sources)
	if !f.output.dryRun {
		if err := spareSources(sources, paths...); err != nil {
			return err
		} else if err := f.output.checkFolder(); err != nil && folder == "" {
			return err
		}
	}
	inputs := make([]graph.Output, len(sources))
	for i, source := range sources {
		m, err := graph.Open(source)
		if err != nil {
			return exitStatus(a.report(source, err))
		}
		defer m.Close()
		inputs[i] = graph.Output{Model: m, Path: paths[i]}
	}
	f.options.Dims, f.options.Shapes, f.options.Progress = f.shapes.dims, f.shapes.shapes, a.status.follow()
	return f.verify.runtime.with(func(runtime *live.Runtime) error {
		c, err := runtime.Compile(context.Background(), inputs, target, f.options)
		if err != nil {
			return compileFailure(err, sources)
		}
		defer c.Close()
		return f.deliver(a, runtime, c, target, sources, folder)
	})
}

func compileFailure(err error, sources []string) error {
	refused, ok := errors.AsType[*live.NotWholeError](err)
	if !ok {
		return targetFailure(err)
	}
	remedy := "`onnxtool fit` rewrites it for the chip"
	if slices.ContainsFunc(refused.Report.Causes, func(c epcompat.Cause) bool { return c.Code == reason.DynamicShape }) {
		remedy = "--dim NAME=SIZE fixes its sizes"
	} else if refused.Report.Verdict() == epcompat.Split {
		remedy += ", and --allow-split compiles it as it is"
	}
	return failure{statusNo, "not-whole", fmt.Errorf("%s was not compiled, as %w; %s", sources[refused.Index], err, remedy)}
}

func (f *compileFlags) deliver(a *app, runtime *live.Runtime, c *live.Compilation, target epcompat.Target, sources []string, folder string) error {
	verified, err := f.compare(a, runtime, c, target)
	if err != nil {
		return err
	}
	if folder != "" && !f.output.dryRun {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	saved, err := a.saveAll(c.Outputs(), f.output, graph.SaveOptions{Weights: graph.WeightsInline})
	if err != nil {
		return err
	}
	all := written{DryRun: f.output.dryRun}
	var files []string
	for _, w := range saved {
		all.Bytes, files = all.Bytes+w.Bytes, append(files, w.Path)
		all.DataFiles = append(all.DataFiles, w.DataFiles...)
	}
	if err := a.writeJSON(newHeader(sources[0]), c, struct {
		Sources  []string           `json:"sources"`
		Verified []*live.Comparison `json:"verified,omitempty"`
		Outputs  []written          `json:"outputs"`
		Bytes    int64              `json:"bytes"`
	}{sources, verified, saved, all.Bytes}); err != nil || a.json() {
		return err
	}
	_ = c.WriteText(a.out) // a failure shows again at the last flush
	for _, comparison := range verified {
		_ = comparison.WriteVerified(a.out)
	}
	all.Path, all.DataFiles = strings.Join(files, ", "), slices.Compact(all.DataFiles)
	a.printWritten(all)
	if len(all.DataFiles) > 0 && !f.output.dryRun {
		a.out.Printf("%s\n", console.Faint("Keep these files in one folder."))
	}
	return nil
}

// compare runs each result on the provider and its source on the CPU, with --verify.
func (f *compileFlags) compare(a *app, runtime *live.Runtime, c *live.Compilation, target epcompat.Target) (verified []*live.Comparison, err error) {
	if !f.verify.enabled {
		_, err := a.verify(&f.verify, nil) // warns of flags that need it
		return nil, err
	}
	if c.Shared && c.Models[0].LoadTime == 0 {
		sources := lists.Map(c.Models, func(m live.Compiled) graph.Output { return graph.Output{Model: m.Source, Path: m.Path} })
		apart := live.CompileOptions{Separate: true, AllowSplit: f.options.AllowSplit, Progress: f.options.Progress}
		if c, err = runtime.Compile(context.Background(), sources, target, apart); err != nil {
			return nil, err
		}
		defer c.Close()
		a.warnf("only a chip loads shared weights, so each model is verified with a binary of its own, which is not kept")
	}
	for _, m := range c.Models {
		options, err := f.verify.options(m.Source, live.CompareOptions{Target: &c.Target, Progress: f.options.Progress})
		if err != nil {
			return nil, err
		}
		comparison, err := runtime.Verify(context.Background(), live.Change{Before: m.Source, After: m.Model}, options)
		if err != nil {
			return nil, verifyFailure(err)
		}
		verified = append(verified, comparison)
	}
	return verified, nil
}
