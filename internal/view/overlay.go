package view

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// An Overlay is one answer about a model: where its nodes run on a target, or
// how it differs from another. The zero Overlay says nothing.
type Overlay struct {
	Name     string
	Verdict  string
	Tone     Tone
	Figures  []Figure
	Legend   map[Class]string // what each class means here
	Marks    map[*graph.Node]Mark
	Ports    map[*graph.Value]Mark // of the model's inputs and outputs
	Copies   map[*graph.Value]bool // between the provider and the CPU
	Findings []Finding
	Readings map[*graph.Node]Reading // if there are any, they are plotted along the model
	Times    map[*graph.Node]float64 // if there are any, they size the nodes along the model, in place of their MACs
}

// A Reading is the error at a node.
type Reading struct {
	SQNR  float64 // in decibels; may be infinite
	Share float64 // of the outputs' error that it causes
}

// A Tone says how welcome a verdict or a finding is.
type Tone string

// The tones. The empty one is neutral.
const (
	Good    Tone = "good"
	Caution Tone = "caution"
	Bad     Tone = "bad"
)

// A Figure is a number that supports the verdict.
type Figure struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

// A Mark is what an overlay says of one node.
type Mark struct {
	Class     Class
	Text      string // such as "qnn, partition 2"
	Reason    string
	Becomes   string // the operators that the runtime makes of the node
	Partition int    // from 1, or 0
}

// A Finding is a cause, a hazard or a change. Its nodes may be those of any picture on the page.
type Finding struct {
	Section string // the heading that it stands under
	Tone    Tone
	Message string
	Detail  string
	Remedy  string
	Origin  *graph.Node // or nil
	Nodes   []*graph.Node
	Ports   []*graph.Value // inputs and outputs of the model
}

// A Class decides a node's colour and sign.
type Class uint8

// The classes, of which a later one matters more.
const (
	Plain Class = iota
	Removed
	ByDesign
	OnEP
	Unknown
	OnCPU
	Fatal // it keeps the model from loading
	Changed
	Added
	Deleted
	Inherits // it carries an error from elsewhere
	Adds     // it causes some of the outputs' error
	Culprit  // it causes much of it
	Slow     // it takes some of the time
	Slowest  // it takes much of it
)

// A look is how a class is drawn. Its hue is from Okabe and Ito's palette for
// colour-blind readers, and its sign says the same without colour.
type look struct {
	Name string `json:"name"` // in style sheets
	Sign string `json:"sign"`
	hue  string
	tint string // for DOT, which cannot mix colours
}

var looks = [...]look{
	Plain:    {"plain", "", "#8a94a6", "#ffffff"},
	Removed:  {"removed", "○", "#8a94a6", "#f5f6f8"},
	ByDesign: {"by-design", "△", "#a08c5b", "#f5f1e6"},
	OnEP:     {"ep", "●", "#0072b2", "#e0eef6"},
	Unknown:  {"unknown", "?", "#cc79a7", "#f8ebf2"},
	OnCPU:    {"cpu", "▲", "#e69f00", "#fcf0d6"},
	Fatal:    {"fatal", "✕", "#d55e00", "#fae7d9"},
	Changed:  {"changed", "≠", "#e69f00", "#fcf0d6"},
	Added:    {"added", "+", "#0072b2", "#e0eef6"},
	Deleted:  {"deleted", "−", "#d55e00", "#fae7d9"},
	Inherits: {"inherits", "~", "#56b4e9", "#e6f4fc"},
	Adds:     {"adds", "▲", "#e69f00", "#fcf0d6"},
	Culprit:  {"culprit", "✕", "#d55e00", "#fae7d9"},
	Slow:     {"slow", "◆", "#e69f00", "#fcf0d6"},
	Slowest:  {"slowest", "■", "#d55e00", "#fae7d9"},
}

// classOf returns the class of a cell. A change to a constant shows in the cell that it is folded into.
func (o *Overlay) classOf(c *cell) Class {
	if c.isPort() {
		return o.Ports[c.value].Class
	}
	class := o.Marks[c.marked].Class
	if class == Plain && slices.ContainsFunc(c.guests, func(n *graph.Node) bool { return o.Marks[n].Class >= Changed && o.Marks[n].Class <= Deleted }) {
		return Changed
	}
	return class
}

// mustShow reports whether a node stops the load, or is an end of a copy.
func (o *Overlay) mustShow(n *graph.Node) bool {
	copied := func(v *graph.Value) bool { return o.Copies[v] }
	return o.Marks[n].Class == Fatal || slices.ContainsFunc(n.Inputs(), copied) || slices.ContainsFunc(n.Outputs(), copied)
}
