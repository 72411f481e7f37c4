package epcompat

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/rescale"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// An OutOfRange is a value that the samples show not to fit the target's float16.
type OutOfRange struct {
	Value string
	// Node computes the value, or is the first to read it if it is an input or a constant.
	Node *graph.Node
	// Squares says that what does not fit is the squares of the value, inside Node.
	Squares bool
	Code    string // that of the hazard
	// Size is the extreme that overflows or comes near to it, or the magnitude that vanishes.
	Size float64
	// ReachesOutput is false where the error dies on the way, as that of a mask does in the Softmax. Only the others are hazards.
	ReachesOutput bool
}

var rangeCodes = [...]string{rescale.Overflow: reason.Overflow, rescale.Vanishing: reason.Underflow, rescale.NearOverflow: reason.Headroom}

// addRanges adds what the measurements say to a report.
func (r *Report) addRanges(m *mapping, table *facts.Table, o Options, macs []int64) error {
	r.halves, r.Measured = m.halves(table), true
	r.Hazards = settled(r.Hazards, o.Ranges)
	survey, err := rescale.Look(table, rescale.Conditions{Ranges: o.Ranges, InHalves: r.InFloat16, SquaresInHalves: r.SquaresInFloat16})
	if err != nil {
		return err
	}
	var harms [len(rangeCodes)][]rescale.Finding
	for _, f := range survey.Findings {
		if nodes := f.Nodes(); len(nodes) > 0 {
			r.OutOfRange = append(r.OutOfRange, OutOfRange{f.Value.Name(), nodes[0], f.Inside != nil, rangeCodes[f.Kind], f.Size, f.Harms})
			if f.Harms {
				harms[f.Kind] = append(harms[f.Kind], f)
			}
		}
	}
	var hazards []Cause
	for _, findings := range harms {
		if len(findings) == 0 {
			continue
		}
		h := rangeHazard(findings, macs)
		if !o.SkipRemedies {
			h.Advice = Advice{Rule: cure.Rescale.Name, Effect: cure.Rescale.Doc, Feed: true, ByHand: "keep these nodes in float32, on the CPU"}
			h.Remedy = h.Advice.String()
		}
		hazards = append(hazards, h)
	}
	r.Hazards = append(hazards, r.Hazards...)
	return nil
}

// rangeHazard sums up findings of one kind by the first, where the trouble starts.
func rangeHazard(findings []rescale.Finding, macs []int64) Cause {
	first, worst := findings[0], findings[0].Size
	h := Cause{Code: rangeCodes[first.Kind], Mild: first.Kind == rescale.NearOverflow}
	for _, f := range findings {
		h.Nodes = append(h.Nodes, f.Nodes()...)
		if math.Abs(f.Size) > math.Abs(worst) != (f.Kind == rescale.Vanishing) {
			worst = f.Size
		}
	}
	h.setNodes(h.Nodes, macs)
	subject := fmt.Sprintf("%q", first.Value.Name())
	if first.Inside != nil {
		subject = fmt.Sprintf("the square of %s inside a %s", subject, first.Inside.Op())
	}
	h.Message = fmt.Sprintf([...]string{
		rescale.Overflow:     "values pass the range of float16, which ends at 65,504: %s reaches %s",
		rescale.Vanishing:    "values vanish below the range of float16, which loses digits under 6.1e-05: %s falls to %s",
		rescale.NearOverflow: "values take more than half the range of float16, so other inputs may pass it: %s reaches %s",
	}[first.Kind], subject, console.Size(first.Size))
	if len(findings) > 1 {
		h.Message += fmt.Sprintf(", and the worst of %s %s", console.Count(len(findings), "value"), console.Size(worst))
	}
	return h
}

func (c *Cause) setNodes(nodes []*graph.Node, macs []int64) {
	slices.SortFunc(nodes, func(a, b *graph.Node) int { return a.ID() - b.ID() })
	c.Nodes, c.MACs = slices.Compact(nodes), 0
	for _, n := range c.Nodes {
		c.MACs = addSaturating(c.MACs, macs[n.ID()])
	}
}

// addRangesOfCalls gives the reports of a model with functions the hazards and the ranges of the model with its calls inlined.
func addRangesOfCalls(reports []*Report, m *graph.Model, targets []Target, o Options, macs []int64) error {
	e, err := rescale.Inline(m.Clone())
	if err != nil {
		return err
	}
	inlined, _, err := analyzeAll(e.Model, targets, o)
	if err != nil {
		return err
	}
	inFile := func(n *graph.Node) *graph.Node { return m.NodeByID(e.Origins(n)[0]) }
	for i, r := range reports {
		r.Measured, r.Hazards, r.OutOfRange = true, inlined[i].Hazards, inlined[i].OutOfRange
		for k, h := range r.Hazards {
			for at, n := range h.Nodes {
				h.Nodes[at] = inFile(n)
			}
			r.Hazards[k].setNodes(h.Nodes, macs)
		}
		for k, value := range r.OutOfRange {
			r.OutOfRange[k].Node = inFile(value.Node)
		}
	}
	return nil
}
