package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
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
	return namesOf(check.Rules(), func(rule check.Rule) string { return rule.Code + "\t" + rule.Summary })
}

func (f *checkFlags) run(a *app, paths []string) error {
	if f.list {
		return a.printCheckRules(check.Rules(), false)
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
		return a.printCheckRules(rules, true)
	case a.format == formatSARIF:
		return f.writeSARIF(a, paths)
	}
	return a.eachModel(paths, func(a *app, path string, m *graph.Model) error {
		findings, err := f.findings(m)
		switch {
		case err != nil:
			return err
		case !a.json():
			f.print(a, path, findings)
		default:
			if err := a.writeJSON(newCheckDocument(path, findings)); err != nil {
				return err
			}
		}
		return f.verdict(findings)
	})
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

type checkDocument struct {
	header
	Findings []checkFinding `json:"findings"`
}

type checkFinding struct {
	Code     string         `json:"code"`
	Severity check.Severity `json:"severity"`
	Where    string         `json:"where"`
	Node     string         `json:"node,omitempty"`
	Message  string         `json:"message"`
	Remedy   string         `json:"remedy"`
}

func newCheckDocument(path string, findings []check.Finding) checkDocument {
	document := checkDocument{newHeader(path), make([]checkFinding, len(findings))}
	for i, f := range findings {
		document.Findings[i] = checkFinding{f.Code, f.Severity, f.Where, "", f.Message, f.Remedy}
		if f.Node != nil {
			document.Findings[i].Node = f.Node.Path()
		}
	}
	return document
}

func severityLabel(s check.Severity) console.Styled {
	switch s {
	case check.Error:
		return console.Bad(string(s))
	case check.Warning:
		return console.Caution(string(s))
	default:
		return console.Faint(string(s))
	}
}

// print lists the findings by code, and ends with the verdict.
func (f *checkFlags) print(a *app, path string, findings []check.Finding) {
	const shownWarnings = 3
	var codes []string
	byCode, counts := map[string][]check.Finding{}, map[check.Severity]int{}
	for _, finding := range findings {
		if byCode[finding.Code] == nil {
			codes = append(codes, finding.Code)
		}
		byCode[finding.Code] = append(byCode[finding.Code], finding)
		counts[finding.Severity]++
	}
	for _, code := range codes {
		group := byCode[code]
		shown := group
		if !f.all && group[0].Severity != check.Error && len(group) > shownWarnings+1 {
			shown = group[:shownWarnings]
		}
		for i, finding := range shown {
			a.out.Printf("%s[%s] %s\n", severityLabel(finding.Severity), code, console.Bold(finding.Where))
			a.out.Paragraph("  ", finding.Message)
			if i+1 == len(shown) || shown[i+1].Remedy != finding.Remedy {
				a.out.Paragraph("  remedy: ", finding.Remedy)
			}
		}
		if hidden := len(group) - len(shown); hidden > 0 {
			a.out.Printf("  %s\n", console.Faint(fmt.Sprintf("and %s more like these; --all prints them", console.Number(hidden))))
		}
		a.out.Printf("\n")
	}
	verdict := console.Good("valid")
	if counts[check.Error] > 0 {
		verdict = console.Bad("invalid")
	}
	a.out.Printf("%s: %s%s\n", path, verdict, tally(counts))
}

func tally(counts map[check.Severity]int) string {
	nouns := map[check.Severity]string{check.Error: "error", check.Warning: "warning", check.Info: "note"}
	var parts []string
	for _, severity := range []check.Severity{check.Error, check.Warning, check.Info} {
		if counts[severity] > 0 {
			parts = append(parts, console.Count(counts[severity], nouns[severity]))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func (a *app) printCheckRules(rules []check.Rule, inFull bool) error {
	if a.format != formatText {
		type rule struct {
			Code     string         `json:"code"`
			Severity check.Severity `json:"severity"`
			Summary  string         `json:"summary"`
			Why      string         `json:"why"`
			Remedy   string         `json:"remedy"`
		}
		list := make([]rule, len(rules))
		for i, r := range rules {
			list[i] = rule(r)
		}
		return a.writeJSON(struct {
			header
			Rules []rule `json:"rules"`
		}{newHeader(""), list})
	}
	var table console.Table
	for _, rule := range rules {
		table.Row(console.Bold(rule.Code), severityLabel(rule.Severity), rule.Summary)
	}
	a.out.Table(&table)
	if inFull {
		a.out.Paragraph("  why:    ", rules[0].Why)
		a.out.Paragraph("  remedy: ", rules[0].Remedy)
	}
	return nil
}
