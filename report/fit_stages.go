package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// printStages says where each model of a chain runs, and what the provider has of all of them.
func (p printer) printStages(r *fit.Result) {
	if len(r.Stages) == 0 {
		return
	}
	p.Printf("\n")
	if len(r.Stages) > 1 {
		table := &console.Table{Indent: 2, Align: "lrl"}
		for i, stage := range slices.Concat([]fit.Stage{{Model: r.Model, After: r.Placement()}}, r.Stages) {
			where := "for the CPU"
			if stage.After != nil {
				where = stageWords(stage.Placement())
			}
			if stage.While != "" {
				where += ", repeated while " + console.Safe(stage.While)
			}
			table.Row(fmt.Sprintf("Model %d", i+1), console.Count(stage.Model.Graph().NumNodes(), "node"), where)
		}
		p.Table(table)
	}
	p.Paragraph("  ", "Together: "+togetherWords(r.Share, r.After.Target)+". Run the models in order, and feed each by name.")
}

// printRemainingInStages gives no remedies, as those of a prediction name the rules that have been tried.
func (p printer) printRemainingInStages(r *fit.Result) {
	for i, stage := range r.Stages {
		if stage.After == nil {
			continue
		}
		left := slices.DeleteFunc(slices.Clone(stage.After.Causes), func(c epcompat.Cause) bool { return c.ByDesign })
		for _, hazard := range stage.After.Hazards {
			hazard.Message = "hazard: " + hazard.Message
			left = append(left, hazard)
		}
		for j, c := range left[:min(len(left), maxCausesShown)] {
			if c.Remedy = ""; j == 0 {
				p.Printf("\n%s\n", console.Bold(fmt.Sprintf("What remains in model %d", i+2)))
			}
			p.printCause(stage.After, fmt.Sprintf("%3d. ", j+1), c)
		}
	}
}

func stageWords(r *epcompat.Report) string {
	if r.Verdict() == epcompat.AllOnCPU {
		return verdictWords(r)
	} else if r.Verdict() == epcompat.Split {
		return fmt.Sprintf("on %s, but for %s", r.Target.EP, console.Count(r.CPUNodes(), "node"))
	}
	return verdictWords(r) + " on " + r.Target.EP
}

// leastWhole returns the placement that speaks for all the models that are meant for the provider.
func leastWhole(r *fit.Result) *epcompat.Report {
	for _, stage := range r.Stages {
		if stage.After != nil && stage.Placement().Verdict() != epcompat.Whole {
			return stage.Placement()
		}
	}
	return r.Placement()
}

func togetherWords(share *float64, target epcompat.Target) string {
	if share == nil {
		return "the MACs on the CPU grow with a length that has no bound"
	}
	return console.Percent(*share) + " of the MACs on " + target.EP
}

func (p printer) printPlan(o Options, r *fit.Result) {
	plan := r.Plan
	if lacksSizes := func(left fit.Remainder) bool { return left.Code == reason.DynamicShape }; slices.ContainsFunc(r.Remaining, lacksSizes) &&
		len(fixedcache.GrowingCaches(r.Model)) > 0 {
		p.printNext([]string{"onnxtool", "decoder", o.model(), "--ep", r.After.Target.EP, "--context", "N", "-o", "FOLDER"},
			"N is the most tokens of a prompt and its answer together. Add any other target flags again.")
		return
	} else if plan == nil {
		return
	}
	command, flags := o.Command, plan.Flags()
	if command == nil {
		command = []string{"onnxtool", "fit", o.model(), "--ep", r.After.Target.EP, "-o", "OUT"}
	}
	if end := slices.Index(command, "--"); end >= 0 {
		command = slices.Concat(command[:end], flags, command[end:])
	} else {
		command = slices.Concat(command, flags)
	}
	outcome := []string{togetherWords(plan.Share, r.After.Target), verdictWords(plan.After)}
	if plan.Models > 1 {
		outcome = append(outcome, "in "+console.Count(plan.Models, "model"))
	}
	text := "Predicted: " + strings.Join(outcome, ", ") + "."
	if len(plan.Dims)+len(plan.Shapes) > 0 {
		text += " Give each dim its size in place of N."
	}
	for _, most := range plan.Caps {
		if most == 0 {
			text += " The N of a cap is the greatest length that you need; the graph does not bound it."
			break
		}
	}
	p.printNext(command, text)
}

func (p printer) printNext(command []string, text string) {
	p.Printf("\n%s\n  %s\n", console.Bold("Run next"), console.Safe(lists.Join(command, " ", console.ShellWord)))
	p.Paragraph("  ", text)
}
