package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/report"
)

type checkFlags struct {
	shapes                     shapeFlags
	ignore                     []string
	explain                    string
	weights, strict, all, list bool
}

func checkCommand(a *app) *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check MODEL...",
		Short: "Find every error in a model, and what will cause trouble later",
		Long: `Check a model's structure, operators, types, shapes, attributes, data and functions.
Each finding has a code, a place and a remedy. The exit status is 1 if there is an error.
With --format sarif, the findings of all the models go in one log for code scanning.`,
		Example: `  onnxtool check model.onnx
  onnxtool check --weights --ignore dead-node,unused-initializer *.onnx
  onnxtool check --explain shape-mismatch`,
		Annotations: map[string]string{extraFormats: formatSARIF},
		Args: func(command *cobra.Command, args []string) error {
			if f.explain != "" || f.list {
				return models(0, 0)(command, args)
			}
			return models(1, -1)(command, args)
		},
		RunE: func(_ *cobra.Command, paths []string) error { return f.run(a, paths) },
	}
	flags := command.Flags()
	flags.BoolVar(&f.weights, "weights", false, "also read the weights, to find NaN and infinity")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "leave out the findings with this `CODE` (repeatable, or with commas)")
	flags.BoolVar(&f.strict, "strict", false, "exit with status 1 for a warning too")
	flags.BoolVar(&f.all, "all", false, "print every warning, however many share a code")
	flags.StringVar(&f.explain, "explain", "", "say what `CODE` means, and check nothing")
	flags.BoolVar(&f.list, "list", false, "list the codes, and check nothing")
	f.shapes.register(command)
	complete(command, "ignore", checkCodes)
	complete(command, "explain", checkCodes)
	return command
}

func checkCodes() []string {
	return lists.Map(check.Rules(), func(rule check.Rule) string { return rule.Code + "\t" + rule.Summary })
}

func (f *checkFlags) run(a *app, paths []string) error {
	if f.list {
		return a.printCheckRules(check.Rules())
	}
	codes := f.ignore
	if f.explain != "" {
		codes = []string{f.explain}
	}
	rules := make([]check.Rule, len(codes))
	for i, code := range codes {
		var err error
		if rules[i], err = check.Explain(code); err != nil {
			return usagef("%v; `onnxtool check --list` shows them all", err)
		}
	}
	switch {
	case f.explain != "":
		return a.printCheckRules(rules)
	case a.format == formatSARIF:
		return f.writeSARIF(a, paths)
	}
	return a.eachModel(paths, func(a *app, path string, m *graph.Model) error {
		findings, err := f.findings(m)
		if err != nil {
			return err
		}
		if err = a.writeJSON(checkDocument{newHeader(path), document.List(findings)}); err == nil && !a.json() {
			err = report.Check(a.out, report.Options{Model: path, All: f.all}, findings)
		}
		return cmp.Or(err, f.verdict(findings))
	})
}

type checkDocument struct {
	header
	Findings []check.Finding `json:"findings"`
}

func (f *checkFlags) findings(m *graph.Model) ([]check.Finding, error) {
	findings, err := check.Model(m, check.Options{Weights: f.weights, Ignore: f.ignore, Dims: f.shapes.dims, Shapes: f.shapes.shapes})
	if err != nil {
		return nil, usagef("%w", err)
	}
	return findings, nil
}

// verdict looks at the first finding, which is the gravest.
func (f *checkFlags) verdict(findings []check.Finding) error {
	if check.HasErrors(findings) || f.strict && len(findings) > 0 && findings[0].Severity == check.Warning {
		return errNo
	}
	return nil
}

func (a *app) printCheckRules(rules []check.Rule) error {
	if a.format == formatSARIF { // which has no form for rules alone
		a.format = formatJSON
	}
	if err := a.writeJSON(struct {
		header
		Rules []check.Rule `json:"rules"`
	}{newHeader(""), rules}); err != nil || a.json() {
		return err
	}
	return report.CheckRules(a.out, rules...)
}
