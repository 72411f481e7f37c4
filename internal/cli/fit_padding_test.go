package cli

import "testing"

func TestFitSaysWhichDimsCannotBePadded(t *testing.T) {
	args := []string{"fit", modelFile(t, `g (float[b,s] x) => (float[b,s] y) { y = Softmax(x) }`), "--ep", "qnn", "--dim", "b=2", "--dim", "s=8", "--dry-run"}
	run(args...).expect(t, statusDone, "Do not pad", "s=8: Softmax #0 mixes")
	run(append(args, "--format", "json")...).expect(t, statusDone, `"unmasked":[{"dim":"s","input":"x","axis":1,"size":8,"node":"#0",`)
}

func TestFitCountsHazardsAtTheSameSizes(t *testing.T) {
	model := modelFile(t, `g (float[n,8] x) => (float[n,1] y) <float two = {2}, int64[1] last = {1}> { p = Pow(x, two) y = ReduceMean(p, last) }`)
	var fitted struct{ Before struct{ Hazards int } }
	var sized struct {
		Targets []struct{ Hazards []struct{ Nodes []any } }
	}
	run("fit", model, "--ep", "qnn", "--dim", "n=1", "--dry-run", "--format", "json").decode(t, &fitted)
	run("compat", model, "--ep", "qnn", "--dim", "n=1", "--format", "json").decode(t, &sized)
	if hazards := sized.Targets[0].Hazards; len(hazards) != 1 || fitted.Before.Hazards != len(hazards[0].Nodes) {
		t.Errorf("fit counts %d, and compat has %+v", fitted.Before.Hazards, hazards)
	}
}
