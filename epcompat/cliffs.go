package epcompat

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/pass/cliff"
)

// A Cliff is a form that the provider takes, and that its compiler has been seen to give several times the time of an equivalent.
type Cliff struct {
	Code, Message string
	// Rule is the one with which fit writes the equivalent, if it is asked for a faster model.
	Rule  string
	Nodes []*graph.Node
}

type cliffJSON struct {
	Code    string   `json:"code"`
	Message string   `json:"message"`
	Rule    string   `json:"rule"`
	Nodes   []string `json:"nodes"`
}

// MarshalJSON names the nodes by their paths.
func (c Cliff) MarshalJSON() ([]byte, error) { return document.Marshal(c.document()) }

func (c Cliff) document() cliffJSON {
	return cliffJSON{c.Code, c.Message, c.Rule, lists.Map(c.Nodes, (*graph.Node).Path)}
}

// addCliffs is for a target that has a cost model, if only for other chips.
func (r *Report) addCliffs(known *facts.Table) {
	left := make([]bool, known.Model().NodeIDs())
	for _, n := range r.Nodes {
		left[n.Node.ID()] = n.Placement == OnCPU
	}
	for _, form := range cliff.Forms() {
		if nodes := slices.DeleteFunc(form.Steep(known), func(n *graph.Node) bool { return left[n.ID()] }); len(nodes) > 0 {
			r.Cliffs = append(r.Cliffs, Cliff{form.Code, nodes[0].Op() + ": " + form.Message, form.Cures[0], nodes})
		}
	}
}
