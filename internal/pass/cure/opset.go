package cure

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// changeOpset tries the versions at which a refused operator changes, the nearest first.
var changeOpset = &Cure{
	Rule: edit.Rule{
		Name:  "change-opset",
		Doc:   "convert the model to an opset in which the provider takes the operator",
		Cures: []string{reason.Opset, "resize-opset-10"},
	},
	Suits:    func(n *graph.Node) bool { return n.Domain() == "" },
	Variants: 4,
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		versions := otherOpsets(e.Model.Opset(""), c.Nodes)
		if c.Variant >= len(versions) {
			return Outcome{}, nil
		}
		notes, err := convertOpset(e, versions[c.Variant])
		return Outcome{Count: 1, Notes: notes}, err
	},
}

// lowerVersions tries the IR version alone, and then one older opset after another.
var lowerVersions = &Cure{
	Rule: edit.Rule{
		Name:  "lower-versions",
		Doc:   "give the model an IR version and an opset that the runtime reads",
		Cures: []string{"ort-too-old"},
	},
	Variants: 8,
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		if c.Variant > 0 {
			notes, err := convertOpset(e, e.Model.Opset("")-c.Variant)
			return Outcome{Count: 1, Notes: notes}, err
		}
		// Below IR 4, initializers would have to be inputs.
		from, to := e.Model.IRVersion(), max(opset.LowestIRVersion(e.Model), 4)
		if to >= from {
			return Outcome{}, nil
		}
		_, err := opset.SetIRVersion(e.Model, to)
		return Outcome{Count: 1, Notes: []string{fmt.Sprintf("the IR version goes from %d to %d", from, to)}}, err
	},
}

// otherOpsets returns, for each other version of the nodes' operators, the opset with it that is nearest to now.
func otherOpsets(now int, nodes []*graph.Node) []int {
	var versions []int
	for _, n := range nodes {
		if n.Domain() != "" {
			continue
		}
		for _, op := range schema.Versions("", n.Op()) {
			if op.Since > now {
				versions = append(versions, op.Since)
			} else if op.Since > opset.Oldest {
				versions = append(versions, op.Since-1)
			}
		}
	}
	distance := func(version int) int { return max(version-now, now-version) }
	slices.SortFunc(versions, func(a, b int) int { return cmp.Or(distance(a)-distance(b), b-a) })
	return slices.Compact(versions)
}

// raiseOpset converts the model if it is older than version. The notes are for the user.
func raiseOpset(e *edit.Editor, version int) (notes []string, err error) {
	if e.Model.Opset("") >= version {
		return nil, nil
	}
	return convertOpset(e, version)
}

func convertOpset(e *edit.Editor, version int) (notes []string, err error) {
	notes = []string{fmt.Sprintf("the opset goes from %d to %d", e.Model.Opset(""), version)}
	report, err := opset.Convert(e, version, opset.Options{StandardOnly: true})
	if err != nil {
		return nil, err
	}
	if len(report.Blockers) > 0 {
		return nil, fmt.Errorf("%s keeps the model from opset %d: %s", report.Blockers[0].Op, version, report.Blockers[0].Text)
	}
	for _, warning := range report.Warnings {
		if note := warning.Op + ": " + warning.Text; !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes, nil
}
