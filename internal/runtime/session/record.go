package session

import (
	"context"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Record returns the assignment of a model that was loaded from file with options. Where an older
// runtime may have left nodes out of it, the model is loaded again to find them.
func (r Runtime) Record(ctx context.Context, m *graph.Model, file ort.Model, o ort.Options, recorded []ort.Group) ([]ort.Group, error) {
	if release.Of(r.Version()).Has(release.RecordsAllNodes) || !hasFloat16(m) {
		return recorded, nil
	}
	known := map[[2]string]int{}
	for _, group := range recorded {
		for _, n := range group.Nodes {
			if group.Provider == "cpu" {
				known[[2]string{n.Name, n.Op}]++
			}
		}
	}
	allOnCPU := !slices.ContainsFunc(recorded, func(g ort.Group) bool { return g.Provider != "cpu" })
	final, err := r.nodesOnCPU(ctx, file, o, allOnCPU)
	for _, n := range final {
		key := [2]string{n.Name, n.Op}
		if known[key]--; known[key] < 0 && !strings.HasPrefix(n.Name, "InsertedPrecisionFreeCast_") {
			recorded = append(recorded, ort.Group{Provider: "cpu", Nodes: []ort.Node{n}})
		}
	}
	return recorded, err
}

func hasFloat16(m *graph.Model) bool {
	table, _ := facts.Infer(m, facts.Options{}) // only options can be wrong
	for g := range m.Graphs() {
		for v := range g.Values() {
			if table.Of(v).Elem == tensorvalue.Float16 {
				return true
			}
		}
	}
	return false
}

// nodesOnCPU lists the CPU's nodes in the final graph. The log names them only if
// there are others too, and the graph can be saved only if none is compiled.
func (r Runtime) nodesOnCPU(ctx context.Context, file ort.Model, o ort.Options, all bool) (nodes []ort.Node, err error) {
	if o.Level == ort.LevelAll {
		o.Level = ort.LevelBasic // what is fused after the assignment would look new
	}
	if o.SkipCompile, o.Log, o.Optimized = true, !all, all; all {
		o.Config = map[string]string{"session.optimized_model_external_initializers_file_name": "optimized.data"}
	}
	loaded, err := r.Runtime.Place(ctx, file, o)
	if err != nil || !all {
		return loggedOnCPU(loaded.Log), err
	}
	final, err := graph.Unmarshal(loaded.Optimized, onnxpb.Binary)
	if err != nil {
		return nil, err
	}
	for n := range final.Graph().AllNodes() {
		nodes = append(nodes, ort.Node{Name: n.Name(), Domain: n.Domain(), Op: n.Op()})
	}
	return nodes, nil
}

// loggedOnCPU reads the lines "...]   Op (name)" under the CPU's heading.
func loggedOnCPU(log string) (nodes []ort.Node) {
	_, listed, _ := strings.Cut(log, "Node(s) placed on [CPUExecutionProvider]")
	_, listed, _ = strings.Cut(listed, "\n")
	for line := range strings.Lines(listed) {
		_, entry, found := strings.Cut(line, "]   ")
		if !found {
			break
		}
		op, name, _ := strings.Cut(strings.TrimSpace(entry), " (")
		nodes = append(nodes, ort.Node{Name: strings.TrimSuffix(name, ")"), Op: op})
	}
	return nodes
}
