package facts_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func mustInfer(t testing.TB, m *graph.Model, o facts.Options) *facts.Table {
	t.Helper()
	table, err := facts.Infer(m, o)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func find(t testing.TB, m *graph.Model, name string) *graph.Value {
	t.Helper()
	for g := range m.Graphs() {
		if v := g.Value(name); v != nil {
			return v
		}
	}
	t.Fatalf("no value is named %q", name)
	return nil
}

// expect checks each line of the form "y = Op(x) # float32[2,n]" against the
// inferred type of y. With several outputs, "; " separates their types, and
// "_*" stands for the numbers in a fresh name.
func expect(t *testing.T, o facts.Options, text string) {
	t.Helper()
	m := modeltest.Parse(t, text)
	table := mustInfer(t, m, o)
	for _, p := range table.Problems() {
		t.Errorf("%s (%s): %s", p.Node.Path(), p.Node.Op(), p.Message)
	}
	for line := range strings.Lines(text) {
		node, want, ok := strings.Cut(line, " # ")
		if !ok {
			continue
		}
		names, _, _ := strings.Cut(node, "=")
		var got []string
		for name := range strings.SplitSeq(names, ",") {
			got = append(got, table.Of(find(t, m, strings.TrimSpace(name))).String())
		}
		if pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), `_\*`, `_[0-9_]+`); !regexp.MustCompile("^" + pattern + "$").MatchString(strings.Join(got, "; ")) {
			t.Errorf("%s\n\tgives %s", strings.TrimSpace(line), strings.Join(got, "; "))
		}
	}
}

func TestShapeArithmetic(t *testing.T) {
	expect(t, facts.Options{}, `
	g (float[batch,3,h,w] x, float[8,3,3,3] k, float[batch,4,past,16] cache, float[batch,seq,64] q) => (y)
	<int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64[1] open = {-1}, int64[2] heads = {4, 16},
	 int64 s0 = {0}, int64 s1 = {1}, int64 s2 = {2}, int64[1] seven = {7}, int64[3] z3 = {0,0,0}, float fseven = {7}> {
		y = Conv<strides=[2,2], pads=[1,1,1,1]>(x, k) # float32[batch,8,(h + 1) // 2,(w + 1) // 2]
		qs = Shape(q) # int64[3]
		lead = Slice(qs, i0, i2)
		target = Concat<axis=0>(lead, heads)
		split = Reshape(q, target) # float32[batch,seq,4,16]
		moved = Transpose<perm=[0,2,1,3]>(split)
		present = Concat<axis=2>(cache, moved) # float32[batch,4,past + seq,16]
		b = Gather(qs, i0)
		rows = Concat<axis=0>(b, open, heads)
		merged = Reshape(present, rows) # float32[batch,past + seq,4,16]
		n = Gather(qs, s1)
		positions = Range(s0, n, s1) # int64[seq]

		xs = Shape(x)
		height = Gather(xs, i2)
		over = Mod(height, seven)
		short = Sub(seven, over)
		extra = Mod(short, seven)
		pads = Concat<axis=0>(z3, z3, extra, i0)
		padded = Pad(x, pads) # float32[batch,3,7 * ((h + 6) // 7),w]
		cropped = Slice(padded, i0, height, i2) # float32[batch,3,h,w]
		real = Cast<to=1>(height)
		ratio = Div(real, fseven)
		up = Ceil(ratio)
		windows = Cast<to=7>(up)
		zeros = ConstantOfShape(windows) # float32[(h + 6) // 7]

		blank = Concat<axis=0>(b, open)
		keep = Equal(blank, open)
		full = Where(keep, i1, blank)
		grown = Expand(positions, full) # int64[batch,seq]
	}`)
}
