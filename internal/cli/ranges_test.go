package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"google.golang.org/protobuf/proto"
)

const overflowingModel = `g (float[2] x) => (float[2] y) <float[2,2] w = {30000, 1, 2, -900}, float[2] k = {1, 2}, float[2] b = {0, 1}> {
	big = MatMul(x, w)  y = LayerNormalization(big, k, b) }`

func overflowingFeed(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "x.pb")
	data, err := proto.Marshal(tensorvalue.Vector[float32](5, 1).Proto("x"))
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSamplesShowAnOverflowAndCureIt(t *testing.T) {
	orttest.Runtime(t)
	in, feed, out := modelFile(t, overflowingModel), overflowingFeed(t), filepath.Join(t.TempDir(), "out.onnx")
	run("compat", in, "--ep", "qnn", "--max-hazards", "0").expect(t, 0, ": whole\n")
	run("compat", in, "--ep", "qnn", "--max-hazards", "0", "--feed", feed).
		expect(t, 1, "whole with hazards", `"big" reaches 150,002`, "reaches an output", "`onnxtool fit --feed`", "above --max-hazards 0")
	run("fit", in, "--ep", "qnn", "--max-hazards", "0", "--feed", feed, "-o", out).expect(t, 0, "whole with hazards before, whole now", "rescale")
	run("compat", out, "--ep", "qnn", "--max-hazards", "0", "--feed", feed).expect(t, 0, "no value leaves the range")
	run("convert", in, "--fp16", "--feed", feed, "--verify", "-o", out).expect(t, 0, "Scaled 1 value")
}

func TestSamplesNeedTheRuntime(t *testing.T) {
	in, feed, absent := modelFile(t, overflowingModel), overflowingFeed(t), filepath.Join(t.TempDir(), "none")
	for _, command := range [][]string{{"compat", "--ep", "qnn"}, {"fit", "--ep", "qnn", "--dry-run"}, {"convert", "--fp16", "--dry-run"}} {
		command = append(command, in, "--ort-lib", absent, "--format", "json")
		run(command...).expect(t, 0)
		run(append(command, "--feed", feed)...).expect(t, 2, "no-runtime")
	}
}
