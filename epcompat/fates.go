package epcompat

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/replay"
)

// A fate links a node of the file to the nodes of the final graph that came from it.
type fate struct {
	self    *graph.Node // the one that counts as the file's node, if any
	results []*graph.Node
}

// A mapping leads from a replay back to the file.
type mapping struct {
	*replay.Result
	file   *graph.Model
	fates  []fate // by the id of a file node
	final  []*graph.Node
	values []*graph.Value // of the file, by id; made on first use
}

func newMapping(file *graph.Model, result *replay.Result) *mapping {
	m := &mapping{Result: result, file: file, fates: make([]fate, file.NodeIDs())}
	main := result.Model.Graph()
	m.final = slices.AppendSeq(make([]*graph.Node, 0, main.NumNodes()), main.AllNodes())
	for i, n := range m.final {
		if id, ok := result.StandsFor(n); ok && (m.fates[id].self == nil || n.ID() == id) {
			m.fates[id].self = n
		}
		for _, id := range result.Origins(n) {
			if f := &m.fates[id]; f.results == nil {
				f.results = m.final[i : i+1 : i+1] // the usual case, without an allocation
			} else {
				f.results = append(f.results, n)
			}
		}
	}
	return m
}

// fileNodes returns the nodes of the file that a final node speaks for.
func (m *mapping) fileNodes(n *graph.Node) []*graph.Node {
	ids := m.Origins(n)
	if id, ok := m.StandsFor(n); ok {
		ids = []int{id}
	}
	var nodes []*graph.Node
	for _, id := range ids {
		if original := m.file.NodeByID(id); original != nil && original.Graph().Function() == nil {
			nodes = append(nodes, original)
		}
	}
	return nodes
}

// fileNodesNear returns the nodes of the file that are the fewest steps from some of the final graph.
func (m *mapping) fileNodesNear(added []*graph.Node) (near []*graph.Node) {
	seen := map[*graph.Node]bool{nil: true}
	for len(added) > 0 && len(near) == 0 {
		var next []*graph.Node
		for _, n := range added {
			if seen[n] {
				continue
			}
			seen[n], near = true, append(near, m.fileNodes(n)...)
			next = append(next, n.Input(0).Producer())
			for _, use := range n.Output(0).Uses() {
				next = append(next, use.Node)
			}
		}
		added = next
	}
	slices.SortFunc(near, func(a, b *graph.Node) int { return a.ID() - b.ID() })
	return slices.Compact(near)
}

func (m *mapping) placement(n *graph.Node) Placement {
	switch a := m.Of(n); {
	case m.OnFirst(n):
		return OnEP
	case a.Unsure || a.Provider == nil && a.Refusal == nil:
		return Unknown
	}
	return OnCPU
}

// severity orders placements from harmless to worst.
func (m *mapping) severity(n *graph.Node) int {
	switch m.placement(n) {
	case OnEP:
		return 0
	case Unknown:
		return 2
	}
	if refusal := m.Of(n).Refusal; refusal != nil && refusal.ByDesign {
		return 1
	}
	return 3
}

// follow returns the final node that decides where a file node runs, or nil if
// it is removed, and what the runtime has turned it into.
func (m *mapping) follow(n *graph.Node) (decisive *graph.Node, becomes []string) {
	f := m.fates[n.ID()]
	if f.self != nil && f.self.Op() == n.Op() {
		return f.self, nil
	}
	for _, result := range f.results {
		if !slices.Contains(becomes, result.Op()) {
			becomes = append(becomes, result.Op())
		}
	}
	if len(becomes) == 0 || len(becomes) == 1 && becomes[0] == n.Op() {
		return f.self, nil
	}
	worst := slices.MaxFunc(f.results, func(a, b *graph.Node) int { return m.severity(a) - m.severity(b) })
	return cmp.Or(f.self, worst), becomes
}
