package cli

import (
	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/report"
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
		return lists.Map(transform.SimplifyRules(), func(r transform.Rule) string { return r.Name })
	})
	f.verify.register(command)
	return command
}

func (f *simplifyFlags) run(a *app, path string, m *graph.Model) error {
	options := f.options
	options.Dims, options.Shapes = f.shapes.dims, f.shapes.shapes
	original := keepOriginal(path, m)
	defer original.close()
	a.status.show("simplifying")
	done, err := transform.Simplify(m, options)
	if err != nil {
		return err
	}
	if err := original.staysValid(m); err != nil {
		return err
	}
	verified, err := a.verify(&f.verify, func() (live.Change, error) {
		before, err := original.get()
		if err != nil {
			return live.Change{}, err
		}
		return live.Simplified(before, m, options, done), nil
	})
	if err != nil {
		return err
	}
	output, err := a.save(m, f.output, graph.SaveOptions{})
	if err != nil {
		return err
	}
	if err := a.writeJSON(newHeader(path), done, delivered{verified, output}); err != nil || a.json() {
		return err
	}
	err = report.Simplify(a.out, done)
	a.printDelivered(delivered{verified, output})
	return err
}

func (a *app) listSimplifyRules() error {
	table := &console.Table{}
	for _, r := range transform.SimplifyRules() {
		table.Row(r.Name, r.Doc)
	}
	if err := a.writeJSON(struct {
		header
		Rules []transform.Rule `json:"rules"`
	}{newHeader(""), transform.SimplifyRules()}); err != nil || a.json() {
		return err
	}
	a.out.Table(table)
	return nil
}
