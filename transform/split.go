package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// SplitOptions name the place of a cut.
type SplitOptions struct {
	// At names the values at which the first half ends.
	At []string
	// Types states those of boundary values, by name, in place of inferred ones.
	Types map[string]graph.Type
}

// Split cuts m in two. The first half computes the named values of the main
// graph, and the second the rest. Whatever else the second half reads from the
// first, as a skip connection does, joins the boundary. Weights and inputs go
// to each half that needs them. Merge puts the halves together again.
// Both share m's files, and m is unchanged.
func Split(m *graph.Model, o SplitOptions) (first, second *graph.Model, err error) {
	var ends []*graph.Value
	for _, name := range o.At {
		v, err := findMainValue(m, name)
		if err != nil {
			return nil, nil, err
		} else if v.Producer() == nil {
			return nil, nil, badName("nothing comes before %q; split at the output of a node", name)
		} else if !slices.Contains(ends, v) {
			ends = append(ends, v)
		}
	}
	head, err := firstHalf(m.Graph(), ends)
	if err != nil {
		return nil, nil, err
	}
	inHead := func(v *graph.Value) bool { return head[v.Producer()] }
	rest := slices.DeleteFunc(slices.Clone(m.Graph().Outputs()), inHead)
	if len(rest) == 0 || len(ends) == 0 {
		return nil, nil, fmt.Errorf("splitting at %q leaves one half empty", o.At)
	}
	needed, _ := query.Ancestry(rest, inHead)
	named := lists.Set(ends)
	for v := range m.Graph().Values() {
		if inHead(v) && (needed[v] || v.IsOutput()) && !named[v] {
			ends = append(ends, v)
		}
	}
	crossing := slices.DeleteFunc(slices.Clone(ends), func(v *graph.Value) bool { return !needed[v] })
	if first, err = extract(m, ExtractOptions{Outputs: query.Names(ends), Types: o.Types}, true); err == nil {
		second, err = extract(m, ExtractOptions{Inputs: query.Names(crossing), Outputs: query.Names(rest), Types: o.Types}, true)
	}
	if err == nil {
		err = cmp.Or(keepCompiledParts(first, m), keepCompiledParts(second, m))
	}
	return first, second, err
}

// firstHalf returns the nodes behind ends, but for those that only prepare
// constants: a weight must not be handed from one half to the other.
func firstHalf(g *graph.Graph, ends []*graph.Value) (map[*graph.Node]bool, error) {
	_, behind := query.Ancestry(ends, nil)
	head := map[*graph.Node]bool{}
	for _, v := range ends {
		head[v.Producer()] = true
	}
	varies := func(v *graph.Value) bool { return head[v.Producer()] || v.IsInput() && !query.HasInitializer(v) }
	nodes, err := g.Sorted()
	for _, n := range nodes {
		mayBeRandom := ops.IsRandom(n) || n.Callee() != nil || len(n.Subgraphs()) > 0
		if behind[n] && (mayBeRandom || slices.ContainsFunc(n.Inputs(), varies)) {
			head[n] = true
		}
	}
	return head, err
}
