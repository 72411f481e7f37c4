package cli

import (
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
)

type fitDocument struct {
	header
	Target        targetJSON         `json:"target"`
	Before        figuresJSON        `json:"before"`
	After         figuresJSON        `json:"after"`
	Live          bool               `json:"live"`
	Disagreements []disagreementJSON `json:"disagreements,omitzero"`
	Rewrites      []rewriteJSON      `json:"rewrites"`
	Remaining     []remainderJSON    `json:"remaining"`
	Suggestions   []suggestionJSON   `json:"suggestions"`
	Cappable      []string           `json:"cappable"`
	Unmasked      []unmaskedJSON     `json:"unmasked"`
	GatesMissed   []string           `json:"gates_missed,omitempty"`
	Verified      *compared          `json:"verified,omitempty"`
	Output        written            `json:"output"`
	Tail          *written           `json:"tail,omitempty"`
}

type figuresJSON struct {
	Verdict    epcompat.Verdict `json:"verdict"`
	Loads      *bool            `json:"loads"`
	CPUNodes   int              `json:"cpu_nodes"`
	Partitions *int             `json:"partitions"`
	Copies     int              `json:"copies"`
	Coverage   coverageJSON     `json:"coverage"`
	Hazards    int              `json:"hazards"`
}

type unmaskedJSON struct {
	Dim    string `json:"dim,omitempty"`
	Input  string `json:"input"`
	Axis   int    `json:"axis"`
	Size   int64  `json:"size"`
	Node   string `json:"node,omitempty"`
	Reason string `json:"reason"`
}

type fitRuleJSON struct {
	Name  string   `json:"name"`
	Doc   string   `json:"doc"`
	Kind  fit.Kind `json:"kind"`
	Bound string   `json:"bound,omitempty"`
	Cures []string `json:"cures"`
}

type rewriteJSON struct {
	Rule  string   `json:"rule"`
	Kind  fit.Kind `json:"kind"`
	Count int      `json:"count"`
	Bound string   `json:"bound,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

type remainderJSON struct {
	causeJSON
	Hazard   bool           `json:"hazard"`
	Declined []declinedJSON `json:"declined"`
}

type declinedJSON struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

type suggestionJSON struct {
	Allow     []fit.Kind    `json:"allow"`
	After     figuresJSON   `json:"after"`
	Rewrites  []rewriteJSON `json:"rewrites"`
	TailNodes int           `json:"tail_nodes"`
}

func newFitDocument(path string, o *fitOutcome) fitDocument {
	d := fitDocument{
		header: newHeader(path), Target: newTargetJSON(o.After.Target, o.After.Evidence),
		Before: newFiguresJSON(o.Before), After: newFiguresJSON(o.after.Report),
		Live: o.after.live, Disagreements: newDisagreementsJSON(o.after),
		Rewrites: newRewritesJSON(o.Rewrites), Remaining: []remainderJSON{}, Suggestions: []suggestionJSON{},
		Cappable: append([]string{}, o.Cappable...), GatesMissed: o.after.missed, Verified: o.verified, Output: o.outputs[0],
	}
	d.Before.Hazards, d.Unmasked = hazardNodes(o.Sized), make([]unmaskedJSON, len(o.Unmasked))
	for i, u := range o.Unmasked {
		d.Unmasked[i] = unmaskedJSON{Dim: u.Name, Input: u.Input, Axis: u.Axis, Size: u.Size, Reason: u.Reason}
		if u.Node != nil {
			d.Unmasked[i].Node = u.Node.Path()
		}
	}
	if o.Tail != nil {
		d.Tail = &o.outputs[1]
	}
	for _, left := range o.Remaining {
		j := remainderJSON{newCausesJSON([]epcompat.Cause{left.Cause})[0], left.Hazard, []declinedJSON{}}
		for _, declined := range left.Declined {
			j.Declined = append(j.Declined, declinedJSON(declined))
		}
		d.Remaining = append(d.Remaining, j)
	}
	for _, s := range o.Suggestions {
		d.Suggestions = append(d.Suggestions, suggestionJSON{s.Allow, newFiguresJSON(s.After), newRewritesJSON(s.Rewrites), s.TailNodes})
	}
	return d
}

func newFiguresJSON(r *epcompat.Report) figuresJSON {
	return figuresJSON{
		Verdict: r.Verdict(), Loads: nullUnless(r.Loads != epcompat.Maybe, r.Loads == epcompat.Yes), CPUNodes: cpuNodes(r),
		Partitions: nullUnless(r.Compiles, r.Partitions), Copies: len(r.Boundaries), Coverage: newCoverageJSON(r.Coverage()), Hazards: hazardNodes(r),
	}
}

func newFitRuleJSON(r fit.Rule) fitRuleJSON {
	return fitRuleJSON{r.Name, r.Doc, r.Kind, r.Bound, append([]string{}, r.Cures...)}
}

func newRewritesJSON(rewrites []fit.Rewrite) []rewriteJSON {
	list := make([]rewriteJSON, len(rewrites))
	for i, r := range rewrites {
		list[i] = rewriteJSON{r.Name, r.Kind, r.Count, r.Bound, r.Notes}
	}
	return list
}
