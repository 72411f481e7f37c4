package cli

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

type mergeFlags struct {
	output  outputFlags
	verify  verifyFlags
	options transform.MergeOptions
}

func mergeCommand(a *app) *cobra.Command {
	var f mergeFlags
	command := &cobra.Command{
		Use:   "merge FIRST SECOND -o OUT",
		Short: "Join the outputs of one model to the inputs of another",
		Example: `  onnxtool merge body.onnx head.onnx -o whole.onnx
  onnxtool merge resize.onnx model.onnx -o whole.onnx --join pixels=input`,
		Args: models(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := f.output.check(); err != nil {
				return err
			}
			return a.withTwoModels(args, f.run)
		},
	}
	f.output.register(command)
	command.Flags().Func("join", "feed an output of FIRST to an input of SECOND, as `OUTPUT=INPUT` (repeatable; default: equal names, or the only pair)", func(text string) error {
		output, input, _ := cutLast(text, "=")
		if output == "" || input == "" {
			return errors.New("write an output and an input, as in --join features=input")
		}
		f.options.Joins = append(f.options.Joins, transform.Join{Output: output, Input: input})
		return nil
	})
	command.Flags().BoolVar(&f.options.KeepOutputs, "keep-outputs", false, "keep the joined outputs as outputs too")
	f.verify.register(command)
	return command
}

func (f *mergeFlags) run(a *app, paths []string, first, second *graph.Model) error {
	m, report, err := transform.Merge(first, second, f.options)
	if err != nil {
		return surgeryFailure(err)
	}
	if err := staysValid(m, first, second); err != nil {
		return err
	}
	for _, w := range report.Warnings {
		a.warnf("%s at %s: %s", w.Op, console.Some(w.Nodes), w.Message)
	}
	verified, err := a.verify(&f.verify, func() (live.Change, error) { return live.Merged(first, second, m, report), nil })
	if err != nil {
		return err
	}
	saved, err := a.save(m, f.output, graph.SaveOptions{})
	if err != nil {
		return err
	}
	p := newProduct(m, saved)
	p.Verified = verified
	if err := a.writeJSON(newHeader(paths[0]), p, struct {
		Other string `json:"other"`
	}{paths[1]}, report, struct {
		Opset int `json:"opset"`
	}{m.Opset("")}); err != nil || a.json() {
		return err
	}
	if first.Opset("") != second.Opset("") {
		a.out.Printf("Brought opsets %d and %d to %d.\n", first.Opset(""), second.Opset(""), m.Opset(""))
	}
	a.printMerged(report)
	a.printProduct("Merged", p)
	return nil
}

func (a *app) printMerged(r *transform.MergeReport) {
	for _, j := range r.Joins {
		a.out.Printf("Joined \"%s\" to \"%s\".\n", j.Output, j.Input)
	}
	for _, name := range r.Shared {
		a.out.Printf("Both models read the input \"%s\".\n", name)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Renamed)) {
		a.out.Printf("The second model's \"%s\" is now \"%s\", as the name was taken.\n", name, r.Renamed[name])
	}
	for _, name := range r.Inlined {
		a.out.Printf("Inlined the second model's %s, which the first defines in another way.\n", name)
	}
}
