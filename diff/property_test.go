package diff_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var (
	graphs = flag.Uint64("graphs", 100, "how many random graphs to try")
	stride = flag.Int("stride", 10, "try every `n`th corpus model")
)

// disguise shuffles the nodes of every graph, and deals the inner names out anew.
func disguise(m *graph.Model, random *rand.Rand) *graph.Model {
	for g := range m.Graphs() {
		nodes := slices.Collect(g.Nodes())
		for i, pick := range random.Perm(len(nodes)) {
			nodes[pick].MoveBefore(nil)
			nodes[pick].SetName(fmt.Sprint("n", i))
		}
		for v := range g.Values() {
			if g != m.Graph() || !v.IsInput() && !v.IsOutput() {
				v.Rename(m.FreshName("v"))
			}
		}
	}
	return m
}

// An edit makes one change at a node, or declines.
type edit func(n *graph.Node) bool

func changeOp(n *graph.Node) bool {
	n.SetOp(n.Domain(), "Other"+n.Op())
	return true
}

func changeWeight(n *graph.Node) bool {
	for _, v := range n.Inputs() {
		if t := v.Initializer(); t != nil && t.Len() > 0 && len(v.Uses()) == 1 {
			value, err := tensorvalue.FromBytes(tensorvalue.Uint8, []int64{3}, []byte{1, 2, byte(v.ID())})
			v.SetInitializer(graph.NewTensor(value))
			return err == nil
		}
	}
	return false
}

func changeAttribute(n *graph.Node) bool {
	n.SetAttr(graph.IntAttr("extra", 1))
	return true
}

func insertNode(n *graph.Node) bool {
	if n.Input(0) == nil {
		return false
	}
	n.SetInput(0, n.Graph().InsertNode(n, graph.NodeSpec{Op: "Relu", Inputs: n.Inputs()[:1]}).Output(0))
	return true
}

func removeNode(n *graph.Node) bool {
	x, y := n.Input(0), n.Output(0)
	if len(n.Inputs()) != 1 || len(n.Outputs()) != 1 || y.IsOutput() || x.Constant() != nil || len(n.Subgraphs()) > 0 {
		return false
	}
	y.ReplaceUses(x)
	n.Remove()
	return true
}

// mutate applies each edit at a node that is no neighbour of an earlier one's, and returns how many it could.
func mutate(m *graph.Model, random *rand.Rand, edits ...edit) (count int) {
	nodes, touched := slices.Collect(m.Graph().AllNodes()), map[*graph.Value]bool{}
	for _, change := range edits {
		for _, pick := range random.Perm(len(nodes)) {
			n := nodes[pick]
			values := slices.Concat(n.Inputs(), n.Outputs())
			if n.Is("Constant") || len(n.Subgraphs()) > 0 || !n.Output(0).IsUsed() || slices.ContainsFunc(values, func(v *graph.Value) bool { return touched[v] }) || !change(n) {
				continue
			}
			for _, v := range values {
				touched[v] = v != nil && len(v.Uses()) < 100
			}
			count++
			break
		}
	}
	return count
}

// countsEdits reports whether each edit showed as one change.
func countsEdits(t *testing.T, m *graph.Model, seed uint64, edits ...edit) bool {
	t.Helper()
	random, edited := rand.New(rand.NewPCG(seed, 0)), m.Clone()
	want := mutate(edited, random, edits...)
	r := compare(t, m, disguise(edited, random), diff.Options{})
	if len(r.Changes) != want {
		t.Logf("seed %d: want %d changes, got\n%s", seed, want, lines(r))
	}
	return len(r.Changes) == want
}

func TestRandomGraphs(t *testing.T) {
	exact := uint64(0)
	for seed := range *graphs {
		m := randomgraph.New(seed, randomgraph.Options{}).Model
		if !countsEdits(t, m, seed) || !countsEdits(t, m, seed, changeWeight, changeOp) {
			t.Fail()
		}
		if countsEdits(t, m, seed, changeWeight, removeNode, insertNode, changeOp, changeAttribute) {
			exact++
		}
	}
	// Several edits can have a shorter description, and the match is a heuristic.
	if t.Logf("five edits were five changes in %d of %d", exact, *graphs); exact < *graphs*97/100 {
		t.Fail()
	}
}

// Without their weights, the layers of a model look all alike.
func TestCorpus(t *testing.T) {
	for i, path := range testenv.Corpus(t) {
		if i%*stride != 0 {
			continue
		}
		m, seed := modeltest.Open(t, path), uint64(i)
		if !countsEdits(t, m, seed) || !countsEdits(t, m, seed, changeWeight, changeOp) || !countsEdits(t, m, seed, removeNode, insertNode, changeOp) {
			t.Errorf("in %s", filepath.Base(path))
		}
	}
}

func chain(nodes int) *graph.Model {
	m := graph.New("chain", 21)
	g := m.Graph()
	x := g.AddInput("x", graph.TensorType(tensorvalue.Float32))
	v := x
	for i := range nodes {
		v = g.AddNode(graph.NodeSpec{Op: []string{"Add", "Mul"}[i%2], Inputs: []*graph.Value{v, x}}).Output(0)
	}
	g.AddOutput(v)
	return m
}

func BenchmarkModels(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			m, edited := chain(nodes), chain(nodes)
			mutate(edited, rand.New(rand.NewPCG(1, 0)), changeOp, insertNode, changeAttribute)
			var r *diff.Result
			for b.Loop() {
				r = compare(b, m, edited, diff.Options{})
			}
			b.ReportMetric(float64(len(r.Changes)), "changes")
		})
	}
}
