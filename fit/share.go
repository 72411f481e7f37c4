package fit

import (
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// enough is the share of the MACs on the provider that a Plan aims at.
const enough = 0.95

func isEnough(share *float64) bool { return share != nil && *share >= enough }

// work has the MACs of a state's nodes, with each length that depends on the data at its bound.
type work struct {
	macs      map[*graph.Node]float64
	unbounded map[*graph.Node]bool
	total     float64
}

func (s *search) workOf(now *state) work {
	w := work{macs: map[*graph.Node]float64{}, unbounded: map[*graph.Node]bool{}}
	var lengths *cure.Lengths
	for _, n := range now.report.Nodes {
		if n.MACs == 0 || n.Placement == epcompat.Removed {
			continue
		}
		macs, bounded := n.MACs, !isRepeated(n.Node)
		if exact := cost.MACs(n.Node, now.editor.Facts); !exact.IsInt() {
			if lengths == nil {
				lengths = cure.NewLengths(now.editor, s.options.Caps)
			}
			if most, known := lengths.AtBounds(exact); known {
				macs = most
			} else {
				bounded = false
			}
		}
		w.macs[n.Node], w.unbounded[n.Node] = float64(macs), !bounded
		w.total += float64(macs)
	}
	return w
}

func isRepeated(n *graph.Node) bool {
	owner := n.Graph().Owner()
	return owner != nil && (!owner.Is("If") || isRepeated(owner))
}

// shareOf returns the part of a state's MACs that the provider has, or nil.
func (s *search) shareOf(now *state) *float64 { return s.shareOfParts(now, []*state{now}, nil) }

// shareOfParts is shareOf for a state that is cut into parts for the provider, and models for the CPU.
func (s *search) shareOfParts(uncut *state, parts []*state, onCPU []*graph.Model) *float64 {
	var on, off float64
	bounded := true
	for _, part := range parts {
		w := s.workOf(part)
		if part.report.Loads == epcompat.No || part.score.allOnCPU() && len(parts) == 1 {
			return new(0.0)
		}
		on += w.total
		for _, n := range heavyOff(part) {
			on, off, bounded = on-w.macs[n], off+w.macs[n], bounded && !w.unbounded[n]
		}
	}
	if len(onCPU) > 0 {
		w := s.workOf(uncut)
		for _, n := range uncut.report.Nodes {
			if slices.ContainsFunc(onCPU, func(m *graph.Model) bool { return m.NodeByID(n.Node.ID()) != nil }) {
				off, bounded = off+w.macs[n.Node], bounded && !w.unbounded[n.Node]
			}
		}
	}
	if !bounded {
		return nil
	}
	return new(1 - off/max(on+off, 1))
}

// heavyOff returns the nodes with MACs that a state leaves to the CPU.
func heavyOff(now *state) (nodes []*graph.Node) {
	for _, n := range now.report.Nodes {
		if n.MACs > 0 && isOff(n) {
			nodes = append(nodes, n.Node)
		}
	}
	return nodes
}
