package fit

import (
	"cmp"
	"math"

	"github.com/onnxtool/onnxtool/epcompat"
)

// A score is what is wrong with a placement. Less is better in every field.
type score struct {
	fatal      int     // nodes that keep the model from loading
	hazards    int     // nodes that the provider gets wrong
	macs       float64 // off the provider
	partitions int
	nodes      int // off the provider, unless by design
	doubts     int // nodes with a mild hazard, which is worth curing, but not worth leaving a node on the CPU for
}

func scoreOf(r *epcompat.Report) score {
	s := score{partitions: max(r.Partitions, 1)}
	for _, n := range r.Nodes {
		if isOff(n) {
			s.macs += float64(n.MACs)
			s.nodes++
		}
	}
	for _, c := range r.Causes {
		if c.Fatal {
			s.fatal += max(len(c.Nodes)+c.AddedNodes, 1)
		} else if !c.ByDesign {
			s.nodes += c.AddedNodes
		}
	}
	for _, h := range r.Hazards {
		if h.Mild {
			s.doubts += len(h.Nodes) + h.AddedNodes
		} else {
			s.hazards += len(h.Nodes) + h.AddedNodes
		}
	}
	if r.Verdict() == epcompat.AllOnCPU {
		s.partitions = math.MaxInt
	}
	return s
}

func isOff(n epcompat.Node) bool {
	return !n.ByDesign && (n.Placement == epcompat.OnCPU || n.Placement == epcompat.Unknown)
}

// better is the order by which a step is kept.
func (s score) better(than score) bool {
	return cmp.Or(s.compareHarm(than), cmp.Compare(s.partitions, than.partitions), s.nodes-than.nodes, s.doubts-than.doubts) < 0
}

// nearer puts nodes before partitions: a node cured between two that are not
// yet adds a partition, and is still a step towards the whole.
func (s score) nearer(than score) bool {
	return cmp.Or(s.compareHarm(than), s.nodes-than.nodes, cmp.Compare(s.partitions, than.partitions), s.doubts-than.doubts) < 0
}

func (s score) compareHarm(with score) int {
	return cmp.Or(s.fatal-with.fatal, s.hazards-with.hazards, cmp.Compare(s.macs, with.macs))
}

func (s score) allOnCPU() bool { return s.partitions == math.MaxInt }

func (s score) perfect() bool { return s == score{partitions: 1} }
