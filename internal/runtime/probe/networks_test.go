package probe

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
)

func TestGrammarWorksOutSizesAndLabels(t *testing.T) {
	g := readGrammar("Start: c=6; T[1,c]; @a twice; Add %a %\ntwice: c=2*c; @b Concat % %in axis=1; Pad % int64{0,c//4}; Mul %b.1 %\n")
	c, err := g.draw("Start", 1, 0)
	if want := "T[1,6]; Concat %0 %0 axis=1; Pad %1 int64{0,3}; Mul %1.1 %2; Add %3 %3"; c.Form != want || err != nil {
		t.Errorf("got %q, %v\nwant %q", c.Form, err, want)
	}
}

func TestNetworksRepeatAndCoverEveryStart(t *testing.T) {
	target, round := epcompat.Target{EP: "qnn", SoC: "QCS9100"}, readGrammar(networkRules).round
	cases, err := Networks(target, len(round), 0)
	if err != nil || len(cases) != len(round) {
		t.Fatalf("%d networks of %d, %v", len(cases), len(round), err)
	}
	first, _ := Networks(target, 3, 0)
	others, _ := Networks(target, 3, 1)
	if !slices.Equal(first, cases[:3]) || slices.Equal(first, others) {
		t.Errorf("seed 0 gives %v, and seed 1 %v", first, others)
	}
	for _, start := range round {
		if !slices.ContainsFunc(cases, func(c Case) bool { return c.Op == start }) {
			t.Errorf("no network of %s", start)
		}
	}
}
