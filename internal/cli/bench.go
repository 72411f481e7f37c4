package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

type benchFlags struct {
	target  targetFlags
	shapes  shapeFlags
	feed    feedFlags
	runtime runtimeFlags
	options live.BenchOptions
}

func benchCommand(a *app) *cobra.Command {
	var f benchFlags
	command := &cobra.Command{
		Use:   "bench MODEL",
		Short: "Time a model on this machine, and measure its memory",
		Example: `  onnxtool bench model.onnx
  onnxtool bench model.onnx --ep qnn,cpu --dim batch=1 --runs 200`,
		Args: models(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if f.options.Runs < 0 || f.options.Duration < 0 || f.options.Threads < 0 {
				return usagef("--runs, --duration and --threads must not be negative")
			}
			return a.eachModel(args, f.run)
		},
	}
	f.target.registerAs(command, "execution `PROVIDERS`: qnn, or qnn,cpu for each, or all that run here (default cpu)", "all")
	f.shapes.register(command)
	f.feed.register(command, "run the first of")
	flags := command.Flags()
	flags.Uint64Var(&f.options.Seed, "seed", 0, "make up the other inputs from seed `N`")
	flags.IntVar(&f.options.Runs, "runs", 0, "time `N` runs")
	flags.DurationVar(&f.options.Duration, "duration", 0, "time runs for `DURATION` (default 3s)")
	flags.IntVar(&f.options.Threads, "threads", 0, "let the CPU use `N` threads (default: the runtime's choice)")
	flags.BoolVar(&f.options.Emulator, "emulator", false, "time an emulator too, which says nothing of the chip")
	f.runtime.register(command)
	command.MarkFlagsMutuallyExclusive("runs", "duration")
	return command
}

func (f *benchFlags) run(a *app, path string, m *graph.Model) error {
	if !f.target.given() {
		f.target.list = "cpu"
	}
	chosen, err := a.targets(&f.target)
	if err != nil {
		return err
	}
	o := f.options
	o.Dims, o.Shapes, o.Progress = f.shapes.dims, f.shapes.shapes, a.status.follow()
	samples, err := f.feed.open(m)
	if err == nil && samples != nil {
		o.Inputs, err = samples.At(0)
	}
	if err != nil {
		return err
	}
	if chosen.survey && !slices.ContainsFunc(chosen.targets, func(t epcompat.Target) bool { return t.EP == "cpu" }) {
		chosen.targets = append(chosen.targets, epcompat.Target{EP: "cpu"})
	}
	var results []*live.Benchmark
	var absent []string
	err = f.runtime.with(func(runtime *live.Runtime) error {
		for _, target := range chosen.targets {
			b, err := runtime.Bench(context.Background(), m, target, o)
			switch {
			case chosen.survey && (errors.Is(err, live.ErrUnavailable) || errors.Is(err, live.ErrEmulated) || errors.Is(err, live.ErrNothingPlaced)):
				absent = append(absent, target.String())
			case errors.Is(err, live.ErrEmulated):
				return failure{statusFailed, "emulated", fmt.Errorf("%w; run this command on the device, or add --emulator to time the emulator itself", err)}
			case err != nil:
				return targetFailure(err)
			default:
				results = append(results, b)
			}
		}
		return nil
	})
	if err != nil {
		return err
	} else if len(absent) > 0 {
		a.warnf("left out, as they do not run the model on a device here: %s", strings.Join(absent, ", "))
	}
	if err := a.writeJSON(newHeader(path), perTarget[*live.Benchmark]{results}); err != nil || a.json() {
		return err
	}
	for i, b := range results {
		if i > 0 {
			a.out.Printf("\n")
		}
		_ = b.WriteText(a.out) // a failure shows again at the last flush
	}
	return nil
}
