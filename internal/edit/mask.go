package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// maskedDomain is where a node hides while rules run.
const maskedDomain = "onnxtool.masked"

// A masked node looks like an unknown operator, so that no rule need allow for it.
type masked struct {
	node   *graph.Node
	domain string
}

// Sound reports whether rules may look at n: it is valid, and its attributes do not depend on a function's caller.
func (e *Editor) Sound(n *graph.Node) bool {
	invalid := func(p facts.Problem) bool { return p.Kind == facts.BadShape || p.Kind == facts.BadAttribute }
	// An If may be in error for a branch that is never taken, and is then cured by inlining.
	return !query.HasReference(n) && fitsSchema(n) && (n.Is("If") || !slices.ContainsFunc(e.Facts.ProblemsOf(n), invalid))
}

// mask hides n unless it is sound.
func (d *driver) mask(n *graph.Node) {
	if n.Domain() != maskedDomain && !d.Sound(n) {
		d.masked = append(d.masked, masked{n, n.Domain()})
		n.SetOp(maskedDomain, n.Op())
	}
}

func (d *driver) unmask() {
	for _, m := range d.masked {
		m.node.SetOp(m.domain, m.node.Op())
		d.Touch(m.node)
	}
	d.masked = nil
	d.Flush()
}

// fitsSchema reports whether n has the inputs and outputs that its operator
// requires, and no more than it allows. A standard operator must be in its opset.
func fitsSchema(n *graph.Node) bool {
	op := schema.Of(n)
	if op == nil {
		return n.Domain() != "" || n.Callee() != nil
	}
	inputs, outputs := n.Inputs(), n.Outputs()
	if len(inputs) < op.MinInputs || len(inputs) > op.MaxInputs || len(outputs) < op.MinOutputs || len(outputs) > op.MaxOutputs {
		return false
	}
	for i, v := range inputs {
		if v == nil && len(n.Subgraphs()) == 0 && !op.Input(i).Optional && !op.Vendor {
			return false
		}
	}
	return len(outputs) == 0 || outputs[0] != nil || op.Output(0).Optional || op.Output(0).Variadic
}
