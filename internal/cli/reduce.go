package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/live"
)

type reduceFlags struct {
	output  outputFlags
	target  targetFlags
	shapes  shapeFlags
	feed    feedFlags
	runtime runtimeFlags
	options live.ReduceOptions
}

func reduceCommand(a *app) *cobra.Command {
	var f reduceFlags
	command := &cobra.Command{
		Use:   "reduce MODEL --ep PROVIDER -o OUT",
		Short: "Shrink a model that a provider fails on to a few nodes, for a bug report",
		Example: `  onnxtool reduce model.onnx --ep qnn -o small.onnx
  onnxtool reduce model.onnx --ep qnn --feed samples/ --min-sqnr 40 -o small.onnx`,
		Args: models(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if f.options.TimeLimit < 0 {
				return usagef("--time-limit must be zero or more")
			} else if err := cmp.Or(f.output.check(), spareSources(args, f.output.path), f.output.checkFolder()); err != nil {
				return err
			}
			return a.eachModel(args, f.run)
		},
	}
	f.output.registerAs(command, "write the small model to `FILE`, and its inputs beside it")
	f.target.registerOne(command)
	f.shapes.register(command)
	f.feed.register(command, "look for the fault with")
	flags := command.Flags()
	flags.Uint64Var(&f.options.Seed, "seed", 0, "make up the other inputs from seed `N`")
	flags.Func("min-sqnr", "call an output wrong below an SQNR of `DB` decibels (default: as diff --run judges)", decibelsFlag(&f.options.MinSQNR))
	flags.BoolVar(&f.options.KeepData, "keep-data", false, "keep the real weights and inputs, even if random ones show the fault too")
	flags.DurationVar(&f.options.TimeLimit, "time-limit", 30*time.Minute, "write the best so far after `DURATION`, as an interrupt does; 0 for no limit")
	f.runtime.register(command)
	return command
}

func (f *reduceFlags) run(a *app, path string, m *graph.Model) error {
	r, err := f.reduce(a, m)
	if errors.Is(err, live.ErrNoFault) {
		hint := "--min-sqnr asks for more"
		if !f.feed.given() {
			hint = "--feed tries your own inputs, and " + hint
		}
		return failure{statusNo, "no-fault", fmt.Errorf("%w; nothing was written (%s)", err, hint)}
	} else if err != nil {
		return targetFailure(err)
	}
	inputs := ""
	if len(r.Inputs) > 0 && f.output.path != "" {
		inputs = r.InputsPath(f.output.path)
	}
	saved, err := a.save(r.Model, f.output, graph.SaveOptions{Weights: graph.WeightsInline})
	if err == nil && inputs != "" && !f.output.dryRun {
		err = r.SaveInputs(inputs)
		saved.DataFiles = append(saved.DataFiles, inputs)
		if info, statErr := os.Stat(inputs); statErr == nil {
			saved.Bytes += info.Size()
		}
	}
	if err != nil {
		return err
	}
	command := f.reproduction(r, inputs)
	if err := a.writeJSON(newHeader(path), r, struct {
		Inputs    string   `json:"inputs,omitempty"`
		Reproduce []string `json:"reproduce"`
		Output    written  `json:"output"`
	}{inputs, command, saved}); err != nil || a.json() {
		return err
	}
	_ = r.WriteText(a.out) // a failure shows again at the last flush
	if a.out.Printf("\n"); !f.output.dryRun {
		a.out.Printf("%s\n  %s\n\n", console.Bold("To see the fault"), strings.Join(lists.Map(command, console.ShellWord), " "))
	}
	a.printWritten(saved)
	return nil
}

func (f *reduceFlags) reduce(a *app, m *graph.Model) (r *live.Reduction, err error) {
	target, err := a.oneTarget(&f.target)
	if err != nil {
		return nil, err
	}
	o := f.options
	o.Dims, o.Shapes, o.Progress = f.shapes.dims, f.shapes.shapes, a.status.follow()
	if o.Samples, err = f.feed.open(m); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	defer atomicfile.Intercept(stop)()
	err = f.runtime.with(func(runtime *live.Runtime) error {
		r, err = runtime.Reduce(ctx, m, target, o)
		return err
	})
	if errors.Is(err, context.Canceled) {
		return nil, failure{statusInterrupted, "interrupted", errors.New("interrupted before a fault was seen; nothing was written")}
	}
	return r, err
}

// reproduction returns the command line that shows the fault.
func (f *reduceFlags) reproduction(r *live.Reduction, inputs string) []string {
	words := []string{"onnxtool", "compat", f.output.path, "--live"}
	if !r.Fault.AtLoad {
		words = []string{"onnxtool", "diff", f.output.path, "--run"}
	}
	words = append(words, "--ep", r.Target.String())
	if r.Target.SoC != "" {
		words = append(words, "--soc", r.Target.SoC)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Target.Options)) {
		words = append(words, "--ep-option", name+"="+r.Target.Options[name])
	}
	if !r.Fault.AtLoad && inputs != "" {
		words = append(words, "--feed", inputs)
	}
	if r.Fault.Kind == live.FaultWrong && f.options.MinSQNR != nil {
		words = append(words, "--min-sqnr", fmt.Sprint(*f.options.MinSQNR))
	} else if r.Fault.Kind == live.FaultHang {
		words = append(words, "--timeout", f.runtime.Timeout.String())
	}
	return words
}
