package prepare_test

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/replay/prepare"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var cpuProfile = sync.OnceValues(func() (*profile.Target, error) { return profile.Select(profile.Query{EP: "cpu"}) })

// replay does to m all that the runtime does before the CPU provider has every node.
func replay(tb testing.TB, m *graph.Model, version string) (*edit.Editor, error) {
	tb.Helper()
	e, err := edit.New(m, facts.Options{Runtime: true})
	if err != nil {
		tb.Fatal(err)
	}
	cpu, err := cpuProfile()
	if err != nil {
		tb.Fatal(err)
	}
	o := prepare.Options{ORTVersion: version, HasKernel: func(n *graph.Node) bool {
		return cpu.ClaimNode(n, e.Facts).Verdict == profile.Accepted
	}}
	if err := prepare.Load(e, o); err != nil {
		return e, err
	}
	if err := prepare.InlineFunctions(e, o, nil); err != nil {
		return e, err
	}
	err = prepare.Level1(e, o)
	for changed := err == nil; changed && err == nil; {
		changed, err = prepare.Expand(e, o, slices.DeleteFunc(slices.Collect(m.Graph().AllNodes()), o.HasKernel))
	}
	return e, err
}

// nameNodes names each node that has no name after its first output.
func nameNodes(m *graph.Model) *graph.Model {
	for n := range m.Graph().AllNodes() {
		if n.Name() == "" {
			n.SetName(n.Output(0).Name())
		}
	}
	return m
}

func nodeNames(m *graph.Model) map[string]bool {
	names := map[string]bool{}
	for n := range m.Graph().AllNodes() {
		names[n.Name()] = true
	}
	return names
}

var derivedSuffix = regexp.MustCompile(`(_token_\d+|_new_reshape|/duplicated|/\w+Fusion/?)$`)

// runtimeLabel names a node of the real runtime: by the file node that it is named after, if any, and its op.
func runtimeLabel(name, op string, fileNames map[string]bool) string {
	for !fileNames[name] {
		shorter := derivedSuffix.ReplaceAllString(name, "")
		if shorter == name || shorter == op {
			return op
		}
		name = shorter
	}
	return name + ":" + op
}

// labels names the nodes that a replay has left as runtimeLabel does, in the order of their creation.
func labels(e *edit.Editor, file *graph.Model) []string {
	var list []string
	for g := range e.Model.Graph().Graphs() {
		for _, n := range order.ByIndex(g) {
			label := n.Op()
			if id, ok := e.StandsFor(n); ok {
				label = file.NodeByID(id).Name() + ":" + label
			}
			list = append(list, label)
		}
	}
	return list
}

// summary joins labels. Their order is not known in a model that has subgraphs,
// or nodes that reach the CPU through casts.
func summary(file *graph.Model, labels []string) string {
	if len(slices.Collect(file.Graph().Graphs())) > 1 || hasFloat16(file) {
		slices.Sort(labels)
	}
	return strings.Join(labels, " ")
}

func hasFloat16(m *graph.Model) bool {
	return slices.ContainsFunc(slices.Collect(m.Graph().Initializers()), func(v *graph.Value) bool { return v.Type().Elem == tensorvalue.Float16 })
}

const fails = "(does not load)"

// predict returns the summary of a replay of a copy of m.
func predict(tb testing.TB, m *graph.Model, version string) (string, *edit.Editor, error) {
	tb.Helper()
	e, err := replay(tb, m.Clone(), version)
	if err != nil {
		return fails, nil, err
	}
	return summary(m, labels(e, m)), e, nil
}
