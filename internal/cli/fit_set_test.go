package cli

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const switched = `g (float[n,4] x, float[k,4] extra, int64 rate) => (float[n,4] y, float[?,4] kept) <int64 fast = {16000}> {
	c = Equal(rate, fast)
	y, kept = If(c) <
		then_branch = a () => (float[n,4] ya, float[0,4] ka) { ya = Relu(x)  ka = Constant<value = float[0,4] {}>() },
		else_branch = b () => (float[n,4] yb, float[k,4] kb) { yb = Tanh(x)  kb = Sigmoid(extra) }> }`

func TestSetKeepsOneBranchAndWhatItNeeds(t *testing.T) {
	model, out := modelFile(t, switched), filepath.Join(t.TempDir(), "out.onnx")
	run("compat", model, "--ep", "qnn", "--format", "json").expect(t, statusDone, "onnxtool fit --set rate=N")
	args := []string{"fit", model, "--ep", "qnn", "--dim", "n=2", "--dim", "k=3", "-o", out}
	run(append(args, "--format", "json")...).expect(t, statusDone, "onnxtool fit --set rate=N")
	for value, want := range map[string][]string{"16000": {"x", "y", "Relu"}, "8e3": {"x", "extra", "y", "kept", "Tanh Sigmoid"}} {
		run(append(args, "--set", "rate="+value)...).expect(t, statusDone, "whole now", "Gone from the interface", "rate")
		m := modeltest.Open(t, out)
		if got := append(query.Names(slices.Concat(m.Graph().Inputs(), m.Graph().Outputs())), modeltest.Ops(m)); !slices.Equal(got, want) {
			t.Errorf("rate=%s leaves %q", value, got)
		}
	}
}

func TestSetIsVerifiedOnTheOriginalsSamples(t *testing.T) {
	orttest.Runtime(t)
	rows, _ := tensorvalue.New([]int64{1, 4}, []float32{1, -2, 3, 4})
	feed := filepath.Join(t.TempDir(), "feed.npz")
	if err := npy.WriteFile(feed, []npy.Array{{Name: "x", Value: rows}, {Name: "extra", Value: rows}, {Name: "rate", Value: tensorvalue.Scalar(int64(1))}}); err != nil {
		t.Fatal(err)
	}
	run("fit", modelFile(t, switched), "--ep", "cpu", "--set", "rate=16000", "--dim", "n=1", "--feed", feed, "--verify", "--dry-run").expect(t, statusDone, "Verified")
}

func TestSetTakesEachFormOfValue(t *testing.T) {
	model := modelFile(t, `g (float[2,2] x, float[n,2] k, bool[1] on) => (float[2,2] y) { s = Add(x, k)  y = Where(on, s, x) }`)
	out := filepath.Join(t.TempDir(), "out.onnx")
	for value, want := range map[string][]float64{"k=0.5": {0.5, 0.5, 0.5, 0.5}, "k=[1, 2,3,4]": {1, 2, 3, 4}} {
		run("fit", model, "--ep", "cpu", "--dim", "n=2", "--set", value, "--set", "on=True", "-o", out).expect(t, statusDone)
		k, _ := modeltest.Open(t, out).Graph().Value("k").Constant().Value()
		if got, _ := k.Float64s(); !slices.Equal(got, want) {
			t.Errorf("%s gives %v", value, got)
		}
	}
	for value, want := range map[string]string{
		"k=1": "until its dims have sizes", "x=1,2,3": "has the shape [3]", "on=2": "cannot hold", "onn=true": `"on"`,
		"on=yes": "write true, false", "on": "write an input and its value", "x=none.npy": "none.npy",
	} {
		run("fit", model, "--ep", "cpu", "--set", value, "--dry-run").expect(t, statusFailed, want)
	}
}

func TestAGrowingCacheLeadsToDecoder(t *testing.T) {
	const grows = `g (int64[1,s] input_ids, float[1,p,2] past) => (float[1,t,2] present) <float[2,2] table = {1, 2, 3, 4}> {
		x = Gather(table, input_ids)  present = Concat<axis = 1>(past, x) }`
	model := modelFile(t, grows)
	run("compat", model, "--ep", "qnn", "--format", "json").expect(t, statusDone, "onnxtool decoder --context N", "--dim p=N")
	run("fit", model, "--ep", "qnn", "--dry-run").expect(t, statusDone, "Run next\n  onnxtool decoder ", " --ep qnn --context N -o FOLDER")
	run("fit", model, "--ep", "qnn", "--dim", "s=1", "--dim", "p=8", "--dry-run").expect(t, statusDone, "A decoder's cache grows", "onnxtool decoder")
}
