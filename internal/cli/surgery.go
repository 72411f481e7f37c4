package cli

import (
	"errors"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/transform"
)

// surgeryFailure gives the errors of extract, merge and edit their codes.
func surgeryFailure(err error) error {
	if _, missing := errors.AsType[*transform.MissingInputsError](err); missing {
		return failure{statusFailed, "missing-inputs", err}
	} else if errors.Is(err, transform.ErrName) {
		return failure{statusFailed, "bad-name", err}
	}
	return err
}

// A product describes a model that surgery has made.
type product struct {
	Inputs    []port `json:"inputs"`
	Outputs   []port `json:"outputs"`
	NodeCount int    `json:"node_count"`
	delivered
}

type port struct {
	Name  string        `json:"name"`
	Type  summary.Type  `json:"type"`
	Shape summary.Shape `json:"shape"`
}

func newPort(v *graph.Value) port {
	return port{v.Name(), summary.Type{Type: v.Type()}, summary.ShapeOf(v.Type())}
}

func (a *app) printProduct(title string, p product) {
	a.out.Printf("%s: %s.\n", console.Bold(title), console.Count(p.NodeCount, "node"))
	table := &console.Table{Indent: 2}
	for _, v := range p.Inputs {
		table.Row("input", v.Name, v.Type.String())
	}
	for _, v := range p.Outputs {
		table.Row("output", v.Name, v.Type.String())
	}
	a.out.Table(table)
	a.printDelivered(p.delivered)
}
