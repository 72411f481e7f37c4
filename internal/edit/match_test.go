package edit_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/edit"
)

func TestAPatternMayListOperators(t *testing.T) {
	e := editor(t, chain)
	x, y := edit.Any(), e.Model.NodeByID(1).Output(0)
	if m := e.Match(edit.Op("Tan Cos", edit.Op("Sin Tan", x)), y); m == nil || m.Value(x).Name() != "x" {
		t.Error("Cos(Sin(x)) does not match")
	}
	if e.Match(edit.Op("Tan Sin"), y) != nil || e.Match(edit.Op("Cos", edit.Op("Tan Cos")), y) != nil || e.Match(edit.Op("Cos"), nil) != nil {
		t.Error("another operator matches")
	}
}

func TestAskChangesNothingAndOnceEndsALoop(t *testing.T) {
	again := func(s edit.Site) error { return s.Do(func() { s.Editor.SetInput(s.Node, 0, s.Op("Neg", s.In(0))) }) }
	e := editor(t, chain)
	if would, err := e.Ask(e.Model.NodeByID(1), again); !would || err != nil {
		t.Errorf("would: %v, %v", would, err)
	}
	expectOps(t, e, "Sin Cos Relu")
	if _, err := e.Run([]*edit.Rule{{Ops: []string{"Cos"}, Rewrite: again}}, edit.RunOptions{Once: true}); err != nil {
		t.Fatal(err)
	}
	expectOps(t, e, "Sin Neg Cos Relu")
}
