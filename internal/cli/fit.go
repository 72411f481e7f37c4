package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/report"
	"github.com/onnxtool/onnxtool/transform"
)

type fitFlags struct {
	output    outputFlags
	targets   targetFlags
	shapes    shapeFlags
	gates     epcompat.Gates
	verify    verifyFlags
	accuracy  live.AccuracyGates
	options   fit.Options
	noCompile bool
	list      bool
}

func fitCommand(a *app) *cobra.Command {
	var f fitFlags
	command := &cobra.Command{
		Use:   "fit MODEL -o OUT",
		Short: "Rewrite a model until the chip takes it",
		Long: `Rewrite what a target refuses or gets wrong, and keep each step only if the predicted
placement improves. Results stay the same unless --allow says otherwise:

  freeze       initializers that are also inputs become constants
  approximate  results may move, within a bound that the report states
  interface    inputs and outputs may be added, and later parts may go to OUT.2.onnx, OUT.3.onnx...

With --feed it runs the samples, and rescales the values that do not fit the chip's float16.
With --faster it also rewrites slow forms, and keeps a step only if Qualcomm's estimate of the time falls.

The exit status is 1 if the result would not load, a gate is missed or --verify fails.`,
		Example: `  onnxtool fit model.onnx --ep qnn --dim batch=1 -o model.qnn.onnx
  onnxtool fit model.onnx --ep qnn --feed samples/ -o model.qnn.onnx
  onnxtool fit model.onnx --ep qnn --allow freeze,approximate --verify -o model.qnn.onnx
  onnxtool fit model.onnx --ep qnn --faster --verify -o model.qnn.onnx
  onnxtool fit voice.onnx --ep qnn --allow interface --cap frames=256 -o voice.qnn.onnx
  onnxtool fit merged.onnx --ep qnn --set use_cache_branch=false -o first.qnn.onnx
  onnxtool fit model.onnx --ep coreml --dry-run
  onnxtool fit --list`,
		Args: modelUnless(&f.list),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(a, args) },
	}
	f.output.register(command)
	f.targets.registerOne(command)
	f.shapes.register(command)
	registerGates(command, &f.gates)
	flags := command.Flags()
	f.options.Set = setFlag{}
	flags.Func("set", "make an input a constant, as `INPUT=VALUE`: true, false, numbers or a .npy file (repeatable)", setFlag(f.options.Set).add)
	flags.Func("allow", "also use rewrites of these `KINDS`: freeze, approximate, interface", f.addKinds)
	flags.Func("cap", "with --allow interface, fix a length that depends on the data, as `VALUE=N` (repeatable)", f.addCap)
	flags.BoolVar(&f.options.Faster, "faster", false, "also rewrite what the chip takes but is slow at")
	flags.StringSliceVar(&f.options.Skip, "skip", nil, "leave out a `RULE` (repeatable; see --list)")
	flags.BoolVar(&f.list, "list", false, "list the rules")
	f.verify.feedsMore = true
	f.verify.register(command)
	registerAccuracyGates(command, &f.accuracy)
	flags.BoolVar(&f.noCompile, "no-compile", false, "skip QNN's compiler: much quicker, but --verify misses its failures and the run on the provider, and --faster goes by the prediction")
	complete(command, "allow", oneOf("freeze", "approximate", "interface"))
	complete(command, "skip", func() []string { return lists.Map(fit.Rules(), func(r fit.Rule) string { return r.Name }) })
	return command
}

func (f *fitFlags) addKinds(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		f.options.Allow = append(f.options.Allow, fit.Kind(strings.ToLower(strings.TrimSpace(word))))
	}
	return nil
}

func (f *fitFlags) addCap(text string) error {
	name, sizes, ok := splitSizes(text)
	if !ok || len(sizes) != 1 {
		return errors.New("write a value's name and its greatest length, as in --cap frames=256")
	}
	if f.options.Caps == nil {
		f.options.Caps = map[string]int64{}
	}
	f.options.Caps[name] = sizes[0]
	return nil
}

func (f *fitFlags) run(a *app, paths []string) error {
	if f.list {
		return a.listFitRules()
	}
	if err := f.output.check(); err != nil {
		return err
	}
	if f.noCompile && !f.verify.enabled && !f.options.Faster {
		return usagef("--no-compile goes with --verify or --faster")
	}
	if f.accuracy != (live.AccuracyGates{}) && (f.noCompile || !f.verify.enabled) {
		return usagef("--min-sqnr, --min-cosine and --min-top1 judge the run on the provider; add --verify, without --no-compile")
	}
	target, err := a.oneTarget(&f.targets)
	if err != nil {
		return err
	}
	f.options.Dims, f.options.Shapes = f.shapes.dims, f.shapes.shapes
	return a.eachModel(paths, func(a *app, path string, m *graph.Model) error {
		if len(f.options.Set) > 0 {
			f.verify.feed.madeFor = m
		}
		result, err := f.fitModel(a, m, target)
		if err != nil {
			return err
		}
		d, err := f.deliver(a, result)
		if err != nil {
			return err
		}
		passed := f.passes(result.Placement())
		for _, stage := range result.Stages {
			passed = (stage.After == nil || f.passes(stage.Placement())) && passed
		}
		if err = a.writeJSON(newHeader(path), result, d); err == nil && !a.json() {
			err = report.Fit(a.out, report.Options{Model: path, Command: append([]string{"onnxtool"}, a.args...)}, result)
			a.out.Printf("\n")
			a.printDelivered(d.delivered, d.OnTarget)
			if d.Tail != nil {
				a.printWritten(*d.Tail)
			}
			for _, later := range d.Later {
				a.printWritten(later)
			}
		}
		if err == nil && !passed {
			return errNo
		}
		return err
	})
}

func (f *fitFlags) passes(placed *epcompat.Report) bool {
	return f.gates.Judge(placed) && placed.Loads != epcompat.No
}

func (f *fitFlags) fitModel(a *app, m *graph.Model, target epcompat.Target) (*fit.Result, error) {
	options := f.options
	options.Suggest = true
	var unmeasured error
	if f.verify.feed.given() {
		options.Measure = func(m *graph.Model) (ranges infer.Ranges, _ error) {
			defer a.status.show("fitting to " + target.Label())
			ranges, unmeasured = a.measure(m, &f.verify.feed, &f.verify.runtime)
			return ranges, unmeasured
		}
	}
	a.status.show("fitting to " + target.Label())
	result, err := f.runFit(a, m, target, options)
	if unmeasured != nil {
		return nil, unmeasured
	} else if errors.Is(err, fit.ErrOption) {
		text := strings.TrimPrefix(err.Error(), fit.ErrOption.Error()+": ")
		if errors.As(err, new(*transform.InvalidError)) {
			return nil, failure{statusNo, "invalid-result", errors.New(text)}
		}
		return nil, usagef("%s", text)
	} else if err != nil {
		return nil, targetFailure(err)
	}
	for _, warning := range result.After.Warnings {
		a.warnf("%s", warning)
	}
	return result, nil
}

type fitDelivered struct {
	delivered
	OnTarget *live.Comparison `json:"verified_on_target,omitempty"`
	Tail     *written         `json:"tail,omitempty"`
	Later    []written        `json:"stage_outputs,omitempty"`
}

// deliver verifies the result if it is asked to, and saves all its models, or none.
func (f *fitFlags) deliver(a *app, result *fit.Result) (d fitDelivered, err error) {
	if f.verify.enabled {
		if d.Verified, err = a.verify(&f.verify, func() (live.Change, error) { return live.Fitted(result) }); err != nil {
			return d, err
		}
		if d.OnTarget, err = f.confirm(a, result); err != nil {
			return d, err
		}
	}
	outputs := []graph.Output{{Model: result.Model, Path: f.output.path}}
	for i, stage := range result.Stages {
		outputs = append(outputs, graph.Output{Model: stage.Model, Path: f.output.numbered(i + 2).path})
	}
	saved, err := a.saveAll(outputs, f.output, graph.SaveOptions{})
	if err != nil {
		return d, err
	}
	a.warnOfLeftovers(f.output, len(saved)+1)
	if d.Output = saved[0]; len(saved) == 2 {
		d.Tail = &saved[1]
	} else {
		d.Later = saved[1:]
	}
	return d, nil
}

func (a *app) listFitRules() error {
	table := &console.Table{}
	for _, r := range fit.Rules() {
		table.Row(r.Name, r.Kind, r.Doc)
	}
	if err := a.writeJSON(struct {
		header
		Rules []fit.Rule `json:"rules"`
	}{newHeader(""), fit.Rules()}); err != nil || a.json() {
		return err
	}
	a.out.Table(table)
	return nil
}
