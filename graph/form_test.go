package graph_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestEditsLeaveNodesThatAreAlikeAlone(t *testing.T) {
	const text = `g (float[2] x, float[2] unread) => (float[2] b) { a = Elu<alpha = 0.5>(x)  b = Elu<alpha = 0.5>(a) }`
	for name, edit := range map[string]func(*graph.Node){
		"SetOp":       func(n *graph.Node) { n.SetOp("", "Celu") },
		"SetAttr":     func(n *graph.Node) { n.SetAttr(graph.FloatAttr("alpha", 2)) },
		"RemoveAttr":  func(n *graph.Node) { n.RemoveAttr("alpha") },
		"SetDoc":      func(n *graph.Node) { n.SetDoc("edited") },
		"SetMetadata": func(n *graph.Node) { n.SetMetadata([]graph.Property{{Key: "edited"}}) },
		"SetType": func(n *graph.Node) {
			typ := n.Input(0).Type()
			typ.Shape = []graph.Dim{graph.Named("n")}
			n.Input(0).SetType(typ)
		},
	} {
		m := reopen(t, modeltest.Parse(t, text))
		clone, before := m.Clone(), modeltest.Text(t, m)
		edit(findNode(t, m, "#0"))
		twin := findNode(t, m, "#1")
		if twin.Op() != "Elu" || twin.Attr("alpha").Float() != 0.5 || twin.Doc() != "" || twin.Metadata() != nil || twin.Output(0).Type().String() != "float32[2]" {
			t.Errorf("%s has changed another node:\n%s", name, modeltest.Text(t, m))
		}
		if first := findNode(t, clone, "#0"); modeltest.Text(t, clone) != before || first.Doc() != "" || first.Metadata() != nil {
			t.Errorf("%s has changed a clone:\n%s", name, modeltest.Text(t, clone))
		}
	}
}

func TestLongListsOfUses(t *testing.T) {
	m := graph.New("g", 17)
	values := []*graph.Value{m.Graph().AddInput("x", graph.Type{}), m.Graph().AddInput("y", graph.Type{})}
	for range 300 {
		m.Graph().AddOp("Add", values[0], values[0])
	}
	random, nodes := rand.New(rand.NewPCG(1, 2)), slices.Collect(m.Graph().Nodes())
	for step := range 2000 {
		switch n := nodes[random.IntN(len(nodes))]; {
		case n.Removed():
		case step%10 == 0:
			n.Remove()
		default:
			n.SetInput(random.IntN(3), values[random.IntN(2)])
		}
	}
	checkEdges(t, m)
	checkEdges(t, m.Clone())
}

func TestSetTypeWithDimsThatAreUsedAgain(t *testing.T) {
	m := modeltest.Parse(t, `g (float[2] x) => (float[2] y) { a = Neg(x)  b = Neg(a)  c = Neg(b)  d = Neg(c)  y = Neg(d) }`)
	g := m.Graph()
	for _, name := range []string{"a", "b"} {
		g.Value(name).SetType(graph.TensorType(tensorvalue.Float32, graph.Fixed(2)))
	}
	typ := g.Value("a").Type()
	for i, name := range []string{"a", "c", "d"} {
		typ.Shape[0] = graph.Fixed(int64(3 + i))
		g.Value(name).SetType(typ)
	}
	if got := g.Value("b").Type().String(); got != "float32[2]" {
		t.Errorf("b has become %s", got)
	}
	saved := modeltest.Parse(t, modeltest.Text(t, m)).Graph()
	for name, want := range map[string]string{"a": "float32[3]", "b": "float32[2]", "c": "float32[4]", "d": "float32[5]"} {
		if got := saved.Value(name).Type().String(); got != want {
			t.Errorf("%s is saved as %s, want %s", name, got, want)
		}
	}
}
