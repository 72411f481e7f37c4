package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/report"
)

// describeTargets is compat with no model. With ops, it describes only those.
func (a *app) describeTargets(chosen selection, ops []string) error {
	var descriptions []*epcompat.Description
	for _, t := range chosen.targets {
		d, err := epcompat.Describe(t)
		if chosen.survey && errors.Is(err, epcompat.ErrNoProfile) {
			a.warnf("%v", err)
			continue
		} else if err != nil {
			return targetFailure(err)
		}
		for _, warning := range d.Warnings {
			a.warnf("%s", warning)
		}
		if len(ops) > 0 {
			d.Ops, d.Fusions = selectOps(d.Ops, ops), nil
		}
		descriptions = append(descriptions, d)
	}
	if err := a.writeJSON(newHeader(""), perTarget[*epcompat.Description]{descriptions}); err != nil || a.json() {
		return err
	}
	switch {
	case chosen.survey && len(ops) == 0:
		a.printCatalog(descriptions)
	default:
		for i, d := range descriptions {
			if i > 0 {
				a.out.Printf("\n")
			}
			if err := report.Description(a.out, d, ops...); err != nil {
				return err
			}
		}
	}
	return nil
}

func selectOps(all []epcompat.Support, names []string) []epcompat.Support {
	return slices.DeleteFunc(all, func(s epcompat.Support) bool {
		bare := s.Op[strings.LastIndex(s.Op, ":")+1:]
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, s.Op) || strings.EqualFold(name, bare) })
	})
}

func (a *app) printCatalog(descriptions []*epcompat.Description) {
	table := &console.Table{Align: "lr"}
	table.Header("target", "operators", "evidence", "versions")
	for _, d := range descriptions {
		table.Row(d.Target, len(d.Ops), d.Evidence, d.Target.Versions())
	}
	a.out.Table(table)
	a.out.Printf("\nName a target to see what it takes, as in --ep qnn, or a model to see where it runs.\n")
}
