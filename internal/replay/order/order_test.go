package order_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

const model = `g (float x, bool c) => (float y, float z) {
	a = Neg(x)
	b = Abs(x)
	y = Add(b, a)
	z = If(c) <then_branch = t () => (float p) {p = Mul(a, a)}, else_branch = e () => (float q) {q = Exp(a)}>
	dead = Sub(a, a)
}`

func outputs(nodes []*graph.Node) string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Output(0).Name())
	}
	return strings.Join(names, " ")
}

func TestNodeOrders(t *testing.T) {
	g := modeltest.Parse(t, model).Graph()
	g.Value("a").Producer().MoveBefore(g.Value("y").Producer()) // the stored order does not count
	for _, test := range []struct {
		name string
		got  []*graph.Node
		want string
	}{
		{"ByIndex", order.ByIndex(g), "a b y z dead"},
		{"Topological", order.Topological(g), "a dead z b y"},
		{"Producers", order.Producers(g.Value("y").Producer()), "a b"},
		{"Producers of captures", order.Producers(g.Value("z").Producer()), "a"},
	} {
		if got := outputs(test.got); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestEdges(t *testing.T) {
	var got []string
	for _, edge := range order.Edges(modeltest.Parse(t, model).Graph().Value("a")) {
		got = append(got, fmt.Sprint(edge.Node.Op(), ":", edge.Index))
	}
	if want := "Add:1 If:-1 Sub:0 Sub:1"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
