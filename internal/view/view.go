// Package view draws a model as a self-contained page, an SVG picture or a DOT file.
//
// A model becomes cells joined by flows (cells.go), with its constants folded
// away (fold.go). The cells are gathered into a tree of groups (groups.go), and
// each group is laid out by itself with its children closed (arrange.go). The
// page holds all of those layouts, so its script only makes room for the
// groups that are open.
package view

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
)

// Options say what to draw.
type Options struct {
	Title    string
	Dims     map[string]int64
	Shapes   map[string][]int64
	Overlays []Overlay
	// Around, if set, limits the picture to what lies within Hops of this node.
	Around *graph.Node
	Hops   int
	// Twin, if set, returns the node of the page's other picture that takes the place of one of this, or nil.
	Twin func(*graph.Node) *graph.Node
}

// A Picture is a model that is ready to be drawn. It is valid while the model is open.
type Picture struct {
	Options
	model   *graph.Model
	facts   *facts.Table
	inCalls map[*graph.Value]*shape.Fact

	folded []bool // by node id
	cells  []*cell
	flows  []*flow
	hosts  []*cell // by node id: the first cell that shows a node, or that it is folded into
}

// New prepares a picture. The error is for sizes that do not fit the model, or
// a node to draw around that the main graph does not reach.
func New(m *graph.Model, o Options) (*Picture, error) {
	table, err := facts.Infer(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes})
	if err != nil {
		return nil, err
	}
	if len(o.Overlays) == 0 {
		o.Overlays = []Overlay{{}}
	}
	p := &Picture{Options: o, model: m, facts: table}
	p.inferCalls()
	p.fold()
	p.addCells()
	p.inheritScopes()
	if o.Around != nil {
		if err := p.keepNeighbourhood(); err != nil {
			return nil, err
		}
	}
	p.findHosts()
	return p, nil
}
