package graph_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestAddConstantSuitsItsGraph(t *testing.T) {
	for _, irVersion := range []int{3, 8} {
		m := graph.New("g", 8)
		m.SetIRVersion(irVersion)
		names := map[string]bool{}
		for g, asNode := range map[*graph.Graph]bool{
			m.Graph(): false, m.NewGraph("branch"): irVersion < 4, m.AddFunction(graph.FunctionSpec{Domain: "local", Name: "F"}).Body(): true,
		} {
			v := g.AddConstant("w", tensorvalue.Scalar[float32](2))
			if v.Constant() == nil || v.Producer().Is("Constant") != asNode || names[v.Name()] {
				t.Errorf("IR %d, graph %s: got %s from %v", irVersion, g.Name(), v, v.Producer())
			}
			names[v.Name()] = true
		}
	}
}

func TestNodesPrint(t *testing.T) {
	m := graph.New("g", 17)
	n := m.Graph().AddOp("acme::Gate", m.Graph().AddInput("x", graph.Type{}), nil).Producer()
	for _, a := range []*graph.Attribute{
		graph.IntAttr("i", 1), graph.FloatAttr("f", 0.1), graph.StringAttr("s", "a"), graph.IntsAttr("is", 1, 2), graph.FloatsAttr("fs"),
		graph.StringsAttr("ss", "b"), graph.TensorAttr("t", graph.NewTensor(tensorvalue.Vector(true))), graph.RefAttr("r", graph.AttrInt, "outer"),
		graph.TypeAttr("k", graph.TensorType(tensorvalue.Int8)), graph.GraphAttr("g", m.NewGraph("inner")),
	} {
		n.SetAttr(a)
	}
	const want = `Gate = acme::Gate<i=1, f=0.1, s="a", is=[1, 2], fs=[], ss=["b"], t=bool[1], r=@outer, k=int8[], g=GRAPH>(x, )`
	if n.String() != want || n.Domain() != "acme" {
		t.Errorf("got  %s\nwant %s", n, want)
	}
}
