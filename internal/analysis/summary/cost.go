package summary

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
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
	MACs       int64   `json:"macs"`
	Parameters int64   `json:"parameters"`
	Share      float64 `json:"share"` // of the MACs of all nodes

	Nodes []*graph.Node `json:"-"` // only from HeaviestScopes
}

func (in *Inspector) nodeCost(n *graph.Node) NodeCost {
	c := cost.Of(n, in.facts)
	return NodeCost{amountOf(c.Parameters), amountOf(c.MACs), amountOf(c.Bytes)}
}

func (in *Inspector) cost() Cost {
	total, peak := cost.TotalWithoutBytes(in.facts), cost.PeakMemory(in.facts)
	sizes, assumed := in.assumeSizes()
	c := Cost{MACs: amountOf(total.MACs), PeakBytes: amountOf(peak), Estimate: in.estimate(sizes)}
	c.Assumed = assumed
	c.Parameters, _ = total.Parameters.Int()
	c.Peak, _ = peak.Eval(sizes)
	// The total knows of branches and iterations, so it beats the sum over nodes.
	if macs, ok := total.MACs.Eval(sizes); ok {
		c.CountedMACs = macs
	}
	return c
}

// estimate adds up and ranks the nodes, counting each once.
func (in *Inspector) estimate(sizes map[string]int64) (e Estimate) {
	var nodes []*graph.Node
	var loads []Load
	for n := range in.model.Graph().AllNodes() {
		macs, ok := cost.MACs(n, in.facts).Eval(sizes)
		if !ok || macs < 0 || schema.Of(n) == nil && n.Callee() == nil {
			e.Uncounted++
			continue
		}
		e.CountedMACs += macs
		if parameters := in.parameters(n); macs > 0 || parameters > 0 {
			nodes = append(nodes, n)
			loads = append(loads, Load{ID: n.Path(), Op: query.OpName(n), Name: n.Name(), MACs: macs, Parameters: parameters})
		}
	}
	var modules scopeTree
	for i, n := range nodes {
		loads[i].Share = float64(loads[i].MACs) / float64(max(e.CountedMACs, 1))
		modules.add(mergedScope(n), loads[i])
	}
	e.HeaviestNodes, e.HeaviestScopes = heaviest(loads), modules.heaviest()
	return e
}

// parameters counts a quantized weight for the node that uses it, and not for
// the one that dequantizes it.
func (in *Inspector) parameters(n *graph.Node) int64 {
	if n.Op() == "DequantizeLinear" || n.Op() == "QuantizeLinear" {
		return 0
	}
	count, _ := cost.Parameters(n).Int()
	for _, v := range n.Inputs() {
		if v == nil || v.Producer() == nil || v.Producer().Op() != "DequantizeLinear" {
			continue
		}
		if weight := v.Producer().Input(0); weight != nil && weight.Constant() != nil {
			count += weight.Constant().Len()
		}
	}
	return count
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
