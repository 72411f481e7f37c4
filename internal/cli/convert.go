package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

type convertFlags struct {
	output outputFlags
	verify verifyFlags

	opset, irVersion int
	opsetOptions     transform.OpsetOptions

	fp16, bf16, fp32 bool
	precision        transform.PrecisionOptions
	kept             []*graph.Node // those of precision.KeepNodes

	external, inline bool
	storage          graph.SaveOptions
}

func convertCommand(a *app) *cobra.Command {
	var f convertFlags
	command := &cobra.Command{
		Use:   "convert MODEL -o OUT",
		Short: "Change a model's opset, precision, serialisation or where its weights lie",
		Long: `Change a model's opset, precision, serialisation or where its weights lie.

OUT's extension picks the serialisation: .onnx, .json, .textproto or .onnxtxt.`,
		Example: `  onnxtool convert model.onnx -o old.onnx --opset 13 --verify
  onnxtool convert model.onnx -o half.onnx --fp16 --keep-ops Softmax
  onnxtool convert model.onnx -o half.onnx --fp16 --feed samples/
  onnxtool convert model.onnx -o split.onnx --external-data --shard-size 1GB
  onnxtool convert model.onnx -o model.onnxtxt`,
		Args: models(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(f.output.check(), f.check(command.Flags().Changed)); err != nil {
				return err
			}
			f.verify.feedsMore = f.fp16
			return a.eachModel(args, f.run)
		},
	}
	f.output.register(command)
	flags := command.Flags()
	flags.IntVar(&f.opset, "opset", 0, "move up or down to opset `N`, which is 7 to 28")
	flags.BoolVar(&f.opsetOptions.StandardOnly, "standard-ops", false, "write quantization that the opset lacks as arithmetic, not as com.microsoft operators")
	flags.BoolVar(&f.opsetOptions.AnyRuntime, "any-runtime", false, "with --opset, allow forms that ONNX Runtime has no kernel for")
	flags.IntVar(&f.irVersion, "ir-version", 0, "set IR version `N` (default: as it is, or with --opset the lowest that fits)")
	flags.BoolVar(&f.fp16, "fp16", false, "compute in float16")
	flags.BoolVar(&f.bf16, "bf16", false, "compute in bfloat16")
	flags.BoolVar(&f.fp32, "fp32", false, "compute in float32")
	flags.BoolVar(&f.precision.Interface, "convert-io", false, "change the precision of the inputs and outputs too")
	flags.StringSliceVar(&f.precision.KeepOps, "keep-ops", nil, "leave the precision of these operators: `OP,...`")
	flags.StringSliceVar(&f.precision.KeepNodes, "keep-nodes", nil, "leave the precision of these nodes, by id or name: `NODE,...`")
	flags.BoolVar(&f.external, "external-data", false, "put the weights in OUT.data")
	flags.BoolVar(&f.inline, "inline", false, "put the weights in OUT itself, unless it would reach 2 GiB")
	flags.Func("threshold", "make tensors external from this `SIZE` on (default 1KiB)", byteSizeFlag(&f.storage.Threshold))
	flags.Func("alignment", "start each external tensor at a multiple of `SIZE` (default: 64KiB, 4KiB or 64, by its size)", byteSizeFlag(&f.storage.Alignment))
	flags.Func("shard-size", "split the external data into files of at most `SIZE`, such as 500MB or 2GiB", byteSizeFlag(&f.storage.ShardSize))
	f.verify.register(command)
	return command
}

// check rejects flags that contradict each other or would do nothing.
func (f *convertFlags) check(given func(flag string) bool) error {
	among := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !given(name) })
	}
	precisions, layout := among("fp16", "bf16", "fp32"), among("external-data", "threshold", "alignment", "shard-size")
	forms := among("standard-ops", "any-runtime")
	switch details := among("convert-io", "keep-ops", "keep-nodes"); {
	case len(precisions) > 1:
		return usagef("give one of --fp16, --bf16 and --fp32")
	case len(precisions) == 0 && len(details) > 0:
		return usagef("--%s needs --fp16, --bf16 or --fp32", details[0])
	case f.inline && len(layout) > 0:
		return usagef("--inline and --%s contradict each other", layout[0])
	case len(forms) > 0 && !given("opset"):
		return usagef("--%s needs --opset", forms[0])
	case given("opset") && (f.opset < opset.Oldest || f.opset > schema.NewestOpset):
		return usagef("--opset takes %d to %d, not %d", opset.Oldest, schema.NewestOpset, f.opset)
	case given("ir-version") && (f.irVersion < 3 || f.irVersion > schema.NewestIRVersion):
		return usagef("--ir-version takes 3 to %d, not %d", schema.NewestIRVersion, f.irVersion)
	case f.inline:
		f.storage.Weights = graph.WeightsInline
	case len(layout) > 0:
		f.storage.Weights = graph.WeightsExternal
	}
	return nil
}

func (f *convertFlags) target() tensorvalue.Type {
	switch {
	case f.fp16:
		return tensorvalue.Float16
	case f.bf16:
		return tensorvalue.BFloat16
	case f.fp32:
		return tensorvalue.Float32
	}
	return tensorvalue.Undefined
}

func (f *convertFlags) run(a *app, path string, m *graph.Model) error {
	before, changes := &original{model: m}, f.opset != 0 || f.irVersion != 0 || f.target().Valid()
	if changes {
		before = keepOriginal(path, m)
		defer before.close()
	}
	result := &converted{header: newHeader(path), Before: versionsOf(m)}
	a.status.show("converting")
	err := f.change(a, m, result)
	if blocked := (*transform.BlockedError)(nil); errors.As(err, &blocked) {
		return a.reportBlockers(path, blocked)
	}
	if errors.Is(err, transform.ErrIRVersion) {
		err = failure{statusNo, "blocked", fmt.Errorf("%w; --opset moves to an older opset", err)}
	}
	if err != nil {
		return err
	}
	if changes {
		if err := before.staysValid(m); err != nil {
			return err
		}
		a.warnIfUnloadable(before, m)
	}
	result.After = versionsOf(m)
	result.Verified, err = a.verify(&f.verify, func() (live.Change, error) {
		old, err := before.get()
		return live.Change{Before: old, After: m}, err
	})
	if err != nil {
		return err
	}
	if result.Output, err = a.save(m, f.output, f.storage); err != nil {
		return err
	}
	if err := a.writeJSON(result); err != nil || a.json() {
		return err
	}
	a.printConverted(result)
	return nil
}

// change converts m. The precision changes at the newer of the two opsets, which
// takes more types, and where a normalisation is still one node that sums in float32.
func (f *convertFlags) change(a *app, m *graph.Model, result *converted) error {
	steps := []func(*app, *graph.Model, *converted) error{f.changeOpset, f.changePrecision}
	if f.opset < m.Opset("") {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(a, m, result); err != nil {
			return err
		}
	}
	if f.irVersion == 0 {
		return nil
	}
	frozen, err := transform.SetIRVersion(m, f.irVersion)
	if len(frozen) > 0 {
		a.warnf("IR version 3 has no inputs with a default, so %s became constant, starting with %q", console.Count(len(frozen), "input"), frozen[0])
	}
	return err
}

func (f *convertFlags) changeOpset(a *app, m *graph.Model, result *converted) error {
	if f.opset == 0 {
		return nil
	}
	if err := f.followNodes(m); err != nil {
		return err
	}
	report, err := transform.ConvertOpset(m, f.opset, f.opsetOptions)
	if err != nil {
		return err
	}
	result.Opset = report
	for _, w := range report.Warnings {
		a.warnf("%s %s: %s", w.Op, console.Some(w.Nodes), w.Message)
	}
	return nil
}

// followNodes remembers the nodes to keep, whose positions another opset may shift.
func (f *convertFlags) followNodes(m *graph.Model) error {
	for _, name := range f.precision.KeepNodes {
		n, err := m.FindNode(name)
		if err != nil {
			return err
		}
		f.kept = append(f.kept, n)
	}
	return nil
}

func (f *convertFlags) changePrecision(a *app, m *graph.Model, result *converted) error {
	if !f.target().Valid() {
		return nil
	}
	options := f.precision
	options.KeepNodes = slices.Clone(options.KeepNodes)
	for i, n := range f.kept {
		if n.Removed() {
			return usagef("opset %d replaces node %s; convert the precision first, in a run of its own", f.opset, options.KeepNodes[i])
		}
		options.KeepNodes[i] = n.Path()
	}
	if f.fp16 {
		var err error
		if options.Ranges, err = a.measure(m, &f.verify.feed, &f.verify.runtime); err != nil {
			return err
		}
	}
	report, err := transform.ConvertPrecision(m, f.target(), options)
	if err != nil {
		return err
	}
	f.precision.KeepNodes = nil // they have been found, and may have moved
	result.Precision = report
	if report.KeptDefaults > 0 {
		a.warnf("left %s unconverted, as inputs with a default keep their type; `onnxtool simplify --freeze` makes constants of such inputs", console.Count(report.KeptDefaults, "initializer"))
	}
	return nil
}
