package query_test

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

const model = `g (float[2] x, bool c, float[2] d = {1, 2}) => (float[2] y)
	<sparse_tensor(float[2]) s = {float[1] {9}, int64[1] {1}}> {
	k = Constant <value = float {3}> ()
	a = com.microsoft.Gelu(x)
	b = Add(a, k)
	y = If(c) <then_branch = yes () => (p) { p = Add(b, s) }, else_branch = no () => (q) { q = Neg(d) }>
}`

func TestWhatAValueStores(t *testing.T) {
	m := modeltest.Parse(t, model)
	values := query.ValuesByName(m)
	for name, want := range map[string][3]bool{"x": {}, "b": {}, "d": {true, true}, "s": {true, true, true}, "k": {false, true}} {
		v := values[name]
		if got := [3]bool{query.HasInitializer(v), query.Stored(v) != nil, query.IsSparse(v)}; got != want {
			t.Errorf("%s: initializer, stored and sparse are %v, want %v", name, got, want)
		}
	}
	if got := query.Names(query.RequiredInputs(m)); !slices.Equal(got, []string{"x", "c"}) {
		t.Errorf("required inputs: %v", got)
	}
}

func TestAncestryFollowsCapturesAndStops(t *testing.T) {
	m := modeltest.Parse(t, model)
	values := query.ValuesByName(m)
	if found, nodes := query.Ancestry(m.Graph().Outputs(), nil); !found[values["x"]] || !found[values["d"]] || len(nodes) != 4 {
		t.Errorf("found %d values and %d nodes", len(found), len(nodes))
	}
	found, nodes := query.Ancestry(m.Graph().Outputs(), func(v *graph.Value) bool { return v.Name() == "b" })
	if !found[values["b"]] || found[values["a"]] || len(nodes) != 1 {
		t.Errorf("stopping at b, found %d values and %d nodes", len(found), len(nodes))
	}
}

func TestOpNamesSplitAgain(t *testing.T) {
	nodes := query.Nodes(modeltest.Parse(t, model), func(*graph.Node) bool { return true })
	if len(nodes) != 6 || query.OpName(nodes[1]) != "com.microsoft::Gelu" {
		t.Fatalf("%d nodes, of which the second is %s", len(nodes), query.OpName(nodes[1]))
	}
	for _, n := range nodes {
		if domain, op := query.SplitOpName(query.OpName(n)); domain != n.Domain() || op != n.Op() {
			t.Errorf("%s splits into %q and %q", query.OpName(n), domain, op)
		}
	}
}
