package view

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// This file gathers what the side panel says of nodes and values.

// A fact is a name and its text.
type fact [2]string

const longestText = 400

type nodeData struct {
	ID      string `json:"id"`
	Op      string `json:"op"`
	Name    string `json:"name,omitempty"`
	Cell    int    `json:"cell"` // that shows it, or -1
	Inputs  []int  `json:"in"`   // values; -1 for an omitted one
	Outputs []int  `json:"out"`
	// Work is the node's width in the strip: its MACs, with 1 for any dim that is not fixed.
	Work       int64  `json:"work,omitempty"`
	Attributes []fact `json:"attributes,omitempty"`
	Cost       []fact `json:"cost,omitempty"`
}

type valueData struct {
	Name string `json:"name"`
	Type string `json:"type"`
	caption
	Preview    string     `json:"preview,omitempty"`
	Statistics []fact     `json:"statistics,omitempty"`
	Histogram  *histogram `json:"histogram,omitempty"`
}

// A histogram counts elements in bins of one width.
type histogram struct {
	Counts []int  `json:"counts"`
	Min    string `json:"min"`
	Max    string `json:"max"`
}

// A catalog numbers a picture's nodes and values for the page.
type catalog struct {
	*Picture
	nodes        []*graph.Node
	nodeNumbers  []int32 // by id: 1 more than the index, or 0
	values       []valueData
	valueNumbers []int32                   // likewise
	byFact       map[*shape.Fact]valueData // what results of one shape have in common
	ports        map[*graph.Value][]int    // cells
	weights      []weight
	partitions   [][]planData   // each arrangement once
	arranged     map[string]int // by the cells' partitions and the name of the rest
}

func newCatalog(p *Picture) *catalog {
	c := &catalog{
		Picture: p, nodeNumbers: make([]int32, p.model.NodeIDs()), valueNumbers: make([]int32, p.model.ValueIDs()),
		values: make([]valueData, 0, p.model.ValueIDs()), byFact: map[*shape.Fact]valueData{}, arranged: map[string]int{},
	}
	for g := range p.model.Graphs() {
		for n := range g.Nodes() {
			c.nodeNumbers[n.ID()], c.nodes = int32(len(c.nodes)+1), append(c.nodes, n)
		}
	}
	c.ports = map[*graph.Value][]int{}
	for _, cell := range p.cells {
		if cell.isPort() {
			c.ports[cell.value] = append(c.ports[cell.value], cell.index)
		}
	}
	return c
}

func (c *catalog) describeNode(n *graph.Node) nodeData {
	d := nodeData{
		ID: console.Safe(n.Path()), Op: label(query.OpName(n), longestText),
		Name: label(n.Name(), longestText), Cell: -1, Inputs: c.valueList(n.Inputs()), Outputs: c.valueList(n.Outputs()),
	}
	if host := c.hosts[n.ID()]; host != nil {
		d.Cell = host.index
	}
	for _, a := range summary.Attributes(n) {
		if elem := namedType(n, a); elem != "" {
			a.Text = elem
		}
		if a.Default {
			a.Text += " (default)"
		}
		d.Attributes = append(d.Attributes, fact{label(a.Name, longestText), label(a.Text, longestText)})
	}
	if !c.folded[n.ID()] && !query.InFunction(n) {
		d.Work, d.Cost = describeCost(cost.Of(n, c.facts))
	}
	return d
}

// namedType returns the name of the element type that an attribute holds as a number, or "".
func namedType(n *graph.Node, a summary.Attribute) string {
	switch a.Name {
	case "to", "dtype", "output_dtype", "output_datatype", "stash_type", "precision", "softmax_precision":
		if elem := ops.Elem(n, a.Name); n.Is(n.Op()) && a.Kind == "int" && elem.Valid() {
			return elem.String()
		}
	}
	return ""
}

func describeCost(c cost.Cost) (work int64, list []fact) {
	add := func(name string, amount sym.Expr, write func(int64) string) {
		if n, ok := amount.Int(); ok && n > 0 {
			list = append(list, fact{name, write(n)})
		} else if formula := shape.DimOf(amount).Name(); formula != "" {
			list = append(list, fact{name, label(formula, longestText)})
		}
	}
	add("MACs", c.MACs, console.Magnitude)
	add("Parameters", c.Parameters, console.Magnitude)
	add("Bytes moved", c.Bytes, console.Bytes)
	ones := map[string]int64{}
	for _, name := range c.MACs.Names() {
		ones[name] = 1
	}
	work, _ = c.MACs.Eval(ones)
	return max(work, 0), list
}

func (c *catalog) valueList(values []*graph.Value) []int { return lists.Map(values, c.value) }

// value returns the number of a value, or -1 for nil.
func (c *catalog) value(v *graph.Value) int {
	if v == nil {
		return -1
	}
	if number := c.valueNumbers[v.ID()]; number > 0 {
		return int(number) - 1
	}
	f := c.known(v)
	d, described := c.byFact[f]
	if !described {
		d = valueData{Type: label(f.Type().String(), longestText), caption: c.captionOf(v), Preview: label(c.preview(v), longestText)}
		if v.Producer() != nil {
			c.byFact[f] = d
		}
	}
	d.Name = label(v.Name(), longestText)
	if t := cmp.Or(v.Constant(), v.Initializer()); t != nil && d.Preview == "" && t.Len() > 0 {
		c.weights = append(c.weights, weight{t, len(c.values)})
	}
	c.valueNumbers[v.ID()], c.values = int32(len(c.values)+1), append(c.values, d)
	return len(c.values) - 1
}
