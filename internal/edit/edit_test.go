package edit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const chain = `g (float[n,4] x) => (float[n,4] y) { [a] a = Sin(x)  [b] b = Cos(a)  [c] y = Relu(b) }`

func editor(t *testing.T, text string) *edit.Editor {
	t.Helper()
	e, err := edit.New(modeltest.Parse(t, text), facts.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func expectOps(t *testing.T, e *edit.Editor, want string) {
	t.Helper()
	if err := e.Check(); err != nil || modeltest.Ops(e.Model) != want {
		t.Errorf("%v; want %s in %s", err, want, modeltest.Text(t, e.Model))
	}
}

func TestNodesAreWrittenForTheOpset(t *testing.T) {
	for _, opset := range []int{7, 10, 11, 13, 18, 28} {
		e := editor(t, fmt.Sprintf(`<ir_version: 14, opset_import: ["" : %d]> g (float[n,4] x) => (float[?,?] y) { y = Relu(x) }`, opset))
		n := e.Model.NodeByID(0)
		b := e.At(n)
		v := b.Split(b.Slice(b.Unsqueeze(n.Input(0), 0), []int64{1}, []int64{4}, []int{2}, nil), 2, 1, 2)[1]
		v = b.With(graph.IntsAttr("pads", 0, 0, 3, 0, 0, 0)).Op("Pad", v)
		v = b.With(graph.FloatAttr("max", 6)).Op("Clip", b.Squeeze(b.Along("ReduceMax", v, 0), 0))
		e.Replace(n.Output(0), v)
		e.Settle()
		if got, findings := e.Facts.Of(v).String(), ruletest.Errors(t, e.Model); got != "float32[n,5]" || findings != nil {
			t.Errorf("opset %d: got %s, %v", opset, got, findings)
		}
	}
}

func TestEditsAreLazy(t *testing.T) {
	e := editor(t, chain)
	cos, relu := e.Model.NodeByID(1), e.Model.NodeByID(2)
	e.SetInput(cos, 0, e.At(cos).Const(tensorvalue.Vector[float32](1, 2)))
	if got := e.Facts.Of(relu.Output(0)).String(); got != "float32[n,4]" || e.Model.NodeByID(0) == nil {
		t.Errorf("before Settle: %s in %s", got, modeltest.Ops(e.Model))
	}
	e.Settle()
	if got := e.Facts.Of(relu.Output(0)).String(); got != "float32[2]" || modeltest.Ops(e.Model) != "Cos Relu" {
		t.Errorf("after Settle: %s in %s", got, modeltest.Ops(e.Model))
	}
}

func TestReplaceByAReader(t *testing.T) {
	e := editor(t, chain)
	for _, id := range []int{0, 2} {
		n := e.Model.NodeByID(id)
		e.Replace(n.Output(0), e.After(n).Op("Abs", n.Output(0)))
	}
	e.Settle()
	expectOps(t, e, "Sin Abs Cos Relu Abs")
	if y := e.Model.Graph().Outputs()[0]; y.Name() != "y" || y.Producer().Op() != "Abs" || e.Model.NodeByID(2).Name() != "c" {
		t.Errorf("got %s", modeltest.Text(t, e.Model))
	}
}

func TestSetConstantOnOneOfTwoOutputs(t *testing.T) {
	e := editor(t, `g (float[2] x) => (float[1] a, float[1] b) { a, b = Split<num_outputs = 2>(x) }`)
	e.SetConstant(e.Model.Graph().Outputs()[0], graph.NewTensor(tensorvalue.Vector[float32](1)))
	e.Settle()
	expectOps(t, e, "Split")
	if findings := ruletest.Errors(t, e.Model); findings != nil {
		t.Error(findings)
	}
}

func TestOriginsSurviveClone(t *testing.T) {
	e := editor(t, chain)
	cos := e.Model.NodeByID(1)
	var fused *graph.Node
	_, err := e.Apply(cos, func(s edit.Site) error {
		fused = s.Op("Tan", cos.Input(0).Producer().Input(0)).Producer()
		return s.Replace(fused.Output(0))
	})
	if err != nil {
		t.Fatal(err)
	}
	e.StandFor(fused, cos)
	clone := e.Clone()
	twin := clone.Model.NodeByID(fused.ID())
	clone.Absorb(twin, clone.Model.NodeByID(2))
	id, stands := clone.StandsFor(twin)
	if got := fmt.Sprint(e.Origins(fused), clone.Origins(twin), id, stands); got != "[0 1] [0 1 2] 1 true" {
		t.Errorf("got %s", got)
	}
	clone.SetOp(twin, "", "Exp")
	expectOps(t, e, "Tan Relu")
	expectOps(t, clone, "Exp Relu")
}

func TestVerifyBlamesTheRule(t *testing.T) {
	for want, apply := range map[string]func(*edit.Editor, *graph.Node){
		"not defined":   func(e *edit.Editor, n *graph.Node) { e.Remove(n.Input(0).Producer()); e.SetOp(n, "", "Tan") },
		"cycle":         func(e *edit.Editor, n *graph.Node) { e.SetInput(n, 0, n.Next().Output(0)) },
		"two values":    func(e *edit.Editor, n *graph.Node) { n.Output(0).Rename("x"); e.SetOp(n, "", "Tan") },
		"is held to be": func(e *edit.Editor, n *graph.Node) { n.Next().SetOp("", "Shape"); e.SetOp(n, "", "Tan") },
	} {
		careless := &edit.Rule{Name: "careless", Ops: []string{"Cos"}, Rewrite: func(s edit.Site) error {
			apply(s.Editor, s.Node)
			return nil
		}}
		e := editor(t, chain)
		e.Flush()
		_, err := e.Run([]*edit.Rule{careless}, edit.RunOptions{Verify: true})
		if err == nil || !strings.Contains(err.Error(), "after rule careless at b") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCanInline(t *testing.T) {
	for opset, want := range map[int]string{11: "differs from the caller's 14", 13: "<nil>"} {
		m := modeltest.Parse(t, fmt.Sprintf(`<ir_version: 10, opset_import: ["" : 14, "local" : 1]>
			g (float[2] x) => (float[2] y) { y = local.F(x) }
			<domain: "local", opset_import: ["" : %d]> F (a) => (b) { b = Softmax(a) }`, opset))
		if got := fmt.Sprint(edit.CanInline(m.NodeByID(0), m.Functions()[0])); !strings.Contains(got, want) {
			t.Errorf("opset %d: got %s", opset, got)
		}
	}
}
