package cli

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/device"
)

const (
	splitModel   = `g (float[1,8] x) => (float[1,8] y) { a = Relu(x) ["<b>@all|\n"] b = Erf(a) y = Tanh(b) }`
	dynamicModel = `g (float[batch,8] x) => (float[batch,8] y) { y = Relu(x) }`
	brokenModel  = `g (float[8] x) => (float[8] y) { y = Add(x, ghost) }`
)

func TestCompatExitStatuses(t *testing.T) {
	split, dynamic, broken := modelFile(t, splitModel), modelFile(t, dynamicModel), modelFile(t, brokenModel)
	for _, c := range []struct {
		args    []string
		status  int
		mention string
	}{
		{[]string{split}, statusDone, "split in 2"},
		{[]string{split, "--min-coverage", "66"}, statusDone, "Erf"},
		{[]string{split, "--min-coverage", "67%"}, statusNo, "below --min-coverage 67"},
		{[]string{split, "--max-partitions", "1"}, statusNo, "2 partitions"},
		{[]string{split, "--node", "#1"}, statusDone, "Refused"},
		{[]string{split, "--nodes"}, statusDone, "qnn, partition 2"},
		{[]string{dynamic}, statusDone, "--dim batch=N"},
		{[]string{dynamic, "--dim", "batch=1", "--min-coverage", "100"}, statusDone, "whole"},
		{[]string{"--shape", "x=4,8", dynamic}, statusDone, "whole"},
		{[]string{broken, split}, statusNo, "split in 2"},
		{[]string{"absent.onnx", broken}, statusFailed, "will not load"},
		{[]string{dynamic, "--dim", "bach=1"}, statusFailed, "batch"},
		{[]string{split, "--soc", "SM835"}, statusFailed, "SM8350"},
		{[]string{split, "--device", "cpu"}, statusFailed, "npu, gpu"},
		{[]string{split, "--min-coverage", "NaN"}, statusFailed, "0 to 100"},
		{[]string{split, "--min-coverage", "0.9"}, statusFailed, "write 90, or 0.9%"},
		{[]string{split, "--min-coverage", "0.9%"}, statusDone, "split in 2"},
		{[]string{"--op", "gemm"}, statusDone, "alpha"},
	} {
		t.Run(c.mention, func(t *testing.T) {
			run(append([]string{"compat", "--ep", "qnn"}, c.args...)...).expect(t, c.status, c.mention)
		})
	}
}

func TestCompatTakesTargetsFromTheVariable(t *testing.T) {
	t.Setenv(device.TargetsVariable, " qnn:npu ; cpu")
	var document struct {
		Targets []struct {
			Partitions *int
			Copies     int
			Coverage   struct{ Nodes float64 }
			Causes     []struct{ Nodes []string }
			Nodes      []struct{ Placement string }
		}
	}
	run("compat", modelFile(t, splitModel), "--format", "json").expect(t, statusDone).decode(t, &document)
	if len(document.Targets) != 2 {
		t.Fatalf("%d targets", len(document.Targets))
	}
	npu, cpu := document.Targets[0], document.Targets[1]
	if *npu.Partitions != 2 || npu.Copies != 2 || npu.Causes[0].Nodes[0] != "#1" || npu.Nodes[1].Placement != "cpu" {
		t.Errorf("got %+v", npu)
	}
	if cpu.Partitions != nil || cpu.Coverage.Nodes != 1 || cpu.Nodes[1].Placement != "ep" {
		t.Errorf("got %+v", cpu)
	}
	t.Setenv(device.TargetsVariable, "nonsense")
	run("compat").expect(t, statusFailed, device.TargetsVariable)
}

func TestMarkdownKeepsNamesAsText(t *testing.T) {
	got := run("compat", "--ep", "qnn", "--format", "markdown", modelFile(t, splitModel)).expect(t, statusDone, "| split in 2 |", `\<b\>`).stdout
	if strings.Contains(got, "<b>") || strings.Contains(got, "@all") || strings.Contains(got, "all|") {
		t.Errorf("markup got through:\n%s", got)
	}
}

func TestAWarningAboutTheTargetComesOnce(t *testing.T) {
	path := modelFile(t, splitModel)
	if got := run("compat", "--ep", "dml", "--ort-version", "1.22", path, path, path).expect(t, statusDone).stderr; strings.Count(got, "may differ") != 1 {
		t.Errorf("got %q", got)
	}
}
