package live

import (
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// A sighting is one node of the runtime's record.
type sighting struct {
	session.Node
	provider string
	group    int
}

// An observation is the runtime's record, indexed to find what became of each node.
type observation struct {
	provider   string // the target's first
	partitions int
	of         map[*graph.Node][]sighting // by origin, copies left out
	made       map[string][]sighting      // by op: those that are not simply a node of the file
}

func observe(p *session.Placement, provider string) *observation {
	o := &observation{provider: provider, of: map[*graph.Node][]sighting{}, made: map[string][]sighting{}}
	copies := map[*graph.Node]sighting{}
	for i, g := range p.Groups {
		if g.Provider == provider {
			o.partitions++
		}
		for _, n := range g.Nodes {
			s := sighting{n, g.Provider, i}
			if n.Origin != nil && !n.Copy {
				o.of[n.Origin] = append(o.of[n.Origin], s)
			} else if n.Origin != nil {
				copies[n.Origin] = s
			}
			if n.Origin == nil || n.Copy || n.Origin.Op() != n.Op || query.InFunction(n.Origin) {
				o.made[n.Op] = append(o.made[n.Op], s)
			}
		}
	}
	for origin, s := range copies {
		if o.of[origin] == nil { // the runtime has dropped the original, and a copy stands for it
			o.of[origin] = []sighting{s}
		}
	}
	return o
}

// place corrects predicted nodes. The record names a node only if it survives
// or lends its name, so for the others the prediction says what to look for.
func (o *observation) place(predicted []epcompat.Node) []epcompat.Node {
	nodes := make([]epcompat.Node, len(predicted))
	numbers := map[int]int{} // of partitions, by group
	for i, was := range predicted {
		s, becomes, found := o.find(was)
		if owner := o.of[was.Node.Graph().Owner()]; !found && was.Partition != 0 && len(owner) > 0 && owner[0].provider == o.provider {
			s, becomes, found = owner[0], was.Becomes, true // compiled along with its If, and so in no record
		}
		if !found {
			nodes[i] = epcompat.Node{Node: was.Node, Placement: epcompat.Removed}
			continue
		}
		n := epcompat.Node{Node: was.Node, Placement: epcompat.OnCPU, Becomes: becomes, EP: s.provider, MACs: was.MACs, Microseconds: was.Microseconds, Unpriced: was.Unpriced}
		if s.provider != o.provider {
			if was.Placement == epcompat.OnCPU {
				n.Reason, n.ByDesign = was.Reason, was.ByDesign
			}
		} else {
			n.Placement = epcompat.OnEP
			if _, known := numbers[s.group]; !known && s.group >= 0 {
				numbers[s.group] = len(numbers) + 1
			}
			n.Partition = numbers[s.group]
		}
		nodes[i] = n
	}
	return nodes
}

func (o *observation) find(was epcompat.Node) (s sighting, becomes []string, found bool) {
	n := was.Node
	if own := o.of[n]; len(own) > 0 {
		if i := slices.IndexFunc(own, func(s sighting) bool { return s.Op == n.Op() }); i >= 0 {
			return own[i], nil, true
		}
		if becomes = was.Becomes; !slices.Contains(becomes, own[0].Op) {
			becomes = []string{own[0].Op}
		}
		return own[0], becomes, true
	}
	// A fused node is named after one of its parts, mostly the first.
	for _, v := range n.Inputs() {
		for _, s := range o.of[v.Producer()] {
			if s.Op != v.Producer().Op() && slices.Contains(was.Becomes, s.Op) {
				return s, was.Becomes, true
			}
		}
	}
	ops := was.Becomes
	if len(ops) == 0 && was.Placement != epcompat.Removed && n.Graph().Owner() != nil {
		ops = []string{n.Op()} // an inlined branch loses its names
	}
	s, found = o.nameless(ops, was.EP)
	return s, was.Becomes, found
}

// nameless looks among the nodes that the runtime made, and takes the
// prediction's word only if those of the right ops went to several providers.
func (o *observation) nameless(ops []string, predicted string) (best sighting, found bool) {
	for _, op := range ops {
		for _, s := range o.made[op] {
			if !found || s.provider == predicted && best.provider != predicted {
				best, found = s, true
			} else if s.provider == best.provider && s.group != best.group {
				best.group = -1
			}
			if best.provider == predicted && best.group < 0 {
				return best, true
			}
		}
	}
	return best, found
}

// addedOnCPU counts the nodes off the provider that stand for none of the file.
func (o *observation) addedOnCPU(nodes []epcompat.Node) int {
	claimed := map[string]bool{}
	for _, n := range nodes {
		if n.Placement != epcompat.OnCPU {
			continue
		}
		for _, op := range n.Becomes {
			claimed[op] = true
		}
		if len(o.of[n.Node]) == 0 {
			claimed[n.Node.Op()] = true
		}
	}
	count := 0
	for op, sightings := range o.made {
		for _, s := range sightings {
			elsewhere := !slices.ContainsFunc(o.of[s.Origin], func(own sighting) bool { return own.provider == s.provider })
			if s.provider != o.provider && !claimed[op] && elsewhere {
				count++
			}
		}
	}
	return count
}
