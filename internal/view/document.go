package view

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// A document is all that the page's script is told. Its parts refer to each other by position.
type document struct {
	Looks    []look        `json:"looks"`
	Pictures []pictureData `json:"pictures"`
	Overlays []overlayData `json:"overlays"`
}

type pictureData struct {
	Title      string       `json:"title"`
	Nodes      []nodeData   `json:"nodes"`
	Values     []valueData  `json:"values"`
	Cells      []cellData   `json:"cells"`
	Flows      []flowData   `json:"flows"`
	Scopes     []planData   `json:"scopes"`
	Partitions [][]planData `json:"partitions"`
	Around     int          `json:"around"`          // a node, or -1
	Twins      []int        `json:"twins,omitempty"` // for each node, that of the other picture, or -1
}

type cellData struct {
	face
	Node  int `json:"node"`  // or -1
	Value int `json:"value"` // or -1
}

type flowData struct {
	Value int   `json:"value"`
	From  int   `json:"from"`
	To    []int `json:"to"`
}

type planData struct {
	face
	Open     bool     `json:"open,omitempty"`
	Points   [][4]int `json:"points"`   // role, what it refers to, row, x
	Segments [][3]int `json:"segments"` // flow, from, to
}

// The roles of a point. Those of a port refer to its flow.
const (
	passingRole = iota
	cellRole
	groupRole
	entryRole
	exitRole
)

type overlayData struct {
	Picture     int              `json:"picture"`
	Name        string           `json:"name"`
	Verdict     string           `json:"verdict"`
	Tone        Tone             `json:"tone"`
	Figures     []Figure         `json:"figures,omitempty"`
	Legend      map[Class]string `json:"legend,omitempty"`
	Marks       []markData       `json:"marks"`   // each once
	NodeMarks   []int            `json:"nodes"`   // for each node, its mark
	Classes     []int            `json:"classes"` // for each cell
	Copies      []int            `json:"copies"`  // flows
	Findings    []findingData    `json:"findings,omitempty"`
	Arrangement int              `json:"arrangement"` // among the picture's partitions, or -1
	Readings    []readingData    `json:"readings,omitempty"`
	Times       []float32        `json:"times,omitempty"` // for each cell
}

type readingData struct {
	Cell  int     `json:"cell"`
	SQNR  float64 `json:"sqnr"`
	Share float64 `json:"share"`
}

// The decibels at which a plot ends. Less is as useless, and more is as good as exact.
const worstSQNR, bestSQNR = -10, 100

type markData struct {
	Class   Class  `json:"look"`
	Text    string `json:"text,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Becomes string `json:"becomes,omitempty"`
}

type findingData struct {
	Section string `json:"section"`
	Tone    Tone   `json:"tone"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	Origin  int    `json:"origin"` // a node, or -1
	Nodes   []int  `json:"nodes"`  // those in this picture
	Ports   []int  `json:"ports"`  // cells
}

func newDocument(pictures []*Picture) document {
	d := document{Looks: looks[:]}
	catalogs := lists.Map(pictures, newCatalog)
	for i, c := range catalogs {
		for _, o := range c.Overlays {
			data := c.describeOverlay(&o)
			data.Picture = i
			d.Overlays = append(d.Overlays, data)
		}
		d.Pictures = append(d.Pictures, c.describePicture())
		if other := catalogs[(i+1)%len(catalogs)]; c.Twin != nil {
			d.Pictures[i].Twins = lists.Map(c.nodes, func(n *graph.Node) int { return other.node(c.Twin(n)) })
		}
	}
	return d
}

// node returns the number of a node, or -1 for nil or a node of another picture.
func (c *catalog) node(n *graph.Node) int {
	if n == nil || n.Graph().Model() != c.model || n.ID() >= len(c.nodeNumbers) {
		return -1
	}
	return int(c.nodeNumbers[n.ID()]) - 1
}

func (c *catalog) describePicture() pictureData {
	d := pictureData{
		Title: console.Safe(c.Title), Around: c.node(c.Around), Scopes: c.describePlans(c.scopePaths()),
		Nodes: make([]nodeData, len(c.nodes)), Cells: make([]cellData, len(c.cells)), Flows: make([]flowData, len(c.flows)),
	}
	for i, n := range c.nodes {
		d.Nodes[i] = c.describeNode(n)
	}
	for i, cell := range c.cells {
		d.Cells[i] = cellData{c.faceOf(&item{cell: cell}), c.node(cell.node), c.value(cell.value)}
	}
	for i, f := range c.flows {
		d.Flows[i] = flowData{c.value(f.value), f.from.index, make([]int, len(f.to))}
		for j, to := range f.to {
			d.Flows[i].To[j] = to.index
		}
	}
	c.describeWeights()
	d.Values, d.Partitions = c.values, c.partitions
	return d
}

func (p *Picture) describePlans(paths pathFinder) []planData {
	return lists.Map(p.arrange(p.tree(paths)), func(pl *plan) planData {
		d := planData{Open: pl.open, Points: make([][4]int, len(pl.Points)), Segments: make([][3]int, len(pl.Segments))}
		if pl.parent != nil {
			d.face = pl.parent.faces[pl.slot]
		}
		for i, point := range pl.Points {
			role, target := pl.roleOf(i)
			d.Points[i] = [4]int{role, target, point.Row, point.X}
		}
		for i, s := range pl.Segments {
			d.Segments[i] = [3]int{pl.routes[s.Net].flow.index, s.From, s.To}
		}
		return d
	})
}

func (pl *plan) roleOf(point int) (role, target int) {
	child := point - len(pl.entries)
	exit := child - len(pl.children)
	switch {
	case child < 0:
		return entryRole, pl.entries[point].index
	case exit >= len(pl.exits):
		return passingRole, 0
	case exit >= 0:
		return exitRole, pl.exits[exit].index
	case pl.inner[child] != nil:
		return groupRole, pl.inner[child].index
	}
	return cellRole, pl.children[child].cell.index
}

func (c *catalog) describeOverlay(o *Overlay) overlayData {
	d := overlayData{
		Name: console.Safe(o.Name), Verdict: o.Verdict, Tone: o.Tone, Figures: o.Figures, Legend: o.Legend,
		Classes: make([]int, len(c.cells)), Copies: []int{}, Arrangement: c.arrangeByPartition(o),
	}
	d.Marks, d.NodeMarks = c.describeMarks(o)
	for i, cell := range c.cells {
		d.Classes[i] = int(o.classOf(cell))
		if o.Times != nil {
			d.Times = append(d.Times, float32(o.Times[cell.node]))
		}
		if r, ok := o.Readings[cell.node]; ok {
			d.Readings = append(d.Readings, readingData{i, math.Round(10*max(worstSQNR, min(r.SQNR, bestSQNR))) / 10, math.Round(1e4*r.Share) / 1e4})
		}
	}
	for i, f := range c.flows {
		if o.Copies[f.value] {
			d.Copies = append(d.Copies, i)
		}
	}
	for _, f := range o.Findings {
		d.Findings = append(d.Findings, c.describeFinding(f))
	}
	return d
}

// arrangeByPartition returns the number of the overlay's arrangement, which targets that agree share, or -1.
func (c *catalog) arrangeByPartition(o *Overlay) int {
	numbers := c.partitionNumbers(o)
	if c.Around != nil || !slices.ContainsFunc(numbers, func(n int) bool { return n > 0 }) {
		return -1
	}
	key := fmt.Sprint(numbers, o.Legend[OnCPU])
	if _, done := c.arranged[key]; !done {
		c.arranged[key], c.partitions = len(c.partitions), append(c.partitions, c.describePlans(c.partitionPaths(o)))
	}
	return c.arranged[key]
}

func (c *catalog) describeMarks(o *Overlay) (marks []markData, byNode []int) {
	numbers := map[Mark]int{}
	byNode = make([]int, len(c.nodes))
	for i, n := range c.nodes {
		mark, ok := o.Marks[n]
		if host := c.hosts[n.ID()]; !ok && host != nil && host.marked != host.node {
			mark = o.Marks[host.marked] // a function's nodes go where its call does
			mark.Becomes = ""
		}
		if _, seen := numbers[mark]; !seen {
			numbers[mark] = len(marks)
			marks = append(marks, markData{mark.Class, console.Safe(mark.Text), console.Safe(mark.Reason), console.Safe(mark.Becomes)})
		}
		byNode[i] = numbers[mark]
	}
	return marks, byNode
}

func (c *catalog) describeFinding(f Finding) findingData {
	d := findingData{
		Section: f.Section, Tone: f.Tone, Message: console.Safe(f.Message), Detail: console.Safe(f.Detail),
		Remedy: console.Safe(strings.TrimSpace(f.Remedy)), Origin: c.node(f.Origin), Nodes: []int{}, Ports: []int{},
	}
	for _, v := range f.Ports {
		d.Ports = append(d.Ports, c.ports[v]...)
	}
	for _, n := range f.Nodes {
		if index := c.node(n); index >= 0 {
			d.Nodes = append(d.Nodes, index)
		}
	}
	return d
}
