package fit

import (
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
)

type resultJSON struct {
	Target         epcompat.Basis          `json:"target"`
	Before         figuresJSON             `json:"before"`
	After          figuresJSON             `json:"after"`
	Live           bool                    `json:"live"`
	Disagreements  []epcompat.Disagreement `json:"disagreements,omitzero"`
	Rewrites       []Rewrite               `json:"rewrites"`
	Speedup        *Speedup                `json:"faster,omitempty"`
	Remaining      []Remainder             `json:"remaining"`
	Suggestions    []Suggestion            `json:"suggestions"`
	Stages         []Stage                 `json:"stages,omitempty"`
	Plan           *Plan                   `json:"plan,omitempty"`
	Share          *float64                `json:"macs_share"`
	Cappable       []string                `json:"cappable"`
	Unmasked       []UnmaskedDim           `json:"unmasked"`
	PinnedCaches   []string                `json:"pinned_caches,omitempty"`
	DroppedInputs  []string                `json:"dropped_inputs,omitempty"`
	DroppedOutputs []string                `json:"dropped_outputs,omitempty"`
	GatesMissed    []string                `json:"gates_missed,omitempty"`
}

// MarshalJSON gives what `onnxtool fit` prints of the result.
func (r Result) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r Result) document() resultJSON {
	after := r.Placement()
	j := resultJSON{
		Target: epcompat.Basis{Target: r.After.Target, Evidence: r.After.Evidence},
		Before: figuresOf(r.Before), After: figuresOf(after), Live: after.Live, Speedup: r.Speedup, Stages: r.Stages, Plan: r.Plan, Share: r.Share,
		Rewrites: document.List(r.Rewrites), Remaining: document.List(r.Remaining), Suggestions: document.List(r.Suggestions),
		Cappable: document.List(r.Cappable), Unmasked: document.List(r.Unmasked), GatesMissed: after.GatesMissed,
		PinnedCaches: r.PinnedCaches, DroppedInputs: r.DroppedInputs, DroppedOutputs: r.DroppedOutputs,
	}
	j.Before.Hazards = r.Sized.HazardNodes()
	if after.Live {
		j.Disagreements = document.List(after.Disagreements)
	}
	return j
}

type figuresJSON struct {
	Verdict    epcompat.Verdict  `json:"verdict"`
	Loads      *bool             `json:"loads"`
	CPUNodes   int               `json:"cpu_nodes"`
	Partitions *int              `json:"partitions"`
	Copies     int               `json:"copies"`
	Coverage   epcompat.Coverage `json:"coverage"`
	Hazards    int               `json:"hazards"`
}

func figuresOf(r *epcompat.Report) figuresJSON {
	return figuresJSON{
		Verdict: r.Verdict(), Loads: document.NullUnless(r.Loads != epcompat.Maybe, r.Loads == epcompat.Yes), CPUNodes: r.CPUNodes(),
		Partitions: document.NullUnless(r.Compiles, r.Partitions), Copies: len(r.Boundaries), Coverage: r.Coverage(), Hazards: r.HazardNodes(),
	}
}

type ruleJSON struct {
	Name  string   `json:"name"`
	Doc   string   `json:"doc"`
	Kind  Kind     `json:"kind"`
	Bound string   `json:"bound,omitempty"`
	Cures []string `json:"cures"`
}

// MarshalJSON gives an entry of "rules" in `onnxtool fit --list`.
func (r Rule) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r Rule) document() ruleJSON {
	return ruleJSON{r.Name, r.Doc, r.Kind, r.Bound, document.List(r.Cures)}
}

type rewriteJSON struct {
	Rule  string   `json:"rule"`
	Kind  Kind     `json:"kind"`
	Count int      `json:"count"`
	Bound string   `json:"bound,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// MarshalJSON gives an entry of a result's "rewrites".
func (r Rewrite) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r Rewrite) document() rewriteJSON {
	return rewriteJSON{r.Name, r.Kind, r.Count, r.Bound, r.Notes}
}

type remainderJSON struct {
	Hazard   bool      `json:"hazard"`
	Declined []Decline `json:"declined"`
}

// MarshalJSON gives the fields of the cause, and its own.
func (r Remainder) MarshalJSON() ([]byte, error) { return document.Join(r.document()) }

func (r Remainder) document() (epcompat.Cause, remainderJSON) {
	return r.Cause, remainderJSON{r.Hazard, document.List(r.Declined)}
}

type suggestionJSON struct {
	Allow     []Kind      `json:"allow"`
	After     figuresJSON `json:"after"`
	Rewrites  []Rewrite   `json:"rewrites"`
	TailNodes int         `json:"tail_nodes"`
	Models    int         `json:"models"`
	Share     *float64    `json:"macs_share"`
}

// MarshalJSON gives only the figures of After.
func (s Suggestion) MarshalJSON() ([]byte, error) { return document.Marshal(s.document()) }

func (s Suggestion) document() suggestionJSON {
	return suggestionJSON{s.Allow, figuresOf(s.After), document.List(s.Rewrites), s.TailNodes, s.Models, s.Share}
}

type planJSON struct {
	Flags  []string    `json:"flags"`
	After  figuresJSON `json:"after"`
	Models int         `json:"models"`
	Share  *float64    `json:"macs_share"`
}

// MarshalJSON gives the options as Flags does, and only the figures of After.
func (p Plan) MarshalJSON() ([]byte, error) { return document.Marshal(p.document()) }

func (p Plan) document() planJSON {
	return planJSON{document.List(p.Flags()), figuresOf(p.After), p.Models, p.Share}
}

type stageJSON struct {
	// After is null for a stage that is meant for the CPU.
	After       *figuresJSON `json:"after"`
	GatesMissed []string     `json:"gates_missed,omitempty"`
	While       string       `json:"while,omitempty"`
}

// MarshalJSON gives the figures of the placement.
func (s Stage) MarshalJSON() ([]byte, error) { return document.Marshal(s.document()) }

func (s Stage) document() stageJSON {
	if s.After == nil {
		return stageJSON{}
	}
	return stageJSON{new(figuresOf(s.Placement())), s.Placement().GatesMissed, s.While}
}

type unmaskedJSON struct {
	Dim    string `json:"dim,omitempty"`
	Input  string `json:"input"`
	Axis   int    `json:"axis"`
	Size   int64  `json:"size"`
	Node   string `json:"node,omitempty"`
	Reason string `json:"reason"`
}

// MarshalJSON names the node by its path.
func (u UnmaskedDim) MarshalJSON() ([]byte, error) { return document.Marshal(u.document()) }

func (u UnmaskedDim) document() unmaskedJSON {
	j := unmaskedJSON{Dim: u.Name, Input: u.Input, Axis: u.Axis, Size: u.Size, Reason: u.Reason}
	if u.Node != nil {
		j.Node = u.Node.Path()
	}
	return j
}
