package epcompat

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// A Basis is what an answer rests on. In JSON, it is how every document names a target.
type Basis struct {
	Target   Target
	Evidence Evidence
}

type basisJSON struct {
	EP         string   `json:"ep"`
	Device     string   `json:"device"`
	SoC        *string  `json:"soc"`
	EPVersion  string   `json:"ep_version"`
	ORTVersion string   `json:"ort_version"`
	Then       []string `json:"then,omitempty"`
	Evidence   Evidence `json:"evidence"`
}

// MarshalJSON gives an entry of "targets" in `onnxtool version`.
func (b Basis) MarshalJSON() ([]byte, error) { return document.Marshal(b.document()) }

func (b Basis) document() basisJSON {
	t := b.Target
	return basisJSON{t.EP, t.Device, document.NullUnless(t.SoC != "", t.SoC), t.EPVersion, t.ORTVersion, lists.Map(t.Then, Target.String), b.Evidence}
}

type descriptionJSON struct {
	basisJSON
	Source  string    `json:"source"`
	Every   Support   `json:"every"`
	Ops     []Support `json:"ops"`
	Fusions []Support `json:"fusions"`
}

// MarshalJSON gives an entry of "targets" in `onnxtool compat` without a model.
func (d Description) MarshalJSON() ([]byte, error) { return document.Marshal(d.document()) }

func (d Description) document() descriptionJSON {
	return descriptionJSON{Basis{d.Target, d.Evidence}.document(), d.Source, d.Every, document.List(d.Ops), document.List(d.Fusions)}
}

// reportJSON holds its long lists in their own forms, which spares the encoder a call and a scan for each entry.
type reportJSON struct {
	basisJSON
	Live          bool           `json:"live"`
	Verdict       Verdict        `json:"verdict"`
	Loads         *bool          `json:"loads"`
	Partitions    *int           `json:"partitions"`
	Copies        int            `json:"copies"`
	Coverage      Coverage       `json:"coverage"`
	Microseconds  *float64       `json:"microseconds"`
	Time          *timeJSON      `json:"time,omitempty"`
	Cliffs        []Cliff        `json:"cliffs,omitempty"`
	WholeOn       []Alternative  `json:"whole_on,omitempty"`
	GatesMissed   []string       `json:"gates_missed,omitempty"`
	Disagreements []Disagreement `json:"disagreements,omitzero"`
	Causes        []causeJSON    `json:"causes"`
	Hazards       []causeJSON    `json:"hazards"`
	OutOfRange    []OutOfRange   `json:"out_of_range,omitzero"`
	Boundaries    []boundaryJSON `json:"boundaries"`
	Nodes         []nodeJSON     `json:"nodes"`
}

// MarshalJSON gives an entry of "targets" in `onnxtool compat`.
func (r Report) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r Report) document() reportJSON {
	nodes := r.Nodes
	if r.about != nil {
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return n.Node != r.about })
	}
	j := reportJSON{
		basisJSON:   Basis{r.Target, r.Evidence}.document(),
		Live:        r.Live,
		Verdict:     r.Verdict(),
		Loads:       document.NullUnless(r.Loads != Maybe, r.Loads == Yes),
		Partitions:  document.NullUnless(r.Compiles, r.Partitions),
		Copies:      len(r.Boundaries),
		Coverage:    r.Coverage(),
		GatesMissed: r.GatesMissed,
		Causes:      lists.Map(r.Causes, Cause.document),
		Hazards:     lists.Map(r.Hazards, Cause.document),
		Boundaries:  lists.Map(r.Boundaries, Boundary.document),
		Nodes:       lists.Map(nodes, Node.document),
	}
	j.Cliffs, j.WholeOn = r.Cliffs, r.WholeOn
	if r.Time != nil {
		j.Microseconds, j.Time = new(rounded(r.Time.Microseconds)), r.timeDocument()
	}
	if r.Measured {
		j.OutOfRange = document.List(r.OutOfRange)
	}
	if r.Live {
		j.Disagreements = document.List(r.Disagreements)
	}
	return j
}

type timeJSON struct {
	Chip      string       `json:"chip"`
	Borrowed  bool         `json:"borrowed"`
	Version   string       `json:"ep_version"`
	Live      bool         `json:"live"`
	Predicted float64      `json:"predicted"`
	Compute   float64      `json:"compute"`
	Copies    float64      `json:"copies"`
	Spills    float64      `json:"spills"`
	Overhead  float64      `json:"overhead"`
	CPUNodes  int          `json:"cpu_nodes"`
	Unpriced  []string     `json:"unpriced"`
	Modules   []moduleJSON `json:"modules"`
}

type moduleJSON struct {
	Name         string  `json:"name"`
	Microseconds float64 `json:"microseconds"`
}

func (r Report) timeDocument() *timeJSON {
	t := r.Time
	return &timeJSON{
		t.Chip, t.Borrowed, t.EPVersion, t.Live, rounded(t.Predicted), rounded(t.Compute), rounded(t.Copies), rounded(t.Spills), rounded(t.Overhead),
		r.CPUNodes(), lists.Map(t.Unpriced, (*graph.Node).Path),
		lists.Map(r.SlowestModules(), func(m ModuleTime) moduleJSON { return moduleJSON{m.Name, rounded(m.Microseconds)} }),
	}
}

// rounded keeps nanoseconds, so that every machine writes the same.
func rounded(microseconds float64) float64 { return math.Round(1000*microseconds) / 1000 }

type outOfRangeJSON struct {
	Value         string  `json:"value"`
	Node          string  `json:"node"`
	OpType        string  `json:"op_type"`
	Squares       bool    `json:"squares"`
	Code          string  `json:"code"`
	Size          float64 `json:"size"`
	ReachesOutput bool    `json:"reaches_output"`
}

// MarshalJSON names the node by its path.
func (v OutOfRange) MarshalJSON() ([]byte, error) { return document.Marshal(v.document()) }

func (v OutOfRange) document() outOfRangeJSON {
	return outOfRangeJSON{v.Value, v.Node.Path(), v.Node.Op(), v.Squares, v.Code, v.Size, v.ReachesOutput}
}

type coverageJSON struct {
	Nodes float64  `json:"nodes"`
	MACs  *float64 `json:"macs"`
}

// MarshalJSON gives null for a share of the MACs that is not known.
func (c Coverage) MarshalJSON() ([]byte, error) { return document.Marshal(c.document()) }

func (c Coverage) document() coverageJSON {
	return coverageJSON{c.Nodes, document.NullUnless(c.MACsKnown, c.MACs)}
}

type nodeJSON struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	OpType    string    `json:"op_type"`
	Placement Placement `json:"placement"`
	Becomes   []string  `json:"becomes,omitempty"`
	EP        string    `json:"ep,omitempty"`
	Partition int       `json:"partition,omitempty"`
	Reason    *string   `json:"reason"`

	Microseconds float64 `json:"microseconds,omitempty"`
}

// MarshalJSON gives an entry of a report's "nodes".
func (n Node) MarshalJSON() ([]byte, error) { return document.Marshal(n.document()) }

func (n Node) document() nodeJSON {
	return nodeJSON{n.Node.Path(), n.Node.Name(), n.Node.Op(), n.Placement, n.Becomes, n.EP, n.Partition, document.NullUnless(n.Reason != "", n.Reason), rounded(n.Microseconds)}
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

// MarshalJSON names the nodes by their paths.
func (c Cause) MarshalJSON() ([]byte, error) { return document.Marshal(c.document()) }

func (c Cause) document() causeJSON {
	j := causeJSON{c.Code, c.Message, c.Remedy, c.Fatal, c.ByDesign, lists.Map(c.Nodes, (*graph.Node).Path), "", c.AddedNodes, c.MACs, c.PartitionsLost}
	if c.Origin != nil {
		j.Origin = c.Origin.Path()
	}
	return j
}

type boundaryJSON struct {
	Name  string    `json:"name"`
	To    Placement `json:"to"`
	Bytes *int64    `json:"bytes"`
}

// MarshalJSON gives an entry of a report's "boundaries".
func (b Boundary) MarshalJSON() ([]byte, error) { return document.Marshal(b.document()) }

func (b Boundary) document() boundaryJSON {
	return boundaryJSON{b.Name, b.To(), document.NullUnless(b.Bytes >= 0, b.Bytes)}
}

type disagreementJSON struct {
	Node      *string `json:"node"`
	Predicted string  `json:"predicted"`
	Actual    string  `json:"actual"`
}

// MarshalJSON names the node by its path.
func (d Disagreement) MarshalJSON() ([]byte, error) { return document.Marshal(d.document()) }

func (d Disagreement) document() disagreementJSON {
	j := disagreementJSON{Predicted: d.Predicted, Actual: d.Actual}
	if d.Node != nil {
		j.Node = new(d.Node.Path())
	}
	return j
}
