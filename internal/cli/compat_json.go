package cli

import (
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
)

type compatDocument struct {
	header
	Targets []reportJSON `json:"targets"`
}

type targetJSON struct {
	EP         string            `json:"ep"`
	Device     string            `json:"device"`
	SoC        *string           `json:"soc"`
	EPVersion  string            `json:"ep_version"`
	ORTVersion string            `json:"ort_version"`
	Then       []string          `json:"then,omitempty"`
	Evidence   epcompat.Evidence `json:"evidence"`
}

type reportJSON struct {
	targetJSON
	Live          bool               `json:"live"`
	Verdict       epcompat.Verdict   `json:"verdict"`
	Loads         *bool              `json:"loads"`
	Partitions    *int               `json:"partitions"`
	Copies        int                `json:"copies"`
	Coverage      coverageJSON       `json:"coverage"`
	GatesMissed   []string           `json:"gates_missed,omitempty"`
	Disagreements []disagreementJSON `json:"disagreements,omitzero"`
	Causes        []causeJSON        `json:"causes"`
	Hazards       []causeJSON        `json:"hazards"`
	Boundaries    []boundaryJSON     `json:"boundaries"`
	Nodes         []placedJSON       `json:"nodes"`
}

type coverageJSON struct {
	Nodes float64  `json:"nodes"`
	MACs  *float64 `json:"macs"`
}

type placedJSON struct {
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	OpType    string             `json:"op_type"`
	Placement epcompat.Placement `json:"placement"`
	Becomes   []string           `json:"becomes,omitempty"`
	EP        string             `json:"ep,omitempty"`
	Partition int                `json:"partition,omitempty"`
	Reason    *string            `json:"reason"`
}

type causeJSON struct {
	Code           string   `json:"code"`
	Message        string   `json:"message"`
	Remedy         string   `json:"remedy"`
	Fatal          bool     `json:"fatal"`
	ByDesign       bool     `json:"by_design"`
	Nodes          []string `json:"nodes"`
	Origin         string   `json:"origin,omitempty"`
	AddedNodes     int      `json:"added_nodes"`
	MACs           int64    `json:"macs"`
	PartitionsLost int      `json:"partitions_lost"`
}

type boundaryJSON struct {
	Name  string `json:"name"`
	To    string `json:"to"`
	Bytes *int64 `json:"bytes"`
}

// nullUnless returns nil, for a JSON null, unless the value is known.
func nullUnless[T any](known bool, value T) *T {
	if !known {
		return nil
	}
	return &value
}

// newCompatDocument lists only the chosen node, if there is one.
func newCompatDocument(path string, outcomes []compatOutcome, chosen *graph.Node) compatDocument {
	document := compatDocument{newHeader(path), []reportJSON{}}
	for _, o := range outcomes {
		report := newReportJSON(o.Report)
		report.GatesMissed, report.Live, report.Disagreements = o.missed, o.live, newDisagreementsJSON(o)
		if chosen != nil {
			id := chosen.Path()
			report.Nodes = slices.DeleteFunc(report.Nodes, func(n placedJSON) bool { return n.ID != id })
		}
		document.Targets = append(document.Targets, report)
	}
	return document
}

func newTargetJSON(t epcompat.Target, evidence epcompat.Evidence) targetJSON {
	j := targetJSON{t.EP, t.Device, nullUnless(t.SoC != "", t.SoC), t.EPVersion, t.ORTVersion, nil, evidence}
	for _, next := range t.Then {
		j.Then = append(j.Then, next.String())
	}
	return j
}

func newCoverageJSON(c epcompat.Coverage) coverageJSON {
	return coverageJSON{c.Nodes, nullUnless(c.MACsKnown, c.MACs)}
}

func newReportJSON(r *epcompat.Report) reportJSON {
	j := reportJSON{
		targetJSON: newTargetJSON(r.Target, r.Evidence),
		Verdict:    r.Verdict(),
		Loads:      nullUnless(r.Loads != epcompat.Maybe, r.Loads == epcompat.Yes),
		Partitions: nullUnless(r.Compiles, r.Partitions),
		Copies:     len(r.Boundaries),
		Coverage:   newCoverageJSON(r.Coverage()),
		Causes:     newCausesJSON(r.Causes),
		Hazards:    newCausesJSON(r.Hazards),
		Boundaries: make([]boundaryJSON, len(r.Boundaries)),
		Nodes:      make([]placedJSON, len(r.Nodes)),
	}
	for i, b := range r.Boundaries {
		j.Boundaries[i] = boundaryJSON{b.Name, string(destination(b)), nullUnless(b.Bytes >= 0, b.Bytes)}
	}
	for i := range r.Nodes {
		n := &r.Nodes[i]
		j.Nodes[i] = placedJSON{n.Node.Path(), n.Node.Name(), n.Node.Op(), n.Placement, n.Becomes, n.EP, n.Partition, nil}
		if n.Reason != "" {
			j.Nodes[i].Reason = &n.Reason
		}
	}
	return j
}

func destination(b epcompat.Boundary) epcompat.Placement {
	if b.ToCPU {
		return epcompat.OnCPU
	}
	return epcompat.OnEP
}

func newCausesJSON(causes []epcompat.Cause) []causeJSON {
	list := make([]causeJSON, len(causes))
	for i, c := range causes {
		list[i] = causeJSON{c.Code, c.Message, c.Remedy, c.Fatal, c.ByDesign, make([]string, len(c.Nodes)), "", c.AddedNodes, c.MACs, c.PartitionsLost}
		for k, n := range c.Nodes {
			list[i].Nodes[k] = n.Path()
		}
		if c.Origin != nil {
			list[i].Origin = c.Origin.Path()
		}
	}
	return list
}
