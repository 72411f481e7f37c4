package transform

import "github.com/onnxtool/onnxtool/internal/base/jsonfile/document"

type simplifyJSON struct {
	Before   countsJSON `json:"before"`
	After    countsJSON `json:"after"`
	Rewrites []Applied  `json:"rewrites"`
	Declined []Decline  `json:"declined"`
	Frozen   int        `json:"frozen_inputs"`
	Hints    []string   `json:"hints"`
}

// MarshalJSON gives what `onnxtool simplify` prints of the report.
func (r SimplifyReport) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r SimplifyReport) document() simplifyJSON {
	before, after := r.NodeCounts()
	return simplifyJSON{countsJSON{before, r.Before}, countsJSON{after, r.After}, document.List(r.Applied), document.List(r.Declined), r.Frozen, document.List(r.Hints())}
}

type countsJSON struct {
	Total int            `json:"node_count"`
	ByOp  map[string]int `json:"op_counts"`
}

type opsetJSON struct {
	Adapted  map[string]int `json:"adapted"`
	Expanded map[string]int `json:"expanded"`
	Inlined  []string       `json:"inlined_functions"`
	Warnings []Remark       `json:"warnings"`
}

// MarshalJSON gives "opset" in `onnxtool convert`.
func (r OpsetReport) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r OpsetReport) document() opsetJSON {
	return opsetJSON{r.Adapted, r.Expanded, document.List(r.Inlined), document.List(r.Warnings)}
}

type precisionJSON struct {
	Type       string       `json:"type"`
	Nodes      int          `json:"nodes"`
	Tensors    int          `json:"tensors"`
	Casts      int          `json:"casts"`
	Rescaled   int          `json:"rescaled,omitempty"`
	Kept       []Remark     `json:"kept"`
	OutOfRange []OutOfRange `json:"out_of_range"`
}

// MarshalJSON gives "precision" in `onnxtool convert`.
func (r PrecisionReport) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r PrecisionReport) document() precisionJSON {
	return precisionJSON{r.To.String(), r.Nodes, r.Tensors, r.Casts, r.Rescaled, document.List(r.Kept), document.List(r.OutOfRange)}
}

type outOfRangeJSON struct {
	Tensor  string  `json:"tensor"`
	Count   int64   `json:"count"`
	Extreme float32 `json:"extreme"`
	Outcome string  `json:"outcome"`
}

// MarshalJSON gives the extreme with the digits of a float32, which it is.
func (o OutOfRange) MarshalJSON() ([]byte, error) { return document.Marshal(o.document()) }

func (o OutOfRange) document() outOfRangeJSON {
	return outOfRangeJSON{o.Tensor, o.Count, float32(o.Extreme), o.Outcome}
}

type mergeJSON struct {
	Joins   []Join            `json:"joins"`
	Shared  []string          `json:"shared_inputs"`
	Renamed map[string]string `json:"renamed"`
	Inlined []string          `json:"inlined_functions"`
}

// MarshalJSON gives what `onnxtool merge` prints of the report.
func (r MergeReport) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r MergeReport) document() mergeJSON {
	return mergeJSON{r.Joins, document.List(r.Shared), r.Renamed, document.List(r.Inlined)}
}

type dynamicJSON struct {
	Repaired []Remark `json:"repaired"`
	Stuck    []Remark `json:"stuck"`
	Limits   []Remark `json:"limits"`
	Inlined  []string `json:"inlined_functions"`
}

// MarshalJSON gives "stuck" and "limits" as `onnxtool edit` prints them, and the repairs.
func (r DynamicReport) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r DynamicReport) document() dynamicJSON {
	return dynamicJSON{document.List(r.Repaired), document.List(r.Stuck), document.List(r.Limits), document.List(r.Inlined)}
}
