package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

type simplifyFlags struct {
	output  outputFlags
	shapes  shapeFlags
	verify  verifyFlags
	options transform.SimplifyOptions
	list    bool
}

func simplifyCommand(a *app) *cobra.Command {
	var f simplifyFlags
	command := &cobra.Command{
		Use:   "simplify MODEL -o OUT",
		Short: "Fold constants and remove needless nodes, keeping the results",
		Example: `  onnxtool simplify model.onnx -o small.onnx --verify
  onnxtool simplify model.onnx -o static.onnx --dim batch=1
  onnxtool simplify --list`,
		Args: modelUnless(&f.list),
		RunE: func(_ *cobra.Command, args []string) error {
			if f.list {
				return a.listSimplifyRules()
			}
			if err := f.output.check(); err != nil {
				return err
			}
			return a.eachModel(args, f.run)
		},
	}
	f.output.register(command)
	f.shapes.register(command)
	flags := command.Flags()
	flags.BoolVar(&f.options.Freeze, "freeze", false, "make constants of the initializers that are also inputs")
	flags.StringSliceVar(&f.options.Skip, "skip", nil, "leave out a `RULE` (repeatable; see --list)")
	flags.Func("max-growth", "let one rewrite add at most this `SIZE`, such as 0 or 4MB (default: an eighth of the weights, from 32KiB to 1MiB)", byteSizeFlag(&f.options.MaxGrowth))
	flags.BoolVar(&f.list, "list", false, "list the rules")
	complete(command, "skip", func() []string {
		return namesOf(transform.SimplifyRules(), func(r transform.Rule) string { return r.Name })
	})
	f.verify.register(command)
	return command
}

func (f *simplifyFlags) run(a *app, path string, m *graph.Model) error {
	options := f.options
	options.Dims, options.Shapes = f.shapes.dims, f.shapes.shapes
	before := m.Clone()
	a.status.show("simplifying")
	report, err := transform.Simplify(m, options)
	if err != nil {
		return err
	}
	if err := staysValid(before, m); err != nil {
		return err
	}
	check := verification{before: before, after: m, options: live.CompareOptions{Dims: options.Dims, Shapes: options.Shapes}}
	for _, applied := range report.Applied {
		check.rules = append(check.rules, applied.Rule)
	}
	check.without = func(skipped []string) (*graph.Model, error) {
		again, fewer := before.Clone(), options
		fewer.Skip = slices.Concat(options.Skip, skipped)
		_, err := transform.Simplify(again, fewer)
		return again, err
	}
	verified, err := a.verify(&f.verify, check)
	if err != nil {
		return err
	}
	output, err := a.save(m, f.output, graph.SaveOptions{})
	if err != nil {
		return err
	}
	if a.json() {
		return a.writeJSON(newHeader(path), report, delivered{verified, output})
	}
	a.printSimplified(report)
	a.printVerified(verified)
	a.printWritten(output)
	return nil
}
