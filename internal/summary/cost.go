package summary

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/shape"
	"github.com/onnxtool/onnxtool/internal/sym"
)

// An Amount in JSON is a number, a formula in the names of dims, or null.
type Amount struct{ sym.Expr }

// amountOf hides a formula that depends on a dim which has no name.
func amountOf(e sym.Expr) Amount {
	if !e.IsInt() && shape.DimOf(e).Name() == "" {
		return Amount{}
	}
	return Amount{e}
}

// MarshalJSON implements [json.Marshaler].
func (a Amount) MarshalJSON() ([]byte, error) {
	if n, ok := a.Int(); ok {
		return json.Marshal(n)
	}
	if !a.Known() {
		return []byte("null"), nil
	}
	return json.Marshal(a.String())
}

// A NodeCost is what one run of a node takes.
type NodeCost struct {
	Parameters Amount `json:"parameters"`
	MACs       Amount `json:"macs"`
	Bytes      Amount `json:"bytes"`
}

// A Cost is what one run of the model takes.
type Cost struct {
	Parameters int64  `json:"parameters"`
	MACs       Amount `json:"macs"`
	PeakBytes  Amount `json:"peak_activation_bytes"`
	Estimate   `json:"estimate"`
}

// An Estimate is the cost in plain numbers, with sizes assumed for open dims.
type Estimate struct {
	Assumed        map[string]int64 `json:"assumed_dims"`
	CountedMACs    int64            `json:"macs"`
	Uncounted      int              `json:"nodes_of_unknown_cost"`
	Peak           int64            `json:"peak_activation_bytes,omitempty"` // 0 if unknown
	HeaviestNodes  []Load           `json:"heaviest_nodes"`
	HeaviestScopes []Load           `json:"heaviest_modules"`
}

// A Load is the cost of a node, or of the nodes of a module.
type Load struct {
	ID         string  `json:"id,omitempty"`
	Op         string  `json:"op_type,omitempty"`
	Name       string  `json:"name"`
	Nodes      int     `json:"nodes"`
	MACs       int64   `json:"macs"`
	Parameters int64   `json:"parameters"`
	Share      float64 `json:"share"` // of the counted MACs
}

func (in *Inspector) nodeCost(*graph.Node) NodeCost { return NodeCost{} }

func (in *Inspector) cost() Cost {
	_, assumed := in.assumeSizes()
	c := Cost{Estimate: Estimate{Assumed: assumed}}
	for _, t := range storedTensors(in.model) {
		c.Parameters += t.Len()
	}
	c.MACs = amountOf(sym.Expr{})
	return c
}

// assumeSizes gives each open dim of the inputs a size, by its symbol and by a
// name for people. A batch is 1. Other dims are large enough to survive a
// network's strides, and to show what grows with their square.
func (in *Inspector) assumeSizes() (bySymbol, byName map[string]int64) {
	const typical = 128
	bySymbol, byName = map[string]int64{}, map[string]int64{}
	for _, v := range in.model.Graph().Inputs() {
		for axis, d := range in.facts.Of(v).Dims {
			for _, symbol := range d.Names() {
				if _, seen := bySymbol[symbol]; seen {
					continue
				}
				name, size := symbol, int64(typical)
				if strings.Contains(symbol, shape.Unnamed) {
					name = fmt.Sprintf("%s[%d]", v.Name(), axis)
				}
				if axis == 0 || strings.Contains(strings.ToLower(symbol), "batch") {
					size = 1
				}
				bySymbol[symbol], byName[name] = size, size
			}
		}
	}
	return bySymbol, byName
}
